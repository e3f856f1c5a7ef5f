#include "record/watch/stack_sampler.hpp"

#include "base/clocks.hpp"
#include "record/watch/sampling_rate.hpp"
#include "symbols/unwinder.hpp"

namespace cs::record {
namespace {

// A thread that is late all the time gets the highest rate for only a quarter of it.
constexpr Nanos largest_allowance_ns = 100 * millisecond;
constexpr Nanos allowance_divisor = 4;

}  // namespace

StackSampler::OnDemand::OnDemand(pid_t tid)
    : event(tid, symbols::Registers::perf_mask()), allowance_ns(largest_allowance_ns) {}

StackSampler::StackSampler(store::SessionBuilder& builder, const kernel::Target& target,
                           std::optional<int> hz, Take take)
    : builder_(builder), take_(std::move(take)) {
  if (!hz) return;
  period_of_all_ns_ = second / *hz;
  sees_kernel_ =
      all_.emplace(kernel::sample_all_threads(target, period_of_all_ns_, symbols::Registers::perf_mask()))
          .includes_kernel();
}

void StackSampler::set_paused(bool paused) {
  if (all_) all_->set_enabled(!paused);
  end_round();
  accounts_.clear();
}

std::vector<kernel::PerfRecord> StackSampler::read_until(Nanos clock_ns) {
  heard_until_ns_ = clock_ns;
  std::vector<kernel::PerfRecord> samples;
  if (all_) all_->read_until(clock_ns, samples);
  for (auto& [tid, demand] : events_) {
    if (demand.event.read_until(clock_ns, samples)) continue;
    demand.is_on = false;
    accounts_.erase(tid);
  }
  if (!all_) std::ranges::stable_sort(samples, kernel::PerfRecord::is_earlier);
  const auto is_loss = [this](const kernel::PerfRecord& record) {
    if (!record.counts_lost()) return false;
    builder_.add_loss("stack-samples", record.count, "stack samples that the kernel's ring had no room for");
    accounts_.clear();
    return true;
  };
  std::erase_if(samples, is_loss);
  return samples;
}

// Between ticks, half a period more than a whole one is allowed to pass before one counts as missing.
void StackSampler::settle(pid_t tid, Account& account, Nanos clock_ns, bool is_at_a_tick) {
  if (account.running_since_ns && clock_ns > *account.running_since_ns)
    account.owed_ns += clock_ns - *std::exchange(account.running_since_ns, clock_ns);
  const Nanos period_ns = account.period_ns;
  const auto other_timers = static_cast<Nanos>(std::max<std::size_t>(account.cpus.count(), 1) - 1);
  const Nanos missing =
      (account.owed_ns - other_timers * period_ns + (is_at_a_tick ? 1 : -1) * period_ns / 2) / period_ns;
  account.owed_ns = std::max(account.owed_ns, -period_ns);
  if (missing <= 0) return;
  account.owed_ns -= missing * period_ns;
  if (!sees_kernel_) take_({tid, clock_ns, missing * period_ns + std::exchange(account.carried_ns, 0)});
}

void StackSampler::add_sample(const kernel::PerfRecord& record) {
  const auto demand = events_.find(record.tid);
  Nanos weight_ns = demand != events_.end() ? demand->second.period_ns : period_of_all_ns_;
  if (const auto found = accounts_.find(record.tid); found != accounts_.end()) {
    Account& account = found->second;
    account.owed_ns -= account.period_ns;
    settle(record.tid, account, record.clock_ns, true);
    weight_ns += std::exchange(account.carried_ns, 0);
  } else if (all_) {
    accounts_[record.tid] = {period_of_all_ns_, record.clock_ns};
  }
  if (const std::optional<kernel::StackCopy> copy =
          kernel::StackCopy::in(record, symbols::Registers::perf_mask()))
    take_({record.tid, record.clock_ns, weight_ns, &*copy});
}

void StackSampler::hear(const kernel::PerfRecord& record) {
  using Kind = kernel::PerfRecord::Kind;
  if (record.kind == Kind::sample) return add_sample(record);
  // The samples go on, but the time that they should add up to is unknown.
  if (record.kind == Kind::lost) return accounts_.clear();
  if (all_ && record.kind == Kind::switched_in) accounts_.try_emplace(record.tid, Account{period_of_all_ns_});
  if (record.kind == Kind::exited) events_.erase(record.tid);
  const auto found = accounts_.find(record.tid);
  if (found == accounts_.end()) return;
  Account& account = found->second;
  if (record.kind == Kind::switched_in) {
    account.running_since_ns = record.clock_ns;
    if (all_) account.cpus.set(static_cast<std::size_t>(record.cpu) % account.cpus.size());
  } else if (record.kind == Kind::blocked || record.kind == Kind::preempted || record.kind == Kind::exited) {
    settle(record.tid, account, record.clock_ns, false);
    account.running_since_ns.reset();
  }
  if (record.kind == Kind::exited) accounts_.erase(found);
}

bool StackSampler::close_least_used(Nanos unused_since_ns) {
  const auto least = std::ranges::min_element(
      events_, {}, [](const auto& entry) { return std::pair(entry.second.is_on, entry.second.used_ns); });
  if (least == events_.end() || least->second.is_on || least->second.used_ns > unused_since_ns) return false;
  events_.erase(least);
  return true;
}

// Each event has a ring of locked memory, so only a few are kept beyond those in recent use.
StackSampler::OnDemand* StackSampler::event_for(pid_t tid) {
  if (const auto found = events_.find(tid); found != events_.end()) return &found->second;
  if (heard_until_ns_ < refused_until_ns_) return nullptr;
  constexpr std::size_t most_kept = 6;
  while (events_.size() >= most_kept && close_least_used(heard_until_ns_ - second)) {
  }
  if (events_.size() >= most_at_once_) close_least_used();
  try {
    if (events_.size() >= most_at_once_)
      throw kernel::Unavailable("at most {} threads are sampled at once; -F samples them all", most_at_once_);
    OnDemand& demand = events_.try_emplace(tid, tid).first->second;
    sees_kernel_ = demand.event.includes_kernel();
    return &demand;
  } catch (const kernel::ThreadGone&) {
    return nullptr;
  } catch (const kernel::Unavailable& reason) {
    // The locked memory may have run out, so the next glance tries with what this frees.
    if (dynamic_cast<const kernel::RingRefused*>(&reason) != nullptr && close_least_used()) {
      most_at_once_ = events_.size() + 1;
      return nullptr;
    }
    builder_.add_loss("unsampled-threads", 1,
                      fmt::format("times that a late thread could not be sampled: {}", reason.what()));
    refused_until_ns_ = heard_until_ns_ + 100 * millisecond;
    return nullptr;
  }
}

void StackSampler::want(pid_t tid, Nanos period_ns, bool is_on_a_cpu) {
  OnDemand* demand = all_ ? nullptr : event_for(tid);
  if (demand == nullptr) return;
  const Nanos clock_ns = raw_clock_ns();
  const Nanos passed_ns = clock_ns - std::exchange(demand->used_ns, clock_ns);
  const bool was_fastest = demand->is_on && demand->period_ns == shortest_sample_period_ns;
  demand->allowance_ns =
      std::min(demand->allowance_ns + passed_ns / allowance_divisor - (was_fastest ? passed_ns : 0),
               largest_allowance_ns);
  if (demand->allowance_ns < (was_fastest ? 0 : largest_allowance_ns / 10))
    period_ns = std::max(period_ns, allowance_divisor * shortest_sample_period_ns);

  demand->is_wanted = true;
  if (demand->is_on && demand->period_ns == period_ns) return demand->event.renew();
  const auto before = accounts_.find(tid);
  const Nanos carried_ns =
      before == accounts_.end()
          ? 0
          : before->second.carried_ns + std::clamp<Nanos>(before->second.owed_ns, 0, demand->period_ns);
  demand->event.start(period_ns);
  demand->is_on = true;
  demand->period_ns = period_ns;
  accounts_[tid] = {period_ns, is_on_a_cpu ? std::optional(clock_ns) : std::nullopt, 0, carried_ns};
}

void StackSampler::end_round() {
  for (auto& [tid, demand] : events_) {
    if (std::exchange(demand.is_wanted, false) || !std::exchange(demand.is_on, false)) continue;
    demand.event.stop();
    accounts_.erase(tid);
  }
}

void StackSampler::catch_up() {
  for (auto& [tid, account] : accounts_) {
    if (account.running_since_ns) settle(tid, account, heard_until_ns_, false);
  }
}

}  // namespace cs::record
