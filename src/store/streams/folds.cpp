// Calls that a full ring reduced to totals. They always stay, and old ones are joined.
#include "store/bounded.hpp"
#include "store/cut.hpp"
#include "store/thinning.hpp"

namespace cs::store {
namespace {

class FoldStream final : public StreamOf<Fold> {
  [[nodiscard]] const char* name() const override { return "folds"; }
  [[nodiscard]] const char* schema() const override {
    return R"sql(
CREATE TABLE folds (
  name INTEGER NOT NULL, from_ns INTEGER NOT NULL, to_ns INTEGER NOT NULL, count INTEGER NOT NULL,
  total_ns INTEGER NOT NULL, self_ns INTEGER NOT NULL, min_ns INTEGER, max_ns INTEGER);
CREATE INDEX folds_by_time ON folds (to_ns);
)sql";
  }

  [[nodiscard]] std::optional<GrowingTable> growing_table() const override {
    return GrowingTable{.name = "folds", .is_joined = true};
  }

  void write_rows(std::span<const Fold> rows, const Commit& commit) const override {
    for (const Fold& row : rows) {
      commit.database.run("INSERT INTO folds VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row.name, row.during.from,
                          row.during.to, row.count, row.total_ns, row.self_ns, row.min_ns, row.max_ns);
    }
  }

  void lighten_rows(std::vector<Fold>& rows, const Thinned& /*wanted*/, Dropped& /*dropped*/) const override {
    join_by(
        rows, [](const Fold& row) { return row.name; },
        [](Fold& sum, const Fold& more) {
          add_totals(sum, more);
          sum.during.to = more.during.to;
        });
  }

  // The folds of one bucket get the same ends, so that a range that takes in one need not widen for another.
  std::int64_t coarsen(Database& database, int level, Nanos horizon_ns) const override {
    const std::int64_t last = database.integer("SELECT max(rowid) FROM folds");
    database.run(
        "INSERT INTO folds SELECT name, min(min(from_ns)) OVER bucket, max(max(to_ns)) OVER bucket, "
        "sum(count),"
        " sum(total_ns), sum(self_ns), min(min_ns), max(max_ns) FROM folds WHERE to_ns > ?3 AND to_ns <= ?1"
        " GROUP BY name, (to_ns - 1) >> ?2 WINDOW bucket AS (PARTITION BY (max(to_ns) - 1) >> ?2)",
        horizon_ns, shift_of(level), horizon_of(database, level));
    database.run("DELETE FROM folds WHERE to_ns > ? AND to_ns <= ? AND rowid <= ?",
                 horizon_of(database, level), horizon_ns, last);
    return 0;
  }

  Cutter cutter(Cut& cut) const override {
    return {.finish = [&cut] {
      for (Fold row : cut.session.folds(cut.range)) {
        row.name = cut.checked(row.name);
        row.during = cut.shifted(row.during);
        cut.builder.add_fold(row);
      }
    }};
  }
};

}  // namespace

const Stream& stream_for(RowType<Fold> /*type*/) {
  static const FoldStream stream;
  return stream;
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

}  // namespace cs::store
