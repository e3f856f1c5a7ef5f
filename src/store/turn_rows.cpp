#include "store/turn_rows.hpp"

namespace cs::store {

// A row is a list of runs: the ids of a thread, its turns' name and its pool's, and the length of its times.
// Those are two numbers for each turn: the time since the run's previous turn ended, and the duration.

void TurnWriter::add(const Turn& turn) {
  const Nanos end_ns = turn.end_ns();
  Draft& draft = drafts_[Bucket::at(end_ns)];
  TurnRow& row = draft.row;
  if (row.turns++ == 0) {
    row.during = {end_ns, end_ns + 1};
    row.earliest_ns = turn.start_ns;
  }
  row.during = {std::min(row.during.from, end_ns), std::max(row.during.to, end_ns + 1)};
  row.earliest_ns = std::min(row.earliest_ns, turn.start_ns);

  const auto [latest, added] = draft.latest_run.try_emplace(turn.thread);
  if (added || draft.runs[latest->second].last.name != turn.name ||
      draft.runs[latest->second].last.pool != turn.pool) {
    latest->second = draft.runs.size();
    draft.runs.emplace_back();
  }
  Run& run = draft.runs[latest->second];
  run.times.integer(turn.start_ns - run.last.end_ns());
  run.times.count(turn.duration_ns);
  run.last = turn;
}

std::map<Bucket, TurnRow> TurnWriter::take_rows() {
  std::map<Bucket, TurnRow> rows;
  for (auto& [bucket, draft] : std::exchange(drafts_, {})) {
    ByteWriter out;
    for (const Run& run : draft.runs) {
      for (const std::uint32_t id :
           {index_of(run.last.thread), index_of(run.last.name), index_of(run.last.pool)})
        out.natural(id);
      out.natural(run.times.bytes().size());
      out.raw(run.times.bytes());
    }
    draft.row.data = with_checksum(out.take());
    rows.emplace(bucket, std::move(draft.row));
  }
  return rows;
}

void decode_turns(ByteView data, const TurnFilter& filter, const std::function<void(const Turn&)>& visit) {
  for (ByteReader in(verified(data)); !in.empty();) {
    Turn turn;
    turn.thread = ThreadId{in.word()};
    turn.name = NameId{in.word()};
    turn.pool = NameId{in.word()};
    ByteReader times(in.raw(in.length()));
    if (turn.thread != filter.thread.value_or(turn.thread) ||
        (filter.name && filter.name != turn.name && filter.name != turn.pool))
      continue;
    while (!times.empty()) {
      const Nanos previous_ns = turn.end_ns();
      const Nanos idle_ns = times.integer();
      if (idle_ns < -previous_ns || idle_ns >= end_of_time - previous_ns)
        throw Malformed("a turn's start is out of range");
      turn.start_ns = previous_ns + idle_ns;
      turn.duration_ns = times.count();
      if (turn.end_ns() >= end_of_time) throw Malformed("a turn's end is out of range");
      visit(turn);
    }
  }
}

}  // namespace cs::store
