// The samples of counters, one to a row. Plotted values are detail. Counters that are read at intervals are
// their own finest summaries, and so stay for longer.
#include "store/bounded.hpp"
#include "store/cut.hpp"
#include "store/edits.hpp"

#include <set>

namespace cs::store {
namespace {

constexpr std::int64_t bytes_of_a_sample = 28;

bool is_plotted_value(const Sample& sample) { return sample.interval_ns == 0; }

Loss thinned_samples(std::int64_t count) {
  return {"thinned-samples", count,
          "samples that --max-size left no room for; they are still in the totals and on the timeline"};
}

class SampleStream final : public StreamOf<Sample> {
  [[nodiscard]] const char* name() const override { return "samples"; }
  [[nodiscard]] const char* schema() const override {
    return R"sql(
CREATE TABLE sample_rows (
  counter INTEGER, time_ns INTEGER, tie INTEGER, interval_ns INTEGER NOT NULL, value NUMERIC,
  coverage REAL NOT NULL, split INTEGER NOT NULL, PRIMARY KEY (counter, time_ns, tie)) WITHOUT ROWID;
)sql";
  }

  [[nodiscard]] std::optional<GrowingTable> growing_table() const override {
    return GrowingTable{
        "sample_rows",
        "SELECT id, ?1, 0, id, (SELECT max(time_ns) FROM sample_rows WHERE counter = id), 1 << 62"
        " FROM counters"};
  }

  // The rows are in order of counter, so each counter has a page of its own.
  [[nodiscard]] Weight weigh_rows(std::span<const Sample> rows) const override {
    std::set<CounterId> counters;
    for (const Sample& row : rows) counters.insert(row.counter);
    return {static_cast<std::int64_t>(rows.size_bytes()),
            bytes_of_a_sample * std::ranges::count_if(rows, std::not_fn(is_plotted_value)),
            2 * std::ssize(counters)};
  }

  // `tie` keeps apart the rows of one nanosecond, in the order in which they came.
  void write_rows(std::span<const Sample> rows, const Commit& commit) const override {
    Database& database = commit.database;
    for (const Sample& row : rows) {
      const auto insert = [&](std::int64_t tie) {
        return database.run("INSERT OR IGNORE INTO sample_rows VALUES (?, ?, ?, ?, ?, ?, ?)", row.counter,
                            row.time_ns, tie, row.interval_ns, row.value, row.coverage, row.split);
      };
      if (insert(0) == 0) {
        insert(database.integer("SELECT max(tie) + 1 FROM sample_rows WHERE counter = ? AND time_ns = ?",
                                row.counter, row.time_ns));
      }
    }
  }

  void lighten_rows(std::vector<Sample>& rows, const Thinned& wanted, Dropped& dropped) const override {
    const auto count = std::erase_if(rows, [&](const Sample& row) {
      if (!is_plotted_value(row))
        return wanted.level >= first_polled_level && wanted.during.contains(row.time_ns);
      dropped.since_ns = std::min(dropped.since_ns, row.time_ns);
      return true;
    });
    dropped.losses.push_back(thinned_samples(static_cast<std::int64_t>(count)));
  }

  std::int64_t coarsen(Database& database, int level, Nanos horizon_ns) const override {
    if (level != 0 && level != first_polled_level) return 0;
    const std::int64_t count = database.run(
        "DELETE FROM sample_rows WHERE counter IN (SELECT id FROM counters WHERE (origin = 'value') = ?)"
        " AND time_ns < ?",
        level == 0, horizon_ns);
    add_loss(database, thinned_samples(count));
    return level == 0 ? 0 : bytes_of_a_sample * count;
  }

  Nanos next_detail_from(Database& database, Nanos time_ns) const override {
    return database.integer(
        "SELECT coalesce(min((SELECT min(time_ns) FROM sample_rows WHERE counter = id AND time_ns >= ?)), ?)"
        " FROM counters",
        time_ns, end_of_time);
  }

  Cutter cutter(Cut& cut) const override {
    return {.copy = [&cut](TimeRange part) {
      for (const Counter& counter : cut.builder.counters()) {
        cut.session.for_each_sample(counter.id, part, Session::Order::oldest_first, [&](Sample sample) {
          sample.time_ns -= cut.origin_ns;
          cut.builder.add_sample(sample);
          return true;
        });
      }
    }};
  }
};

}  // namespace

const Stream& stream_for(RowType<Sample> /*type*/) {
  static const SampleStream stream;
  return stream;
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

}  // namespace cs::store
