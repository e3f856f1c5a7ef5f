#include "record/stray_calls.hpp"

namespace cs::record {
namespace {

constexpr std::size_t max_entries = 1U << 17U;

}  // namespace

void StrayCalls::add(Key key, std::int64_t open, ThreadId thread) {
  const auto [entry, added] = entries_.try_emplace(key, Entry{0, thread});
  entry->second.open += open;
  if (entry->second.open == 0) {
    entries_.erase(entry);
  } else if (added && entries_.size() > max_entries) {
    entries_.erase(entry);
    builder_.add_loss(
        "untracked-calls", 1,
        "begins and ends of calls beyond the limit on open spans; finished calls are counted all the same, "
        "but the number of unfinished ones may be off");
  }
}

void StrayCalls::note_begin(NameId name, store::Ticks start, ThreadId thread) {
  add({name, start}, 1, thread);
}

void StrayCalls::note_end(NameId name, store::Ticks start) { add({name, start}, -1, {}); }

void StrayCalls::note_folded(NameId name, std::int64_t count) {
  auto entry = entries_.lower_bound({name, std::numeric_limits<store::Ticks>::min()});
  while (count > 0 && entry != entries_.end() && entry->first.first == name) {
    count -= std::max<std::int64_t>(entry->second.open, 0);
    entry = entries_.erase(entry);
  }
}

std::vector<OpenCalls> StrayCalls::by_name_and_thread() const {
  std::vector<OpenCalls> all;
  std::map<std::pair<NameId, ThreadId>, std::size_t> place_of;
  for (const auto& [key, entry] : entries_) {
    if (entry.open <= 0) continue;
    const auto [place, added] = place_of.try_emplace({key.first, entry.thread}, all.size());
    if (added)
      all.push_back({key.first, entry.thread, std::max<Nanos>(builder_.clock().ns_at(key.second), 0), 0, 0});
    all[place->second].count += entry.open;
  }
  return all;
}

void StrayCalls::report_running() {
  for (const OpenCalls& calls : by_name_and_thread()) builder_.add_running(calls);
  // Ends whose begins a full ring refused would wait for ever.
  if (entries_.size() > max_entries / 2)
    std::erase_if(entries_, [](const auto& entry) { return entry.second.open < 0; });
}

void StrayCalls::report_unfinished() {
  for (const OpenCalls& calls : by_name_and_thread()) builder_.add_unfinished(calls);
  entries_.clear();
}

}  // namespace cs::record
