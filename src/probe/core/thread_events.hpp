// SPDX-License-Identifier: MIT
//
// Counters of the calling thread, read with as few system calls as the kernel allows.
#pragma once

#include "perf_event.hpp"
#include "user_read.hpp"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace cyclescope::perf {

// What a counter counted between two readings, scaled up if it had to share its register.
inline cyclescope_count count_between(const Reading& from, const Reading& to) noexcept {
  const std::uint64_t value = to.value - from.value;
  const auto enabled_ns = static_cast<std::int64_t>(to.enabled_ns - from.enabled_ns);
  const auto running_ns = static_cast<std::int64_t>(to.running_ns - from.running_ns);
  if (running_ns >= enabled_ns) return {1, value, 1};
  if (running_ns <= 0) return {0, 0, 0};
  const double coverage = static_cast<double>(running_ns) / static_cast<double>(enabled_ns);
  return {1, static_cast<std::uint64_t>(std::min(static_cast<double>(value) / coverage, 0x1p63)), coverage};
}

// Faults in the stack that reading counters takes.
void touch_stack() noexcept;

// Unlike the C library's read, this keeps errno, is no cancellation point, and leaves no frame to return
// from.
[[gnu::always_inline]] inline long read_inline(int fd, void* buffer, std::size_t bytes) noexcept {
#if defined(__x86_64__)
  long result = SYS_read;
  __asm__ volatile("syscall" : "+a"(result) : "D"(fd), "S"(buffer), "d"(bytes) : "rcx", "r11", "memory");
  return result;
#else
  const int error = errno;
  const long result = syscall(SYS_read, fd, buffer, bytes);
  errno = error;
  return result;
#endif
}

// A set of one thread's counters. All zeros is a valid empty set, so it can live in memory from calloc.
class ThreadEvents {
 public:
  static constexpr std::size_t capacity = CYCLESCOPE_MAX_COUNTERS;

  // A recorder counts the same hardware events on this thread, for its totals. If the registers are too few
  // for both, this has the set keep its own, and the recorder's events take turns on the rest: a total
  // survives being scaled up, and a short call's count does not. It comes before the first `add`.
  void keep_registers() noexcept { keeps_registers_ = true; }

  // These add a counter at the next place. If the event cannot be opened, its place never gives a value, and
  // `reason` says why.
  void add(const Event& event, Reason& reason) noexcept;
  void add(Usage usage) noexcept;

  // Returns a bit for each place whose reading it has filled in.
  //
  // It is inlined because a system call empties the CPU's record of return addresses, so each stack frame
  // above the system call costs a misprediction.
  [[gnu::always_inline]] std::uint32_t read(Reading* readings) noexcept {
    if (is_from_parent()) return 0;
    const std::uint32_t good = read_parts(readings);
    if (split_places_ != 0) settle_times(readings, good);
    return good;
  }

  void close() noexcept;

  [[nodiscard]] std::uint32_t size() const { return size_; }
  // Whether the set was opened before a fork, so that its descriptors count a thread of the parent.
  [[nodiscard]] bool is_from_parent() const noexcept;
  // Whether the program has closed a descriptor that `read` uses. It may have a file of its own under that
  // number.
  [[nodiscard]] bool has_lost_a_descriptor() const noexcept;
  [[nodiscard]] bool is_callers() const noexcept { return pthread_equal(owner_, pthread_self()) != 0; }

 private:
  static constexpr std::uint32_t no_place = capacity;

  // One descriptor. A place has one for each type of core that counts its event.
  struct Part {
    int fd;
    std::uint64_t id;
    std::uint32_t place;   // `no_place` for a timer
    std::uint32_t leader;  // the part that leads its group
    std::uint32_t pmu;
    perf_event_mmap_page* page;
    bool is_pinned;
    std::uint32_t timed_places;  // a bit for each place that uses its running time, and not its count
  };

  // The parts that one system call reads.
  struct Group {
    int fd;
    std::uint32_t leader;
    std::uint32_t size;
    std::uint32_t places;  // those that it counts for, and those that it times
    std::uint32_t timed_places;
    bool may_read_directly;
    std::array<std::uint8_t, capacity> place_of;
  };

  // For a place that is split among types of core: the most by which its parts' running times have fallen
  // short of its time enabled.
  struct Shortfall {
    std::int64_t at_first_ns;
    std::int64_t most_ns;
  };

  // A split place takes the first time enabled that is read, and the sum of the running times.
  static void add_part(Reading& sum, const Reading& part) noexcept {
    sum = {sum.value + part.value, sum.enabled_ns != 0 ? sum.enabled_ns : part.enabled_ns,
           sum.running_ns + part.running_ns};
  }

  void store(const Group& group, std::uint32_t member, Reading* readings,
             const Reading& part) const noexcept {
    if (member == 0) {
      for (std::uint32_t left = group.timed_places; left != 0; left &= left - 1)
        add_part(readings[__builtin_ctz(left)], {0, part.enabled_ns, part.running_ns});
    }
    const std::uint32_t place = group.place_of[member];
    if (place == no_place) return;
    if ((split_places_ >> place & 1U) == 0) {
      readings[place] = part;
    } else {
      add_part(readings[place], part);
    }
  }

  [[gnu::always_inline]] std::uint32_t read_parts(Reading* readings) noexcept {
    std::uint32_t good = event_places_ | (usage_places_ != 0 && is_callers() ? read_usage(readings) : 0);
    for (std::uint32_t left = split_places_; left != 0; left &= left - 1) readings[__builtin_ctz(left)] = {};
    for (std::uint32_t i = 0; i < group_count_; ++i) {
      const Group& group = groups_[i];
      if (group.may_read_directly && read_directly(group, readings)) continue;
      // A group's read gives the number of events, the times enabled and running, and then the values.
      std::array<std::uint64_t, 3 + capacity> words;
      const std::size_t bytes = (3 + group.size) * sizeof words[0];
      // `has_lost_a_descriptor` skips a group that is usually read directly, so its descriptor is checked
      // here.
      if ((group.may_read_directly && !is_ours(group)) ||
          read_inline(group.fd, words.data(), bytes) != static_cast<long>(bytes) || words[0] != group.size) {
        good &= ~group.places;
        revive(group);
        continue;
      }
      for (std::uint32_t member = 0; member < group.size; ++member)
        store(group, member, readings, {words[3 + member], words[1], words[2]});
    }
    return good;
  }

  std::uint32_t take_place() noexcept;
  bool open_parts(std::uint32_t place, const Event& event, Levels levels, Reason& reason) noexcept;
  bool open_part(std::uint32_t place, const Encoding& encoding, Levels levels, std::uint32_t pmu) noexcept;
  void close_part(const Part& part) const noexcept;
  void find_groups() noexcept;
  void start_shortfalls() noexcept;
  void settle_times(Reading* readings, std::uint32_t good) noexcept;
  void revive(const Group& group) const noexcept;
  [[nodiscard]] bool is_ours(const Group& group) const noexcept;
  bool read_directly(const Group& group, Reading* readings) const noexcept;
  std::uint32_t read_usage(Reading* readings) noexcept;

  std::array<Part, 2 * capacity> parts_;
  std::array<Group, 2 * capacity> groups_;
  std::uint32_t group_count_;
  std::uint32_t event_places_;
  std::uint32_t split_places_;
  std::array<Shortfall, capacity> shortfalls_;
  bool keeps_registers_;
  std::array<Usage, capacity> usages_;
  std::uint32_t part_count_;
  std::uint32_t size_;
  std::uint32_t usage_places_;
  pthread_t owner_;
  unsigned forks_;
  rusage usage_;
  std::uint32_t usage_sequence_;
};

}  // namespace cyclescope::perf
