#include "record/thread_table.hpp"

namespace cs::record {

ThreadTable::Entry& ThreadTable::entry_of(Key key, std::string_view name) {
  const auto [entry, added] = entries_.try_emplace(key);
  Thread& thread = entry->second.thread;
  if (added)
    thread = {builder_.add_thread(key.first, key.second, name), key.first, key.second, std::string(name)};
  if (thread.name.empty()) rename(key, name);
  return entry->second;
}

ThreadId ThreadTable::id_of(Key key, std::string_view name) {
  Entry& entry = entry_of(key, name);
  // It has a new ring, so it did not end: it ran exec. Only the kernel's records know its name better.
  if (!entry.thread.watched) {
    entry.ended = false;
    rename(key, name);
  }
  return entry.thread.id;
}

const Thread& ThreadTable::watch(Key key, std::string_view name) {
  Entry& entry = entry_of(key, name);
  entry.ended = false;
  if (!std::exchange(entry.thread.watched, true)) {
    builder_.update_thread(entry.thread);
    finder_.note(key);
  }
  return entry.thread;
}

void ThreadTable::unwatch(Key key) {
  const auto entry = entries_.find(key);
  if (entry != entries_.end() && std::exchange(entry->second.thread.watched, false))
    builder_.update_thread(entry->second.thread);
}

void ThreadTable::rename(Key key, std::string_view name) {
  const auto entry = entries_.find(key);
  if (entry == entries_.end() || name.empty() || entry->second.thread.name == name) return;
  entry->second.thread.name = name;
  builder_.update_thread(entry->second.thread);
}

void ThreadTable::note_exit(Key key) {
  const auto entry = entries_.find(key);
  if (entry != entries_.end() && !std::exchange(entry->second.ended, true)) ended_.push_back(key);
}

void ThreadTable::note_ring_gone(Key key) {
  if (const auto entry = entries_.find(key); entry != entries_.end() && !entry->second.thread.watched)
    note_exit(key);
}

void ThreadTable::end_round() {
  for (const Key& key : std::exchange(ended_before_, std::exchange(ended_, {}))) {
    if (const auto entry = entries_.find(key); entry != entries_.end() && entry->second.ended) {
      entries_.erase(entry);
      finder_.forget(key);
    }
  }
}

}  // namespace cs::record
