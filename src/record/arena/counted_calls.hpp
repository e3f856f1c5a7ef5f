// Tells the probes what counted scopes should count, and puts what they counted into the session.
#pragma once

#include "record/arena/shared_arena.hpp"
#include "store/session_builder.hpp"

namespace cs::record {

class CountedCalls {
 public:
  struct Wanted {
    CounterId counter{};
    cyclescope::perf::Event event;
    bool follows_leader = false;
  };

  // `with_usage` adds the counters that give a call its cause when the kernel's records cannot be had.
  CountedCalls(store::SessionBuilder& builder, bool with_usage);

  void set_counters(const std::vector<Wanted>& wanted);

  // Puts the latest plan in the arena, unless it is there already.
  void publish(layout::Header& header) const;

  // `words` is a counts record's payload. Throws Garbage.
  void add(store::CallTrack& track, NameId scope, std::span<const std::uint64_t> words);

 private:
  struct Column {
    std::optional<CounterId> whole;
    const char* usage_name = "";
    bool is_cpu_time = false;
  };

  CounterId counter_for(NameId scope, const Column& column);

  store::SessionBuilder& builder_;
  bool with_usage_;
  std::uint32_t number_;
  layout::CountingPlan plan_{};
  bool has_hardware_group_ = false;
  // The columns of every plan so far, by its number, since open calls may still be using any of them.
  std::map<std::uint32_t, std::vector<Column>> columns_;
  std::map<std::tuple<NameId, std::optional<CounterId>, const char*>, CounterId> counters_;
  std::vector<store::CallCount> counts_;
};

}  // namespace cs::record
