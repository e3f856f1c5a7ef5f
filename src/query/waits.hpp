// Single waits, deadlocks, and the words for them. The caller holds a snapshot.
#pragma once

#include "model/waits.hpp"
#include "query/durations.hpp"

namespace cs::query {

// Those that overlap the range, whole, of one thread or of all, in order of their starts. An open one lasts
// until the session's end.
std::vector<Wait> waits_in(Session& session, TimeRange range, std::optional<ThreadId> thread = {});

struct Deadlock {
  std::vector<Wait> cycle;  // each one's holder is the next one's thread, and the last one's is the first's
  Nanos since_ns = 0;       // when the last of them began
  // "deadlock since 0:01.250: a (11) waits in f (a.cpp:3) for the mutex g_b, held by b (12), which waits in
  // g (a.cpp:9) for the mutex g_a, held by a (11)"
  std::string sentence;
};

// Those at the session's end, which for a live session is now.
std::vector<Deadlock> deadlocks(Session& session);

// "flusher (4312)"
std::string thread_words(const Thread& thread);
// "Cache::get (cache.cpp:88)"
std::string frame_words(const Frame& frame);
// "the mutex g_cache", "fsync of /var/log/app.log" or "a thread to end"
std::string awaited_words(const Awaited& awaited);
// "for the mutex g_cache, held by flusher (4312)" or "to join flusher (4312)"
std::string purpose_words(const Awaited& awaited, const Thread* holder);

}  // namespace cs::query
