// A slower machine looks like a slower program, so two runs are judged with a word on how their machine
// differed.
#pragma once

#include "query/tables.hpp"

namespace cs::query {

// What a session does not say is empty.
struct MachineFacts {
  std::string cpu;
  std::string architecture;
  std::string kernel;
  std::string clock;
  std::optional<double> cpus;
  std::optional<double> clock_hz;
  std::optional<double> other_load;   // the mean number of CPUs that other processes kept busy
  std::optional<double> steal_share;  // of the machine's CPU time
};

// The caller must hold a snapshot.
MachineFacts machine_facts(Session& session);

// A notice for the machine, one for its load and one for its steal, where both runs know them and they
// differ. The labels follow a run's figure, as "before" and "after" do.
Notices machine_differences(const MachineFacts& one, const MachineFacts& other, std::string_view one_label,
                            std::string_view other_label);

}  // namespace cs::query
