// The counters and their instances. A row is a counter that is new or has changed.
#include "store/cut.hpp"
#include "store/schema.hpp"

namespace cs::store {
namespace {

class CounterStream final : public StreamOf<Counter> {
  [[nodiscard]] const char* name() const override { return "counters"; }
  [[nodiscard]] const char* schema() const override {
    return R"sql(
CREATE TABLE counters (
  id INTEGER PRIMARY KEY, name TEXT NOT NULL, kind TEXT NOT NULL, origin TEXT NOT NULL, unit TEXT,
  problem TEXT, note TEXT, whole INTEGER, instance TEXT, scope INTEGER, version INTEGER NOT NULL);
CREATE INDEX counters_by_version ON counters (version);
)sql";
  }

  void write_rows(std::span<const Counter> rows, const Commit& commit) const override {
    for (const Counter& row : rows) {
      commit.database.run(
          "REPLACE INTO counters VALUES (?, ?, ?, ?, nullif(?, ''), nullif(?, ''), nullif(?, ''), ?,"
          " nullif(?, ''), ?, ?)",
          row.id, row.name, counter_kinds.at(index_of(row.kind)), counter_origins.at(index_of(row.origin)),
          row.unit, row.problem, row.note, row.whole, row.instance, row.scope, commit.version);
    }
  }

  Cutter cutter(Cut& cut) const override {
    return {.start = [&cut] {
      for (const Counter& row : cut.session.counters()) cut.builder.add_counter(row);
    }};
  }
};

}  // namespace

const Stream& stream_for(RowType<Counter> /*type*/) {
  static const CounterStream stream;
  return stream;
}

}  // namespace cs::store
