// Every turn, and which are each pool's worst. store/turn_rows.hpp has their form.
#include "store/streams/turns.hpp"

#include "store/cut.hpp"
#include "store/edits.hpp"

namespace cs::store {
namespace {

Loss thinned_turns(std::int64_t count) {
  return {
      "thinned-turns", count,
      "turns that --max-size left no room for; they are still in the statistics, but not in lists or lanes"};
}

// Thinning keeps the detail around these.
void write_worst_turns(Database& database, NameId pool, std::span<const Outlier> slowest_first) {
  constexpr std::int64_t of_a_pool = 20;
  for (const Outlier& turn : slowest_first) {
    if (database.integer("SELECT count(*) FROM worst_turns WHERE name = ? AND duration_ns >= ?", pool,
                         turn.duration_ns) >= of_a_pool)
      return;
    database.run("INSERT OR IGNORE INTO worst_turns VALUES (?, ?, ?)", pool, turn.duration_ns,
                 turn.end_ns - turn.duration_ns);
    database.run(
        "DELETE FROM worst_turns WHERE name = ?1 AND (duration_ns, start_ns) IN (SELECT duration_ns, start_ns"
        " FROM worst_turns WHERE name = ?1 ORDER BY duration_ns DESC, start_ns LIMIT -1 OFFSET ?2)",
        pool, of_a_pool);
  }
}

Nanos first_turn_ns(const Cut& cut, Nanos first_ns) {
  for_each_turn_overlapping(cut.session, {cut.range.from, cut.range.from + 1}, {}, [&](const Turn& turn) {
    if (cut.range.contains(turn.end_ns())) first_ns = std::min(first_ns, turn.start_ns);
  });
  return first_ns;
}

void copy_turns(Cut& cut, TimeRange part) {
  for_each_turn_ending_in(cut.session, part, {}, [&](const Turn& turn) {
    cut.builder.add_turn({cut.checked(turn.name), cut.checked(turn.pool), turn.thread,
                          turn.start_ns - cut.origin_ns, turn.duration_ns});
  });
}

class TurnStream final : public StreamOf<TurnRow> {
  [[nodiscard]] const char* name() const override { return "turns"; }
  [[nodiscard]] const char* schema() const override {
    return R"sql(
CREATE TABLE turn_rows (
  id INTEGER PRIMARY KEY, from_ns INTEGER NOT NULL, to_ns INTEGER NOT NULL, earliest_ns INTEGER NOT NULL,
  turns INTEGER NOT NULL, data BLOB NOT NULL);
CREATE INDEX turn_rows_by_time ON turn_rows (from_ns, to_ns, earliest_ns, turns);
CREATE INDEX rows_of_long_turns ON turn_rows (from_ns, earliest_ns) WHERE from_ns - earliest_ns > 1000000000;
CREATE TABLE worst_turns (
  name INTEGER, duration_ns INTEGER, start_ns INTEGER, PRIMARY KEY (name, duration_ns, start_ns)) WITHOUT ROWID;
)sql";
  }

  [[nodiscard]] std::optional<GrowingTable> growing_table() const override {
    return GrowingTable{"turn_rows"};
  }

  [[nodiscard]] Weight weigh_rows(std::span<const TurnRow> rows) const override {
    return weigh_with(rows, &TurnRow::data);
  }

  void write_rows(std::span<const TurnRow> rows, const Commit& commit) const override {
    for (const TurnRow& row : rows) {
      commit.database.run("INSERT INTO turn_rows VALUES (NULL, ?, ?, ?, ?, ?)", row.during.from,
                          row.during.to, row.earliest_ns, row.turns, row.data);
      for (const auto& [pool, worst] : row.worst) write_worst_turns(commit.database, pool, worst);
    }
  }

  void lighten_rows(std::vector<TurnRow>& rows, const Thinned& /*wanted*/, Dropped& dropped) const override {
    std::int64_t turns = 0;
    for (const TurnRow& row : std::exchange(rows, {})) {
      turns += row.turns;
      dropped.since_ns = std::min(dropped.since_ns, row.during.from);
    }
    dropped.losses.push_back(thinned_turns(turns));
  }

  std::int64_t detail_bytes(Database& database, TimeRange range) const override {
    return database.integer(
        "SELECT total(length(data) + 60) FROM turn_rows WHERE from_ns >= ? AND from_ns < ? AND to_ns > ?",
        Bucket::at(range.from).range().from, range.to, range.from);
  }

  void drop_detail(Database& database, TimeRange range) const override {
    add_loss(database,
             thinned_turns(database.integer(
                 "SELECT total(turns) FROM turn_rows WHERE from_ns >= ?1 AND from_ns < ?2 AND to_ns <= ?2",
                 range.from, range.to)));
    database.run("DELETE FROM turn_rows WHERE from_ns >= ?1 AND from_ns < ?2 AND to_ns <= ?2", range.from,
                 range.to);
  }

  Nanos next_detail_from(Database& database, Nanos time_ns) const override {
    return database.integer("SELECT coalesce(min(from_ns), ?) FROM turn_rows WHERE from_ns >= ?", end_of_time,
                            time_ns);
  }

  Cutter cutter(Cut& cut) const override {
    return {.reach_back = [&cut](Nanos origin_ns) { return first_turn_ns(cut, origin_ns); },
            .copy = [&cut](TimeRange part) { copy_turns(cut, part); }};
  }
};

bool has_turn_rows(const Session& session) { return session.has_stream(stream_of<TurnRow>().name()); }

// A row lies within one bucket of level 0, which bounds these searches from below. A thread's turns are in
// the order of the rows' ids.
void visit_turn_rows(Session& session, TimeRange range, bool with_later_ends, const TurnFilter& filter,
                     const std::function<void(const Turn&)>& visit) {
  if (range.empty() || !has_turn_rows(session)) return;
  std::vector<std::int64_t> ids;
  session.read([&](Database& database) {
    const auto add = [&](Query rows) {
      while (rows.next()) ids.push_back(rows.integer(0));
    };
    add(database.query("SELECT id FROM turn_rows WHERE from_ns >= ? AND from_ns < ? AND to_ns > ?",
                       Bucket::at(range.from).range().from, range.to, range.from));
    if (!with_later_ends) return;
    add(database.query(
        "SELECT id FROM turn_rows WHERE from_ns BETWEEN ?1 AND ?1 + 1000000000 AND earliest_ns < ?1"
        " UNION ALL SELECT id FROM turn_rows INDEXED BY rows_of_long_turns"
        " WHERE from_ns - earliest_ns > 1000000000 AND from_ns > ?1 + 1000000000 AND earliest_ns < ?1",
        range.to));
  });
  std::ranges::sort(ids);
  for (const std::int64_t id : ids) {
    session.read([&](Database& database) {
      if (Query row = database.query("SELECT data FROM turn_rows WHERE id = ?", id); row.next())
        decode_turns(row.blob(0), filter, visit);
    });
  }
}

}  // namespace

const Stream& stream_for(RowType<TurnRow> /*type*/) {
  static const TurnStream stream;
  return stream;
}

void for_each_turn_ending_in(Session& session, TimeRange range, const TurnFilter& filter,
                             const std::function<void(const Turn&)>& visit) {
  visit_turn_rows(session, range, false, filter, [&](const Turn& turn) {
    if (range.contains(turn.end_ns())) visit(turn);
  });
}

void for_each_turn_overlapping(Session& session, TimeRange range, const TurnFilter& filter,
                               const std::function<void(const Turn&)>& visit) {
  visit_turn_rows(session, range, true, filter, [&](const Turn& turn) {
    if (turn.end_ns() >= range.from && turn.start_ns < range.to) visit(turn);
  });
}

Nanos first_new_turn_end(Session& session, std::int64_t& latest_row) {
  if (!has_turn_rows(session)) return end_of_time;
  return session.read([&](Database& database) {
    const std::int64_t known_row =
        std::exchange(latest_row, database.integer("SELECT max(id) FROM turn_rows"));
    if (known_row == 0) return Nanos{0};  // This saves going through a whole session's rows.
    return database.integer("SELECT coalesce(min(+from_ns), ?) FROM turn_rows WHERE id > ?", end_of_time,
                            known_row);
  });
}

std::int64_t turns_near(Session& session, TimeRange range) {
  if (!has_turn_rows(session)) return 0;
  return session.read([&](Database& database) {
    return database.integer(
        "SELECT total(turns) FROM turn_rows WHERE from_ns >= ? AND from_ns < ? AND to_ns > ?",
        Bucket::at(range.from).range().from, range.to, range.from);
  });
}

}  // namespace cs::store
