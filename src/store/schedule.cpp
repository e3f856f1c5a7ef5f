#include "store/schedule.hpp"

namespace cs::store {
namespace {

using Kind = Schedule::Kind;
using Entry = Schedule::Entry;

// An entry is one number: the time since the entry before, whether the CPU follows, and three bits of kind.
constexpr unsigned new_cpu = 8;
constexpr unsigned time_shift = 4;

void write_entry(const Entry& entry, const Entry& previous, ByteWriter& out) {
  out.natural(static_cast<std::uint64_t>(entry.time_ns - previous.time_ns) << time_shift |
              (entry.cpu == previous.cpu ? 0 : new_cpu) | index_of(entry.kind));
  if (entry.cpu != previous.cpu) out.natural(entry.cpu);
}

Entry read_entry(ByteReader& in, const Entry& previous) {
  const std::uint64_t word = in.natural();
  const Entry entry{
      previous.time_ns + static_cast<Nanos>(word >> time_shift), static_cast<Kind>(word % new_cpu),
      (word & new_cpu) == 0 ? previous.cpu : static_cast<std::uint16_t>(in.natural_up_to(UINT16_MAX))};
  if (entry.kind > Kind::huge_fault || entry.time_ns >= end_of_time)
    throw Malformed("a context switch is out of range");
  return entry;
}

}  // namespace

void Schedule::start_next() {
  for (const Entry& entry : entries) {
    if (!entry.is_fault()) state = entry;
  }
  entries = {};
}

Bytes encode(const Schedule& schedule) {
  ByteWriter out;
  for (const std::uint32_t id :
       {index_of(schedule.thread), index_of(schedule.preempted_name), index_of(schedule.blocked_name)})
    out.natural(id);
  write_entry(schedule.state, {}, out);
  out.natural(schedule.entries.size());
  const Entry* previous = &schedule.state;
  for (const Entry& entry : schedule.entries) write_entry(entry, *std::exchange(previous, &entry), out);
  return with_checksum(out.take());
}

Schedule decode_schedule(ByteView bytes) {
  ByteReader in(verified(bytes));
  Schedule schedule{ThreadId{in.word()}, NameId{in.word()}, NameId{in.word()}, read_entry(in, {})};
  schedule.entries.resize(in.natural_up_to(Schedule::max_entries));
  Entry previous = schedule.state;
  for (Entry& entry : schedule.entries) previous = entry = read_entry(in, previous);
  return schedule;
}

}  // namespace cs::store
