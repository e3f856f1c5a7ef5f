#include "record/arena/counted_calls.hpp"

#include <random>

namespace cs::record {

using cyclescope::perf::Usage;

// Plan numbers start at random, since a thread may still hold the counters of an earlier recording's plan.
CountedCalls::CountedCalls(store::SessionBuilder& builder, bool with_usage)
    : builder_(builder), with_usage_(with_usage), number_(std::random_device()() / 2) {
  set_counters({});
}

void CountedCalls::set_counters(const std::vector<Wanted>& wanted) {
  std::vector<Column>& columns = columns_[++number_];
  const auto add = [&](const Column& column, const layout::CountingPlan::Entry& entry) {
    if (columns.size() == layout::max_counted) return;
    plan_.entries.at(columns.size()) = entry;
    columns.push_back(column);
  };
  if (with_usage_) {
    add({std::nullopt, usage_counter::cpu, true}, {{}, Usage::cpu_ns});
    add({std::nullopt, usage_counter::faults}, {{}, Usage::faults});
    add({std::nullopt, usage_counter::waits}, {{}, Usage::waits});
    add({std::nullopt, usage_counter::preemptions}, {{}, Usage::preemptions});
  }
  has_hardware_group_ = std::ranges::any_of(
      wanted, [](const Wanted& one) { return one.follows_leader && !one.event.is_software(); });
  for (const auto& [counter, event, follows_leader] : wanted)
    add({counter, "", event.is(PERF_COUNT_SW_TASK_CLOCK) || event.is(PERF_COUNT_SW_CPU_CLOCK)},
        {event, Usage::none});
  plan_.size = static_cast<std::uint32_t>(columns.size());
}

void CountedCalls::publish(layout::Header& header) const {
  const std::uint32_t number = plan_.size == 0 ? 0 : number_;
  if (header.plan.load(std::memory_order_relaxed) == number) return;
  header.plans.at(number % header.plans.size()) = plan_;
  header.shares_registers.store(has_hardware_group_ ? 1 : 0, std::memory_order_relaxed);
  header.plan.store(number, std::memory_order_release);
}

CounterId CountedCalls::counter_for(NameId scope, const Column& column) {
  const auto [entry, added] = counters_.try_emplace({scope, column.whole, column.usage_name});
  if (added) {
    Counter counter =
        column.whole ? builder_.counters().at(index_of(*column.whole)) : Counter{.name = column.usage_name};
    counter.whole = column.whole;
    counter.scope = scope;
    entry->second = builder_.add_counter(counter);
  }
  return entry->second;
}

void CountedCalls::add(store::CallTrack& track, NameId scope, std::span<const std::uint64_t> words) {
  const auto plan = words.empty() ? columns_.end() : columns_.find(static_cast<std::uint32_t>(words[0]));
  if (plan == columns_.end() || plan->second.size() != words.size() - 1) throw Garbage();
  counts_.clear();
  // Counters are read outside the call's timing, so CPU time includes some of that reading. It is capped at
  // the call's duration.
  const auto most_cpu = static_cast<std::uint64_t>(track.last_duration_ns());
  for (const Column& column : plan->second) {
    const store::PackedCount count(words[1 + counts_.size()]);
    counts_.push_back({counter_for(scope, column), column.is_cpu_time ? count.at_most(most_cpu) : count});
  }
  builder_.add_counts(track, counts_);
}

}  // namespace cs::record
