// What /proc says of one thread, and its process's memory. Reading these never interrupts the thread.
#pragma once

#include "base/time.hpp"
#include "kernel/proc_file.hpp"

#include <sys/types.h>

#include <array>
#include <span>
#include <variant>

namespace cs::kernel {

struct BlockedAt {
  std::optional<std::int64_t> system_call;  // empty in a page fault, or if the thread has been stopped
  std::array<std::uint64_t, 6> arguments{};
  std::uint64_t sp = 0;
  std::uint64_t pc = 0;

  bool operator==(const BlockedAt&) const = default;
};

enum class NotBlocked : std::uint8_t {
  running,  // or ready to run
  gone,
  refused,  // we may not look, as with another user's process, or under Yama
};

// Parses /proc/PID/task/TID/syscall.
std::variant<BlockedAt, NotBlocked> parse_blocked_at(std::string_view line);

struct SchedulerCounts {
  Nanos ran_ns = 0;          // up to its latest switch or tick
  Nanos queued_ns = 0;       // in all, ready to run but without a CPU
  std::uint64_t slices = 0;  // times that it was given a CPU

  bool operator==(const SchedulerCounts&) const = default;
};

// Each file is opened when it is first needed, and then kept.
class ThreadFiles {
 public:
  ThreadFiles(pid_t pid, pid_t tid) : pid_(pid), tid_(tid) {}

  using Found = std::variant<BlockedAt, NotBlocked>;
  Found blocked_at();
  // These two are empty if the thread has gone, or the kernel keeps no such counts.
  std::optional<SchedulerCounts> scheduler_counts();
  std::optional<std::uint64_t> reads_and_writes();
  // By a signal or a debugger.
  [[nodiscard]] bool is_stopped() const;
  // The thread's id in its own PID namespace.
  [[nodiscard]] pid_t own_tid() const;

 private:
  [[nodiscard]] std::string path_of(const char* name) const;
  std::string_view read(std::optional<ProcFile>& file, const char* name);

  pid_t pid_;
  pid_t tid_;
  std::optional<ProcFile> syscall_;
  std::optional<ProcFile> schedstat_;
  std::optional<ProcFile> io_;
};

// Returns how many bytes it could read. `tid` is any live thread of the process.
std::size_t read_memory(pid_t tid, std::uint64_t address, std::span<std::byte> into);

// "fsync", or the number if the headers that we were built with have no name for it.
std::string system_call_name(std::int64_t number);

}  // namespace cs::kernel
