// What the kernel did with one thread in a stretch of time: its context switches and its page faults.
#pragma once

#include "model/records.hpp"
#include "store/bytes.hpp"

#include <vector>

namespace cs::store {

struct Schedule {
  enum class Mark : std::uint8_t {
    unknown,  // from here on, as after lost records
    running,
    preempted,
    blocked,
    exited,
    fault,
    huge_fault,  // one that seems to be for a huge page
  };
  struct Step {
    Nanos time_ns = 0;
    Mark mark = Mark::unknown;
    std::uint16_t cpu = 0;

    [[nodiscard]] bool is_fault() const { return mark >= Mark::fault; }
    [[nodiscard]] bool is_stall() const { return mark == Mark::preempted || mark == Mark::blocked; }
    bool operator==(const Step&) const = default;
  };
  static constexpr std::size_t max_steps = 1U << 14U;

  ThreadId thread{};
  NameId preempted_name{};
  NameId blocked_name{};
  Step state;  // the latest step before these that was not a fault, so that a schedule stands alone
  std::vector<Step> steps;

  // Makes it ready for the steps that follow.
  void start_next();
  [[nodiscard]] NameId name_of(Mark stall) const {
    return stall == Mark::blocked ? blocked_name : preempted_name;
  }
  bool operator==(const Schedule&) const = default;
};

// A stall's name starts with its state, which is part of the format: "blocked: worker (4242)".
constexpr const char* state_of(Schedule::Mark stall) {
  return stall == Schedule::Mark::blocked ? "blocked" : "preempted";
}
inline std::string stall_name(Schedule::Mark stall, const std::string& thread) {
  return state_of(stall) + (": " + thread);
}
inline Schedule::Mark stall_named(const Name& name) {
  return name.text.starts_with(state_of(Schedule::Mark::blocked)) ? Schedule::Mark::blocked
                                                                  : Schedule::Mark::preempted;
}

// Calls `visit(const Step& left, const Step& resumed)` for each stall that ends in the schedule.
template <typename Visit>
void for_each_stall(const Schedule& schedule, Visit&& visit) {
  Schedule::Step state = schedule.state;
  for (const Schedule::Step& step : schedule.steps) {
    if (step.is_fault()) continue;
    if (state.is_stall() && step.mark == Schedule::Mark::running) visit(state, step);
    state = step;
  }
}

Bytes encode(const Schedule& schedule);
// Throws Malformed.
Schedule decode_schedule(ByteView bytes);

}  // namespace cs::store
