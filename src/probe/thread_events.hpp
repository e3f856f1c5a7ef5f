// SPDX-License-Identifier: MIT
//
// Counters of the calling thread, read with as few system calls as the kernel allows.
#pragma once

#include "perf_event.hpp"
#include "user_read.hpp"

#include <pthread.h>
#include <sys/resource.h>

namespace cyclescope::perf {

// What a counter counted between two readings, scaled up if it had to share its register.
cyclescope_count count_between(const Reading& from, const Reading& to) noexcept;

// Faults in the stack that reading counters takes.
void touch_stack() noexcept;

// All zeros is a valid empty set, so it can live in memory from calloc.
class ThreadEvents {
 public:
  static constexpr std::size_t capacity = CYCLESCOPE_MAX_COUNTERS;

  // Each takes the next place. If the event cannot be had, its place never gives a value, and `reason` says
  // why.
  void add(const Event& event, Reason& reason) noexcept;
  void add(Usage usage) noexcept;

  // Fills in a reading for each place. Returns a bit for each one that is good.
  std::uint32_t read(Reading* readings) noexcept;

  void close() noexcept;

  [[nodiscard]] std::uint32_t size() const { return size_; }
  // After a fork, the descriptors count a thread of the parent.
  [[nodiscard]] bool is_from_parent() const noexcept;
  [[nodiscard]] bool is_callers() const noexcept { return pthread_equal(owner_, pthread_self()) != 0; }

 private:
  // One descriptor. A place has one for each type of core.
  struct Part {
    int fd;
    std::uint64_t id;
    std::uint32_t place;
    std::uint32_t leader;  // the part that leads its group
    std::uint32_t pmu;
    perf_event_mmap_page* page;
  };

  std::uint32_t take_place() noexcept;
  bool open_part(std::uint32_t place, perf_event_attr attributes, std::uint32_t pmu) noexcept;
  void close_part(const Part& part) const noexcept;
  bool read_group(std::uint32_t leader, bool as_owner, Reading* readings) const noexcept;
  std::uint32_t read_usage(Reading* readings) noexcept;

  std::array<Part, 2 * capacity> parts_;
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
