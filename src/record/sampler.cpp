#include "record/sampler.hpp"

#include "base/clocks.hpp"
#include "record/own_thread.hpp"

#include <sys/prctl.h>

namespace cs::record {
namespace {

constexpr Nanos refresh_every_ns = 100 * millisecond;

}  // namespace

Sampler::Sampler(kernel::Target& target, counters::CounterSet& set, counters::LoadMeter& load,
                 Nanos interval_ns, Nanos origin_ns)
    : target_(target), set_(set), load_(load), interval_ns_(interval_ns), origin_ns_(origin_ns) {
  for (const counters::CounterSet::Member& member : set.members())
    last_read_ns_.push_back(member.meter ? std::optional<Nanos>(0) : std::nullopt);
  set.note_being_read();
  thread_ = start_thread("cs-sampler", [this] { run(); });
}

Sampler::~Sampler() { stop_thread(); }

Nanos Sampler::now_ns() const { return raw_clock_ns() - origin_ns_; }

void Sampler::run() {
  prctl(PR_SET_TIMERSLACK, 1);
  std::unique_lock lock(mutex_);
  for (Nanos deadline_ns = interval_ns_; !stopping_;) {
    if (!changes_.empty()) {
      const auto changes = std::exchange(changes_, {});
      lock.unlock();
      refresh();
      for (const auto& change : changes) {
        change(set_);
        announce_counters();
      }
      lock.lock();
    } else if (const Nanos early_ns = deadline_ns - now_ns(); early_ns > 0) {
      // With a short interval, the target is refreshed when the meters are read, so the thread need not wake
      // just for that.
      const Nanos nap_ns = early_ns <= refresh_every_ns ? early_ns : next_refresh_ns_ - now_ns();
      if (nap_ns > 0) {
        wake_.wait_for(lock, std::chrono::nanoseconds(nap_ns));
      } else {
        lock.unlock();
        refresh();
        lock.lock();
      }
    } else {
      lock.unlock();
      sample();
      lock.lock();
      const std::int64_t missed = -early_ns / interval_ns_;
      news_.missed_deadlines += missed;
      deadline_ns += (1 + missed) * interval_ns_;
    }
  }
}

void Sampler::refresh() {
  target_.refresh();
  next_refresh_ns_ = now_ns() + refresh_every_ns * 19 / 20;
  if (std::optional<counters::MachineLoad> load = load_.follow(target_, now_ns())) {
    const std::lock_guard lock(mutex_);
    news_.load = std::move(load);
  }
  if (std::exchange(announced_version_, target_.version()) == target_.version()) return;
  for (const counters::CounterSet::Member& member : set_.members()) {
    if (member.meter) member.meter->follow(target_);
  }
  const std::lock_guard lock(mutex_);
  for (const auto& [tid, task] : target_.threads()) news_.threads.insert_or_assign(tid, task);
}

void Sampler::sample() {
  Nanos time_ns = now_ns();
  if (time_ns >= next_refresh_ns_) {
    refresh();
    time_ns = now_ns();
  }
  entries_.clear();
  for (const counters::CounterSet::Member& member : set_.members()) {
    if (!member.meter) continue;
    const Nanos since_ns =
        std::exchange(last_read_ns_[index_of(member.counter.id)], time_ns).value_or(time_ns);
    counters::Reading reading = member.meter->read(target_);
    // A gauge has no value once its process has ended. Nothing is lost then, so no missing sample is stored.
    if (paused_ || (member.counter.kind == CounterKind::gauge &&
                    member.counter.origin == CounterOrigin::process && !reading.whole.value))
      continue;
    entries_.push_back({member.counter.id, time_ns, time_ns - since_ns, std::move(reading)});
  }

  const std::lock_guard lock(mutex_);
  std::ranges::move(set_.update_notes(), std::back_inserter(news_.noted));
  constexpr std::size_t max_waiting_entries = 1U << 17U;
  if (news_.entries.size() >= max_waiting_entries) {
    news_.dropped_entries += std::ssize(entries_);
  } else {
    std::move(entries_.begin(), entries_.end(), std::back_inserter(news_.entries));
  }
}

void Sampler::announce_counters() {
  const std::lock_guard lock(mutex_);
  news_.counters.clear();
  news_.noted.clear();
  last_read_ns_.resize(set_.members().size());
  for (const counters::CounterSet::Member& member : set_.members()) {
    std::optional<Nanos>& last = last_read_ns_[index_of(member.counter.id)];
    last = member.meter ? std::optional(last.value_or(now_ns())) : std::nullopt;
    news_.counters.push_back({member.counter, member.event, member.follows_leader});
  }
}

void Sampler::change_counters(std::function<void(counters::CounterSet&)> change) {
  const std::lock_guard lock(mutex_);
  changes_.push_back(std::move(change));
  wake_.notify_one();
}

void Sampler::set_paused(bool paused) {
  change_counters([this, paused](counters::CounterSet&) {
    sample();
    paused_ = paused;
  });
}

SamplerNews Sampler::take_news() {
  const std::lock_guard lock(mutex_);
  SamplerNews news = std::exchange(news_, {});
  news_.entries.reserve(news.entries.size());
  return news;
}

void Sampler::stop_thread() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Sampler::finish(const std::optional<rusage>& usage) {
  stop_thread();
  if (usage) target_.note_exit(*usage);
  sample();
  const std::lock_guard lock(mutex_);
  news_.load = load_.finish(target_, now_ns());
}

}  // namespace cs::record
