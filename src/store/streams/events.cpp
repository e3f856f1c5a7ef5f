// Typed events, one to a row.
#include "store/bounded.hpp"
#include "store/cut.hpp"
#include "store/edits.hpp"

namespace cs::store {
namespace {

Loss thinned_events(std::int64_t count) {
  return {"thinned-events", count,
          "events that --max-size left no room for; they are still in the statistics, but not in the log"};
}

class EventStream final : public StreamOf<Event> {
  [[nodiscard]] const char* name() const override { return "events"; }
  [[nodiscard]] const char* schema() const override {
    return R"sql(
CREATE TABLE event_rows (
  time_ns INTEGER, tie INTEGER, type INTEGER NOT NULL, thread INTEGER NOT NULL, cost_ns INTEGER,
  step_ns INTEGER, text TEXT NOT NULL, is_first INTEGER NOT NULL,
  PRIMARY KEY (time_ns, tie)) WITHOUT ROWID;
)sql";
  }

  [[nodiscard]] std::optional<GrowingTable> growing_table() const override {
    return GrowingTable{"event_rows",
                        "SELECT ?1, 0, time_ns, tie FROM event_rows ORDER BY time_ns DESC, tie DESC LIMIT 1"};
  }

  [[nodiscard]] Weight weigh_rows(std::span<const Event> rows) const override {
    return weigh_with(rows, &Event::text);
  }

  // `tie` keeps apart the rows of one nanosecond, in the order in which they came.
  void write_rows(std::span<const Event> rows, const Commit& commit) const override {
    Database& database = commit.database;
    for (const Event& row : rows) {
      if (row.first || &row == rows.data())
        database.run("UPDATE progress SET first_event_ns = min(?1, coalesce(first_event_ns, ?1))",
                     row.time_ns);
      const auto insert = [&](std::int64_t tie) {
        return database.run("INSERT OR IGNORE INTO event_rows VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row.time_ns,
                            tie, row.type, row.thread, row.cost_ns, row.step_ns, row.text, row.first);
      };
      if (insert(0) == 0)
        insert(database.integer("SELECT max(tie) + 1 FROM event_rows WHERE time_ns = ?", row.time_ns));
    }
  }

  // The first event of each type stays, since elapsed times run from the first of all.
  void lighten_rows(std::vector<Event>& rows, const Thinned& /*wanted*/, Dropped& dropped) const override {
    for (const Event& row : rows) dropped.since_ns = std::min(dropped.since_ns, row.time_ns);
    const auto count = std::erase_if(rows, [](const Event& row) { return !row.first; });
    dropped.losses.push_back(thinned_events(static_cast<std::int64_t>(count)));
  }

  std::int64_t detail_bytes(Database& database, TimeRange range) const override {
    return database.integer(
        "SELECT total(length(text) + 30) FROM event_rows WHERE time_ns >= ? AND time_ns < ?", range.from,
        range.to);
  }

  void drop_detail(Database& database, TimeRange range) const override {
    add_loss(database,
             thinned_events(database.run("DELETE FROM event_rows WHERE time_ns >= ? AND time_ns < ?",
                                         range.from, range.to)));
  }

  Nanos next_detail_from(Database& database, Nanos time_ns) const override {
    return database.integer("SELECT coalesce(min(time_ns), ?) FROM event_rows WHERE time_ns >= ?",
                            end_of_time, time_ns);
  }

  Cutter cutter(Cut& cut) const override {
    return {.copy = [&cut](TimeRange part) {
      cut.session.for_each_event(part, Session::Order::oldest_first, [&](Event& event) {
        event.time_ns -= cut.origin_ns;
        event.type = cut.checked(event.type);
        event.thread = cut.session.one_id_of(event.thread);
        cut.builder.add_event(std::move(event));
        return true;
      });
    }};
  }
};

}  // namespace

const Stream& stream_for(RowType<Event> /*type*/) {
  static const EventStream stream;
  return stream;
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

}  // namespace cs::store
