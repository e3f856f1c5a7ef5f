#include "store/schedule.hpp"

namespace cs::store {
namespace {

using Mark = Schedule::Mark;
using Step = Schedule::Step;

// A step is one number: the time since the step before, whether the CPU follows, and three bits of mark.
constexpr unsigned new_cpu = 8;
constexpr unsigned time_shift = 4;

void write(const Step& step, const Step& previous, ByteWriter& out) {
  out.natural(static_cast<std::uint64_t>(step.time_ns - previous.time_ns) << time_shift |
              (step.cpu == previous.cpu ? 0 : new_cpu) | index_of(step.mark));
  if (step.cpu != previous.cpu) out.natural(step.cpu);
}

Step read_step(ByteReader& in, const Step& previous) {
  const std::uint64_t word = in.natural();
  const Step step{
      previous.time_ns + static_cast<Nanos>(word >> time_shift), static_cast<Mark>(word % new_cpu),
      (word & new_cpu) == 0 ? previous.cpu : static_cast<std::uint16_t>(in.natural_up_to(UINT16_MAX))};
  if (step.mark > Mark::huge_fault || step.time_ns >= end_of_time)
    throw Malformed("a context switch is out of range");
  return step;
}

}  // namespace

void Schedule::start_next() {
  for (const Step& step : steps) {
    if (!step.is_fault()) state = step;
  }
  steps = {};
}

Bytes encode(const Schedule& schedule) {
  ByteWriter out;
  for (const std::uint32_t id :
       {index_of(schedule.thread), index_of(schedule.preempted_name), index_of(schedule.blocked_name)})
    out.natural(id);
  write(schedule.state, {}, out);
  out.natural(schedule.steps.size());
  const Step* previous = &schedule.state;
  for (const Step& step : schedule.steps) write(step, *std::exchange(previous, &step), out);
  return seal(out.take());
}

Schedule decode_schedule(ByteView bytes) {
  ByteReader in(unseal(bytes));
  Schedule schedule{ThreadId{in.word()}, NameId{in.word()}, NameId{in.word()}, read_step(in, {})};
  schedule.steps.resize(in.natural_up_to(Schedule::max_steps));
  Step previous = schedule.state;
  for (Step& step : schedule.steps) previous = step = read_step(in, previous);
  return schedule;
}

}  // namespace cs::store
