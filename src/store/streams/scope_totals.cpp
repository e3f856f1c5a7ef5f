// Each scope's totals and slowest calls, for the SQL views, which cannot decode chunks or summaries.
#include "store/streams/scope_totals.hpp"

#include "store/bounded.hpp"
#include "store/cut.hpp"
#include "store/schema.hpp"

namespace cs::store {
namespace {

void write_outliers(Database& database, const ScopeTotals& totals) {
  if (totals.outliers.empty()) return;
  const Nanos floor_ns = database.integer(
      "SELECT duration_ns + 1 FROM outliers WHERE name = ? ORDER BY duration_ns DESC LIMIT 1 OFFSET ?",
      totals.name, worst_calls_per_scope - 1);
  if (totals.outliers.front().duration_ns < floor_ns) return;
  for (const Outlier& outlier : totals.outliers) {
    if (outlier.duration_ns >= floor_ns)
      database.run("INSERT OR IGNORE INTO outliers VALUES (?, ?, ?, ?)", totals.name, outlier.duration_ns,
                   outlier.end_ns - outlier.duration_ns, outlier.thread);
  }
  database.run(
      "DELETE FROM outliers WHERE name = ?1 AND (duration_ns, start_ns, thread) <="
      " (SELECT duration_ns, start_ns, thread FROM outliers WHERE name = ?1"
      " ORDER BY duration_ns DESC, start_ns DESC, thread DESC LIMIT 1 OFFSET ?2)",
      totals.name, worst_calls_per_scope);
}

class TotalStream final : public StreamOf<ScopeTotals> {
  [[nodiscard]] const char* name() const override { return "scope-totals"; }
  [[nodiscard]] const char* schema() const override {
    return R"sql(
CREATE TABLE scope_totals (
  name INTEGER PRIMARY KEY, count INTEGER NOT NULL, folded INTEGER NOT NULL, total_ns INTEGER NOT NULL,
  self_ns INTEGER NOT NULL, recursive_ns INTEGER NOT NULL, min_ns INTEGER, max_ns INTEGER);
CREATE TABLE outliers (
  name INTEGER, duration_ns INTEGER, start_ns INTEGER, thread INTEGER,
  PRIMARY KEY (name, duration_ns, start_ns, thread)) WITHOUT ROWID;
)sql";
  }

  [[nodiscard]] Weight weigh_rows(std::span<const ScopeTotals> rows) const override {
    return {.bytes = static_cast<std::int64_t>(rows.size_bytes()), .scattered_pages = std::ssize(rows)};
  }

  void write_rows(std::span<const ScopeTotals> rows, const Commit& commit) const override {
    for (const ScopeTotals& row : rows) {
      commit.database.run(
          "INSERT INTO scope_totals VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (name) DO UPDATE SET"
          " count = count + ?2, folded = folded + ?3, total_ns = total_ns + ?4, self_ns = self_ns + ?5,"
          " recursive_ns = recursive_ns + ?6, min_ns = coalesce(min(min_ns, ?7), min_ns, ?7),"
          " max_ns = coalesce(max(max_ns, ?8), max_ns, ?8)",
          row.name, row.count, row.folded, row.total_ns, row.self_ns, row.recursive_ns, row.min_ns,
          row.max_ns);
      write_outliers(commit.database, row);
    }
  }

  void lighten_rows(std::vector<ScopeTotals>& rows, const Thinned& /*wanted*/,
                    Dropped& /*dropped*/) const override {
    join_by(
        rows, [](const ScopeTotals& row) { return row.name; },
        [](ScopeTotals& sum, const ScopeTotals& more) {
          add_totals(sum, more);
          sum.folded += more.folded;
          sum.recursive_ns += more.recursive_ns;
          sum.outliers.insert(sum.outliers.end(), more.outliers.begin(), more.outliers.end());
          std::sort(sum.outliers.begin(), sum.outliers.end(), slower);
          sum.outliers.resize(std::min(sum.outliers.size(), DurationSummary::max_outliers));
        });
  }

  // The builder works them out again from the calls that are copied.
  Cutter cutter(Cut& /*cut*/) const override { return {}; }
};

}  // namespace

const Stream& stream_for(RowType<ScopeTotals> /*type*/) {
  static const TotalStream stream;
  return stream;
}

void for_each_scope_count(Session& session,
                          const std::function<void(NameId, std::int64_t calls, std::int64_t folded)>& visit) {
  session.read([&](Database& database) {
    for (Query row = database.query("SELECT name, count, folded FROM scope_totals"); row.next();)
      visit(row.id<NameId>(0), bounded(row, 1), bounded(row, 2));
  });
}

}  // namespace cs::store
