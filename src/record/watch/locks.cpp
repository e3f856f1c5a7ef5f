#include "record/watch/locks.hpp"

#include "record/watch/gil.hpp"

#include <linux/futex.h>

namespace cs::record {
namespace {

// The starts of pthread_mutex_t and pthread_rwlock_t, which are the same on x86-64 and arm64.
struct MutexHead {
  std::uint32_t lock;
  std::uint32_t count;
  pid_t owner;
};
struct RwlockHead {
  static constexpr std::uint32_t write_phase_and_locked = 3;

  std::uint32_t readers;
  std::uint32_t writers;
  std::uint32_t phase_futex;
  std::uint32_t writers_futex;
  std::array<std::uint32_t, 2> padding;
  pid_t writer;
};

template <typename Head>
Head head_at(pid_t tid, std::uint64_t address) {
  Head head{};
  return kernel::read_memory(tid, address, std::as_writable_bytes(std::span(&head, 1))) == sizeof head
             ? head
             : Head();
}

// The function that the program called decides, since a condition's wait also takes a mutex.
WaitKind lock_kind_in(std::span<const std::string> functions) {
  static constexpr std::array<std::pair<std::string_view, WaitKind>, 10> prefixes{{
      {"pthread_mutex_", WaitKind::mutex},
      {"mtx_", WaitKind::mutex},
      {"pthread_rwlock_", WaitKind::rwlock},
      {"pthread_cond_", WaitKind::condition},
      {"cnd_", WaitKind::condition},
      {"sem_", WaitKind::semaphore},
      {"pthread_join", WaitKind::join},
      {"pthread_timedjoin", WaitKind::join},
      {"pthread_clockjoin", WaitKind::join},
      {"thrd_join", WaitKind::join},
  }};
  for (std::size_t depth = functions.size(); depth > 0; --depth) {
    for (const auto& [prefix, kind] : prefixes) {
      if (functions[depth - 1].starts_with(prefix)) return kind;
    }
  }
  return WaitKind::futex;
}

}  // namespace

Lock Lock::awaited_by(const kernel::BlockedAt& futex_call, std::span<const std::string> functions) {
  Lock lock{lock_kind_in(functions), futex_call.arguments[0]};
  const auto expected = static_cast<std::uint32_t>(futex_call.arguments[2]);
  // A thread that has been signalled takes its mutex again, and that is the only plain wait on the way.
  constexpr std::uint32_t contended = 2;
  if (lock.kind == WaitKind::condition &&
      (static_cast<int>(futex_call.arguments[1]) & FUTEX_CMD_MASK) == FUTEX_WAIT && expected == contended &&
      std::ranges::any_of(functions, [](const std::string& name) {
        return name.starts_with("pthread_cond_") && name.find("wait") != std::string::npos;
      }))
    lock.kind = WaitKind::mutex;
  // A word of flags is at most this, where a count of readers or a thread's id is more.
  constexpr std::uint32_t largest_flags = 3;
  if (lock.kind == WaitKind::rwlock) {
    lock.address -= lock.address % 8 != 0       ? offsetof(RwlockHead, writers_futex)
                    : expected <= largest_flags ? offsetof(RwlockHead, phase_futex)
                                                : offsetof(RwlockHead, readers);
  }
  // A condition has two futexes side by side, and uses them in turn.
  if (lock.kind == WaitKind::condition) lock.address -= lock.address % 8;
  if (lock.kind == WaitKind::join && expected > largest_flags) lock.joined = static_cast<pid_t>(expected);
  return lock;
}

pid_t Lock::read_holder(pid_t tid) const {
  if (kind == WaitKind::mutex) {
    const auto mutex = head_at<MutexHead>(tid, address);
    return mutex.lock != 0 ? mutex.owner : 0;
  }
  if (kind == WaitKind::rwlock) {
    const auto rwlock = head_at<RwlockHead>(tid, address);
    return (~rwlock.readers & RwlockHead::write_phase_and_locked) == 0 ? rwlock.writer : 0;
  }
  return kind == WaitKind::gil ? read_gil_holder(tid, address) : joined;
}

}  // namespace cs::record
