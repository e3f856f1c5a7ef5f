// Samples the stacks of running threads: all of them all the time, or each only while it is wanted.
#pragma once

#include "kernel/stack_events.hpp"
#include "store/session_builder.hpp"

#include <bitset>

namespace cs::record {

class StackSampler {
 public:
  // A sample, or with no `copy`, time in the kernel.
  struct Taken {
    pid_t tid = 0;
    Nanos clock_ns = 0;
    Nanos weight_ns = 0;
    const kernel::StackCopy* copy = nullptr;
  };
  using Take = std::function<void(const Taken&)>;

  // With `hz`, it samples all the time, and throws Unavailable if it cannot. Times are CLOCK_MONOTONIC_RAW.
  StackSampler(store::SessionBuilder& builder, const kernel::Target& target, std::optional<int> hz,
               Take take);

  [[nodiscard]] bool samples_all() const { return all_.has_value(); }
  void set_paused(bool paused);
  void extend_to(const kernel::Reach& reach) {
    if (all_) all_->extend_to(reach);
  }

  // Returns the perf samples up to `clock_ns`. They go to `hear` in order, among the kernel's other records.
  std::vector<kernel::PerfRecord> read_until(Nanos clock_ns);
  void hear(const kernel::PerfRecord& record);
  // All has been heard up to the time of the latest read.
  void catch_up();

  // Has a thread sampled until a round ends in which this was not called for it.
  void want(pid_t tid, Nanos period_ns, bool is_on_a_cpu);
  void end_round();

 private:
  // Holds the time that a thread has run against the time that its samples stand for. A user who is not root
  // gets no sample from a tick that falls in the kernel.
  struct Account {
    Nanos period_ns = 0;
    std::optional<Nanos> running_since_ns;
    Nanos owed_ns = 0;
    Nanos carried_ns = 0;   // what was left of the previous period, which goes with the next sample
    std::bitset<256> cpus;  // each has a timer of its own, with a period under way
  };
  struct OnDemand {
    explicit OnDemand(pid_t tid);

    kernel::StackEvent event;
    bool is_on = false;
    bool is_wanted = false;
    Nanos period_ns = 0;  // the latest, even if it is off
    Nanos used_ns = 0;
    Nanos allowance_ns = 0;  // how long it may still be sampled at the highest rate
  };

  OnDemand* event_for(pid_t tid);
  bool close_least_used(Nanos unused_since_ns = end_of_time);
  void add_sample(const kernel::PerfRecord& record);
  void settle(pid_t tid, Account& account, Nanos clock_ns, bool is_at_a_tick);

  store::SessionBuilder& builder_;
  Take take_;
  std::optional<kernel::InheritedRings> all_;
  Nanos period_of_all_ns_ = 0;
  bool sees_kernel_ = false;
  std::map<pid_t, OnDemand> events_;
  std::unordered_map<pid_t, Account> accounts_;
  std::size_t most_at_once_ = 32;
  Nanos heard_until_ns_ = 0;
  Nanos refused_until_ns_ = 0;
};

}  // namespace cs::record
