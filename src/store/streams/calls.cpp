// Every call, in chunks of one thread each. store/chunk.hpp has their form.
#include "store/bounded.hpp"
#include "store/chunk_codec.hpp"
#include "store/cut.hpp"
#include "store/edits.hpp"
#include "store/streams/call_cutter.hpp"

namespace cs::store {
namespace {

Loss thinned_calls(std::int64_t count) {
  return {
      "thinned-calls", count,
      "calls that --max-size left no room for; they are still in the statistics, but not in lists or lanes"};
}

class CallStream final : public StreamOf<ChunkRow> {
  [[nodiscard]] const char* name() const override { return "calls"; }
  [[nodiscard]] const char* schema() const override {
    return R"sql(
CREATE TABLE chunks (
  id INTEGER PRIMARY KEY, thread INTEGER NOT NULL, from_ns INTEGER NOT NULL, to_ns INTEGER NOT NULL,
  earliest_ns INTEGER NOT NULL, calls INTEGER NOT NULL, data BLOB NOT NULL);
CREATE INDEX chunks_by_time ON chunks (from_ns, to_ns, earliest_ns, thread, calls);
CREATE INDEX chunks_of_long_calls ON chunks (from_ns, earliest_ns) WHERE from_ns - earliest_ns > 1000000000;
)sql";
  }

  [[nodiscard]] std::optional<GrowingTable> growing_table() const override { return GrowingTable{"chunks"}; }

  [[nodiscard]] Weight weigh_rows(std::span<const ChunkRow> rows) const override {
    return weigh_with(rows, &ChunkRow::data);
  }

  void write_rows(std::span<const ChunkRow> rows, const Commit& commit) const override {
    for (const ChunkRow& row : rows) {
      commit.database.run("INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?)", row.id, row.thread,
                          row.during.from, row.during.to, row.earliest_ns, row.calls, row.data);
    }
  }

  void lighten_rows(std::vector<ChunkRow>& rows, const Thinned& /*wanted*/, Dropped& dropped) const override {
    std::int64_t calls = 0;
    for (const ChunkRow& row : std::exchange(rows, {})) {
      calls += row.calls;
      dropped.since_ns = std::min(dropped.since_ns, row.during.from);
    }
    dropped.losses.push_back(thinned_calls(calls));
  }

  std::int64_t detail_bytes(Database& database, TimeRange range) const override {
    return database.integer(
        "SELECT total(length(data) + 80) FROM chunks WHERE from_ns >= ? AND from_ns < ? AND to_ns > ?",
        Bucket::at(range.from).range().from, range.to, range.from);
  }

  void drop_detail(Database& database, TimeRange range) const override {
    add_loss(database,
             thinned_calls(database.integer(
                 "SELECT total(calls) FROM chunks WHERE from_ns >= ?1 AND from_ns < ?2 AND to_ns <= ?2",
                 range.from, range.to)));
    database.run("DELETE FROM chunks WHERE from_ns >= ?1 AND from_ns < ?2 AND to_ns <= ?2", range.from,
                 range.to);
  }

  Nanos next_detail_from(Database& database, Nanos time_ns) const override {
    return database.integer("SELECT coalesce(min(from_ns), ?) FROM chunks WHERE from_ns >= ?", end_of_time,
                            time_ns);
  }

  Cutter cutter(Cut& cut) const override { return call_cutter(cut); }
};

}  // namespace

const Stream& stream_for(RowType<ChunkRow> /*type*/) {
  static const CallStream stream;
  return stream;
}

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

}  // namespace cs::store
