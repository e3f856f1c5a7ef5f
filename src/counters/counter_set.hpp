// The counters of one target, each from the best meter that this machine allows.
#pragma once

#include "counters/perf_meter.hpp"
#include "counters/request.hpp"
#include "kernel/perf_records.hpp"

namespace cs::counters {

class CounterSet {
 public:
  struct Member {
    Counter counter;                   // its id is its place in this set
    std::unique_ptr<Meter> meter;      // null if it is unavailable, or has been removed
    std::optional<perf::Event> event;  // what a thread should open to count the same for itself
  };

  struct Options {
    kernel::PerfRecords* records = nullptr;  // outlives the set
    bool hardware_by_thread = false;         // takes twice the PMU's registers
  };

  CounterSet(const kernel::Target& target, Options options) : target_(target), options_(options) {}

  // A counter that cannot be had becomes a member that says why. One that was removed gets its place back.
  void add(std::span<const Request> requests);
  void remove(std::string_view name);

  [[nodiscard]] const std::vector<Member>& members() const { return members_; }

 private:
  void open(const Request& request, Member& member, const PerfMeter* leader) const;
  OpenCounter open_event(perf::Event& event, const PerfMeter* leader) const;
  [[nodiscard]] OpenCounter open_substitute(const perf::Event& event,
                                            const kernel::Unavailable& refusal) const;

  const kernel::Target& target_;
  Options options_;
  std::vector<Member> members_;
};

// Lets this process have as many descriptors as it may. Returns the limit that it had at first.
rlimit raise_descriptor_limit();

}  // namespace cs::counters
