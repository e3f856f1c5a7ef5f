// Reading a session's calls, context switches, events and samples one by one.

#include "store/bounded.hpp"
#include "store/chunk_codec.hpp"
#include "store/session.hpp"

#include <algorithm>

namespace cs::store {

std::vector<Session::ChunkPlace> Session::places_in(Query rows) const {
  std::vector<ChunkPlace> places;
  while (rows.next()) {
    places.push_back(guard([&] {
      return ChunkPlace{
          rows.integer(0), rows.id<ThreadId>(1), {bounded(rows, 2), bounded(rows, 3)}, bounded(rows, 4)};
    }));
  }
  return places;
}

// A chunk lies within one bucket of level 0, which bounds these searches from below.
std::vector<Session::ChunkPlace> Session::chunks_in(TimeRange range) {
  return places_in(
      database_->query("SELECT id, thread, from_ns, to_ns, calls FROM chunks WHERE from_ns >= ? AND from_ns "
                       "< ? AND to_ns > ? ORDER BY +id",
                       Bucket::at(range.from).range().from, range.to, range.from));
}

std::vector<Session::ChunkPlace> Session::chunks_reaching_back_to(Nanos time_ns) {
  return places_in(database_->query(
      "SELECT id, thread, from_ns, to_ns, calls FROM chunks WHERE from_ns BETWEEN ?1 AND ?1 + 1000000000 AND "
      "earliest_ns < ?1"
      " UNION ALL SELECT id, thread, from_ns, to_ns, calls FROM chunks INDEXED BY chunks_of_long_calls"
      " WHERE from_ns - earliest_ns > 1000000000 AND from_ns > ?1 + 1000000000 AND earliest_ns < ?1 ORDER BY "
      "1",
      time_ns));
}

std::int64_t Session::calls_near(TimeRange range) {
  return database_->integer(
      "SELECT total(calls) FROM chunks WHERE from_ns >= ? AND from_ns < ? AND to_ns > ?",
      Bucket::at(range.from).range().from, range.to, range.from);
}

std::optional<Nanos> Session::next_call_from(Nanos time_ns) {
  Query row =
      database_->query("SELECT from_ns FROM chunks WHERE from_ns >= ? AND to_ns > ? ORDER BY from_ns LIMIT 1",
                       Bucket::at(time_ns).range().from, time_ns);
  if (!row.next()) return std::nullopt;
  return std::max(time_ns, guard([&] { return bounded(row, 0); }));
}

std::shared_ptr<const Chunk> Session::chunk(std::int64_t id) {
  check_cancelled();
  const auto cached = std::find_if(recent_chunks_.begin(), recent_chunks_.end(),
                                   [id](const auto& entry) { return entry.first == id; });
  if (cached != recent_chunks_.end()) {
    recent_chunks_.splice(recent_chunks_.begin(), recent_chunks_, cached);
    return cached->second;
  }
  Query row = database_->query("SELECT data FROM chunks WHERE id = ?", id);
  if (!row.next()) {
    // It may have been dropped since the snapshot in which it was listed.
    if (thinned_.empty()) fail("a chunk is missing");
    return std::make_shared<const Chunk>();
  }
  recent_chunks_.emplace_front(
      id, std::make_shared<const Chunk>(guard([&] { return decode_chunk(row.blob(0)); })));

  if (recent_chunks_.size() > max_recent_chunks_) recent_chunks_.pop_back();
  return recent_chunks_.front().second;
}

std::vector<Fold> Session::folds(TimeRange range) {
  std::vector<Fold> folds;
  for (Query row =
           database_->query("SELECT name, from_ns, to_ns, count, total_ns, self_ns, min_ns, max_ns FROM folds"
                            " WHERE to_ns > ? AND from_ns < ? ORDER BY to_ns",
                            range.from, range.to);
       row.next();) {
    folds.push_back(guard([&] {
      return Fold{row.id<NameId>(0),     {bounded(row, 1), bounded(row, 2)},
                  bounded(row, 3),       bounded(row, 4),
                  bounded(row, 5),       bounded_if_any(row, 6),
                  bounded_if_any(row, 7)};
    }));
  }
  return folds;
}

std::vector<OpenCalls> Session::open_calls() {
  std::vector<OpenCalls> calls;
  for (Query row = database_->query("SELECT name, thread, start_ns, depth, count, running FROM open_calls");
       row.next();) {
    calls.push_back(guard([&] {
      return OpenCalls{row.id<NameId>(0), row.id<ThreadId>(1),
                       bounded(row, 2),   static_cast<std::uint32_t>(row.integer(3)),
                       bounded(row, 4),   row.integer(5) != 0};
    }));
  }
  return calls;
}

void Session::for_each_event(TimeRange range, Order order, const std::function<bool(Event&)>& visit) {
  const char* sql = order == Order::oldest_first
                        ? "SELECT time_ns, type, thread, text, cost_ns, step_ns, is_first FROM event_rows"
                          " WHERE time_ns >= ? AND time_ns < ? ORDER BY time_ns, tie"
                        : "SELECT time_ns, type, thread, text, cost_ns, step_ns, is_first FROM event_rows"
                          " WHERE time_ns >= ? AND time_ns < ? ORDER BY time_ns DESC, tie DESC";
  for (Query row = database_->query(sql, range.from, range.to); row.next();) {
    check_cancelled();
    Event event = guard([&] {
      return Event{bounded(row, 0),        row.id<NameId>(1),      row.id<ThreadId>(2), row.text(3),
                   bounded_if_any(row, 4), bounded_if_any(row, 5), row.integer(6) != 0};
    });
    if (!visit(event)) return;
  }
}

void Session::for_each_sample(CounterId counter, TimeRange range, Order order,
                              const std::function<bool(const Sample&)>& visit) {
  const char* sql =
      order == Order::oldest_first
          ? "SELECT time_ns, interval_ns, value, coverage, split FROM sample_rows"
            " WHERE counter = ? AND time_ns >= ? AND time_ns < ? ORDER BY time_ns, tie"
          : "SELECT time_ns, interval_ns, value, coverage, split FROM sample_rows"
            " WHERE counter = ? AND time_ns >= ? AND time_ns < ? ORDER BY time_ns DESC, tie DESC";
  for (Query row = database_->query(sql, counter, range.from, range.to); row.next();) {
    check_cancelled();
    const Sample sample = guard([&] {
      return Sample{counter,
                    bounded(row, 0),
                    bounded(row, 1),
                    row.number(2),
                    std::clamp(static_cast<double>(row.number(3).value_or(0)), 0.0, 1.0),
                    row.integer(4) != 0};
    });
    if (!visit(sample)) return;
  }
}

void Session::for_each_schedule(TimeRange range, std::optional<ThreadId> thread,
                                const std::function<void(const Schedule&)>& visit) {
  const char* sql = thread ? "SELECT data FROM schedules WHERE thread = ?4 AND from_ns >= ?1 AND from_ns < "
                             "?2 AND to_ns > ?3 ORDER BY from_ns"
                           : "SELECT data FROM schedules WHERE ?4 IS NULL AND from_ns >= ?1 AND from_ns < ?2 "
                             "AND to_ns > ?3 ORDER BY from_ns";
  for (Query row = database_->query(sql, Bucket::at(range.from).range().from, range.to, range.from, thread);
       row.next();) {
    check_cancelled();
    visit(guard([&] { return decode_schedule(row.blob(0)); }));
  }
}

std::optional<Schedule> Session::schedule_near(ThreadId thread, Nanos time_ns, Order order) {
  Query row = database_->query(
      order == Order::oldest_first
          ? "SELECT data FROM schedules WHERE thread = ? AND from_ns >= ? ORDER BY from_ns LIMIT 1"
          : "SELECT data FROM schedules WHERE thread = ? AND from_ns < ? ORDER BY from_ns DESC LIMIT 1",
      thread, time_ns);
  if (!row.next()) return std::nullopt;
  return guard([&] { return decode_schedule(row.blob(0)); });
}

std::int64_t Session::schedule_bytes_in(TimeRange range) {
  // Fetching a row costs about as much as decoding 100 bytes.
  return database_->integer(
      "SELECT total(length(data) + 100) FROM schedules WHERE from_ns >= ? AND from_ns < ?",
      Bucket::at(range.from).range().from, range.to);
}

bool Session::has_detail(TimeRange range) {
  return std::all_of(thinned_.begin(), thinned_.end(),
                     [&](const Thinned& part) { return part.during.within(range).empty(); }) ||
         database_->integer("SELECT count(*) FROM kept WHERE from_ns <= ? AND to_ns >= ?", range.from,
                            range.to) > 0;
}

}  // namespace cs::store
