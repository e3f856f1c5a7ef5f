#include "record/arena/unnested_calls.hpp"

namespace cs::record {
namespace {

constexpr std::size_t max_entries = 1U << 17U;

}  // namespace

void UnnestedCalls::add(Key key, std::int64_t open, Begin begin) {
  const auto [entry, added] = entries_.try_emplace(key, Entry{0, begin});
  entry->second.open += open;
  if (entry->second.open == 0) {
    builder_.tags().count_loss(store::TagLoss::no_call, begin.tags + entry->second.begin.tags);
    entries_.erase(entry);
  } else if (added && entries_.size() > max_entries) {
    entries_.erase(entry);
    note_untracked(1);
  }
}

void UnnestedCalls::note_untracked(std::int64_t count) {
  builder_.add_loss(
      "untracked-calls", count,
      "begins and ends of calls that could not be paired, because the ring was full or too many "
      "spans were open; finished calls are counted all the same, but the unfinished ones may be off");
}

bool UnnestedCalls::note_begin(NameId name, store::Ticks start, Begin begin) {
  const auto ended = entries_.find({name, start});
  const bool has_ended = ended != entries_.end() && ended->second.open < 0;
  add({name, start}, 1, begin);
  return has_ended;
}

std::optional<ThreadId> UnnestedCalls::note_end(NameId name, store::Ticks start) {
  const auto begun = entries_.find({name, start});
  const std::optional<ThreadId> first = begun == entries_.end() || begun->second.open < 0
                                            ? std::nullopt
                                            : std::optional(begun->second.begin.thread);
  add({name, start}, -1, {});
  return first;
}

bool UnnestedCalls::is_open(NameId name, store::Ticks start) const {
  const auto entry = entries_.find({name, start});
  return entry != entries_.end() && entry->second.open > 0;
}

void UnnestedCalls::note_folded(NameId name, std::int64_t count) {
  auto entry = entries_.upper_bound({name, std::numeric_limits<store::Ticks>::max()});
  std::int64_t left = count;
  while (left > 0 && entry != entries_.begin() && (--entry)->first.first == name) {
    if (entry->second.begin.certain) continue;
    const std::int64_t taken = std::clamp<std::int64_t>(entry->second.open, 0, left);
    left -= taken;
    entry->second.open -= taken;
    if (entry->second.open == 0) entry = entries_.erase(entry);
  }
  note_untracked(count - left);
}

std::vector<OpenCalls> UnnestedCalls::by_name_and_thread() const {
  std::vector<OpenCalls> all;
  std::map<std::pair<NameId, ThreadId>, std::size_t> place_of;
  for (const auto& [key, entry] : entries_) {
    if (entry.open <= 0) continue;
    const auto [place, added] = place_of.try_emplace({key.first, entry.begin.thread}, all.size());
    if (added) all.push_back({key.first, entry.begin.thread, entry.begin.start_ns, 0, 0});
    all[place->second].count += entry.open;
  }
  return all;
}

void UnnestedCalls::report_running() {
  for (const OpenCalls& calls : by_name_and_thread()) builder_.add_running(calls);
  // An end whose begin did not fit in the ring would wait for it for ever, so waiting ends are dropped when
  // the table grows large.
  if (entries_.size() > max_entries / 2)
    note_untracked(static_cast<std::int64_t>(
        std::erase_if(entries_, [](const auto& entry) { return entry.second.open < 0; })));
}

void UnnestedCalls::report_unfinished() {
  for (const OpenCalls& calls : by_name_and_thread()) builder_.add_unfinished(calls);
  entries_.clear();
}

std::int64_t UnnestedCalls::forget_all() {
  std::int64_t open = 0;
  for (const auto& [key, entry] : std::exchange(entries_, {})) open += std::max<std::int64_t>(entry.open, 0);
  return open;
}

}  // namespace cs::record
