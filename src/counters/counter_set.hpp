// The counters of one target, each from the best meter that this machine allows.
#pragma once

#include "counters/perf_meter.hpp"
#include "counters/request.hpp"
#include "kernel/perf_records.hpp"

namespace cs::counters {

class CounterSet {
 public:
  struct Member {
    Counter counter;               // its id is its place in this set
    std::unique_ptr<Meter> meter;  // null if it is unavailable, or has been removed
    // The event that a thread opens to count the same thing for itself, in a counted scope.
    std::optional<perf::Event> event;
    bool follows_leader = false;
  };

  struct Options {
    kernel::PerfRecords* records = nullptr;  // outlives the set
    bool hardware_by_thread = false;         // takes twice the PMU's registers
  };

  CounterSet(const kernel::Target& target, Options options) : target_(target), options_(options) {}

  // A counter that cannot be opened still becomes a member, which says why. A counter that was removed
  // earlier gets its old place back.
  void add(std::span<const Request> requests);
  void remove(std::string_view name);

  [[nodiscard]] const std::vector<Member>& members() const { return members_; }

  // Adds the meters' later notes to their counters, and returns the counters that this has changed.
  std::vector<Counter> update_notes();

  // From now on `add` waits for no meter, since that would delay the others' readings.
  void note_being_read() { is_being_read_ = true; }

 private:
  // Returns the meter if it reads a perf event, and so can lead a group.
  const PerfMeter* open(const Request& request, Member& member, const PerfMeter* leader) const;
  OpenCounter open_event(perf::Event& event, const PerfMeter* leader) const;
  [[nodiscard]] OpenCounter guarded(OpenCounter opened, const perf::Event& event) const;
  [[nodiscard]] OpenCounter open_substitute(const perf::Event& event,
                                            const kernel::Unavailable& refusal) const;

  const kernel::Target& target_;
  Options options_;
  std::vector<Member> members_;
  bool is_being_read_ = false;
};

// Raises this process's limit on descriptors as far as it may go. Returns the original limit.
rlimit raise_descriptor_limit();

}  // namespace cs::counters
