#include "record/counter_log.hpp"

#include "model/losses.hpp"

namespace cs::record {

using counters::Instance;

void CounterLog::add(const SamplerNews& news) {
  std::vector<CountedCalls::Wanted> wanted;
  for (const auto& [counter, event, follows_leader] : news.counters) {
    define(counter);
    if (event) wanted.push_back({ids_.at(index_of(counter.id)), *event, follows_leader});
  }
  if (!news.counters.empty()) counted_.set_counters(wanted);
  for (const Counter& counter : news.noted) define(counter);
  if (news.load) add(*news.load);
  if (!news.threads.empty()) {
    std::erase_if(thread_names_, [&](const auto& entry) {
      return !told_apart_.contains(entry.first) && !news.threads.contains(entry.first);
    });
  }
  for (const auto& [tid, task] : news.threads) name_thread(tid, task.name);
  for (const SamplerNews::Entry& entry : news.entries) add(entry);
  builder_.add_loss(
      losses::missed_samples, news.missed_deadlines,
      "deadlines that the sampler woke too late for; the next sample covers their time, so totals are whole");
  builder_.add_loss("dropped-samples", news.dropped_entries,
                    "samples that were thrown away because the disk did not keep up");
}

void CounterLog::add(const counters::MachineLoad& load) {
  if (load.steal_share) builder_.set_info(load_key::steal_share, *load.steal_share);
  if (load.other_load) builder_.set_info(load_key::other_load, *load.other_load);
  if (!load.steals.empty()) builder_.set_info(load_key::steals, text_of(load.steals));
  if (load.clocks_omit_steal) builder_.set_info(load_key::clocks_omit_steal, "yes");
}

void CounterLog::define(Counter counter) {
  if (index_of(counter.id) == ids_.size()) {
    ids_.push_back(builder_.add_counter(counter));
    return;
  }
  counter.id = ids_.at(index_of(counter.id));
  counter.name = builder_.counters()[index_of(counter.id)].name;
  builder_.update_counter(counter);
}

void CounterLog::name_thread(pid_t tid, const std::string& name) {
  if (std::exchange(thread_names_[tid], name) == name) return;
  const Instance thread{Instance::Kind::thread, tid};
  for (auto entry = instances_.lower_bound({thread, {}});
       entry != instances_.end() && entry->first.first == thread; ++entry) {
    Counter counter = builder_.counters()[index_of(entry->second)];
    counter.instance = label_of(thread);
    builder_.update_counter(counter);
  }
}

bool CounterLog::has_room_for(pid_t tid) {
  if (told_apart_.size() < max_threads) told_apart_.insert(tid);
  return told_apart_.contains(tid);
}

void CounterLog::add(const SamplerNews::Entry& entry) {
  const CounterId whole = ids_.at(index_of(entry.counter));
  const auto add_sample = [&](CounterId counter, const counters::Amount& amount, bool split) {
    builder_.add_sample(
        {counter, entry.time_ns, entry.interval_ns, amount.value, amount.value ? amount.coverage : 0, split});
  };
  add_sample(whole, entry.reading.whole, !entry.reading.parts.empty());
  counters::Amount others{std::nullopt, entry.reading.whole.coverage};
  for (const auto& [instance, amount] : entry.reading.parts) {
    if (instance.kind == Instance::Kind::cpu || instance.kind == Instance::Kind::gpu ||
        (instance.kind == Instance::Kind::thread && has_room_for(instance.id))) {
      add_sample(instance_of(whole, instance), amount, false);
    } else {
      others.value = others.value.value_or(0) + amount.value.value_or(0);
    }
  }
  if (others.value) add_sample(instance_of(whole, {Instance::Kind::other_threads, 0}), others, false);
}

CounterId CounterLog::instance_of(CounterId whole, Instance instance) {
  const auto [entry, added] = instances_.try_emplace({instance, whole});
  if (added) {
    Counter counter = builder_.counters()[index_of(whole)];
    counter.whole = whole;
    counter.instance = label_of(instance);
    entry->second = builder_.add_counter(counter);
  }
  return entry->second;
}

std::string CounterLog::label_of(Instance instance) const {
  if (instance.kind == Instance::Kind::cpu) return fmt::format("CPU{}", instance.id);
  if (instance.kind == Instance::Kind::gpu) return fmt::format("GPU{}", instance.id);
  if (instance.kind == Instance::Kind::other_threads) return other_threads;
  const auto name = thread_names_.find(instance.id);
  return fmt::format("{}-{}", name == thread_names_.end() || name->second.empty() ? "thread" : name->second,
                     instance.id);
}

}  // namespace cs::record
