// What blocked threads were waiting for, and the turns of work between their idle waits.
#pragma once

#include "model/stacks.hpp"

#include <array>
#include <span>

namespace cs {

enum class WaitKind : std::uint8_t {
  mutex,
  rwlock,
  condition,
  semaphore,
  join,
  futex,
  sleep,
  poll,
  file_read,
  file_write,
  file_sync,
  socket,
  pipe,
  child,
  page_in,
  system_call,  // any other, which goes by its own name
  gil,          // Python's global interpreter lock
};

// What a wait was for.
struct Awaited {
  WaitKind kind = WaitKind::system_call;
  std::string system_call;  // such as "fsync"; empty for a page-in
  std::string object;       // a lock's symbol or address, a file's path, a socket's peer, or nothing

  // "mutex", "file-sync", or a system call's name.
  [[nodiscard]] std::string word() const;
  auto operator<=>(const Awaited&) const = default;
};

// The thread that held the lock, or was being joined. What it was doing is in its own samples and waits.
struct Holder {
  ThreadId thread{};
  TimeRange during;  // the part of the wait in which it did so
  bool operator==(const Holder&) const = default;
};

// A stretch in which a thread was blocked, and was looked at. Most that are under a millisecond or two are
// not.
struct Wait {
  ThreadId thread{};
  TimeRange during;
  Awaited awaited;
  StackRef stack;
  std::optional<Holder> holder;
  // The end of `during` in which it had been woken, and had no CPU yet.
  std::optional<Nanos> queued_ns;
  // One system call may block several times. This is the part of `during` in between.
  Nanos awake_ns = 0;
  bool idle = false;  // it is where the thread usually waits for work
  // With no records of context switches, `during` comes from the first and the last look.
  bool estimated = false;
  bool has_timeout = false;  // for a lock or a join: it would give up by itself
  bool open = false;         // it had not ended by `during.to`

  [[nodiscard]] Nanos blocked_ns() const { return during.length() - awake_ns; }
};

// Each deadlock among the open waits, as their places in `waits`: the holder of each one's lock is the next
// one's thread, and that of the last one's is the first's. Waits that are young or have a timeout are in
// none.
std::vector<std::vector<std::size_t>> find_deadlocks(std::span<const Wait> waits);

// A thread's work between two idle waits.
struct Turn {
  NameId name{};  // the thread's, of NameKind::turn
  NameId pool{};  // that of all threads with a like name, of NameKind::pool
  ThreadId thread{};
  Nanos start_ns = 0;
  Nanos duration_ns = 0;

  [[nodiscard]] constexpr Nanos end_ns() const { return start_ns + duration_ns; }
  bool operator==(const Turn&) const = default;
};

// "turn: worker-3 (4242)"
std::string turn_text(std::string_view thread_name, std::int64_t tid);
// "turn: worker-* (*)", which as a pattern matches the turns of each of the pool's threads.
std::string pool_text(std::string_view thread_name);

}  // namespace cs
