// What the kernel did with one thread in a stretch of time: its context switches and its page faults.
#pragma once

#include "model/records.hpp"
#include "store/bytes.hpp"

#include <vector>

namespace cs::store {

struct Schedule {
  enum class Kind : std::uint8_t {
    unknown,  // the state is not known from here on, as after lost records
    running,
    preempted,
    blocked,
    exited,
    fault,
    huge_fault,  // one that seems to be for a huge page
  };
  struct Entry {
    Nanos time_ns = 0;
    Kind kind = Kind::unknown;
    std::uint16_t cpu = 0;

    [[nodiscard]] bool is_fault() const { return kind >= Kind::fault; }
    [[nodiscard]] bool is_stall() const { return kind == Kind::preempted || kind == Kind::blocked; }
    bool operator==(const Entry&) const = default;
  };
  static constexpr std::size_t max_entries = 1U << 14U;

  ThreadId thread{};
  NameId preempted_name{};
  NameId blocked_name{};
  // The latest entry before `entries` that was not a fault, so that a schedule can be read by itself.
  Entry state;
  std::vector<Entry> entries;

  // Empties the schedule for the entries that follow, and keeps the thread's latest state.
  void start_next();
  [[nodiscard]] NameId name_of(Kind stall) const {
    return stall == Kind::blocked ? blocked_name : preempted_name;
  }
  bool operator==(const Schedule&) const = default;
};

// Calls `visit(const Entry& left, const Entry& resumed)` for each stall that ends in the schedule.
template <typename Visit>
void for_each_stall(const Schedule& schedule, Visit&& visit) {
  Schedule::Entry state = schedule.state;
  for (const Schedule::Entry& entry : schedule.entries) {
    if (entry.is_fault()) continue;
    if (state.is_stall() && entry.kind == Schedule::Kind::running) visit(state, entry);
    state = entry;
  }
}

Bytes encode(const Schedule& schedule);
// Throws Malformed.
Schedule decode_schedule(ByteView bytes);

}  // namespace cs::store
