// Stretches in which something was not recorded. A gap replaces one of its kind with the same start.
#include "store/bounded.hpp"
#include "store/cut.hpp"
#include "store/schema.hpp"

namespace cs::store {
namespace {

class GapStream final : public StreamOf<Gap> {
  [[nodiscard]] const char* name() const override { return "gaps"; }
  [[nodiscard]] const char* schema() const override {
    return R"sql(
CREATE TABLE gaps (kind TEXT, from_ns INTEGER, to_ns INTEGER NOT NULL, PRIMARY KEY (kind, from_ns)) WITHOUT ROWID;
)sql";
  }

  void write_rows(std::span<const Gap> rows, const Commit& commit) const override {
    for (const Gap& row : rows)
      commit.database.run("REPLACE INTO gaps VALUES (?, ?, ?)", gap_kinds.at(index_of(row.kind)),
                          row.during.from, row.during.to);
  }

  void lighten_rows(std::vector<Gap>& rows, const Thinned& /*wanted*/, Dropped& /*dropped*/) const override {
    join_by(
        rows, [](const Gap& row) { return std::pair(row.kind, row.during.from); },
        [](Gap& gap, const Gap& later) { gap = later; });
  }

  Cutter cutter(Cut& cut) const override {
    return {.finish = [&cut] {
      for (const Gap::Kind kind : {Gap::Kind::pause, Gap::Kind::kernel_records}) {
        for (const TimeRange gap : cut.session.gaps(kind, {cut.origin_ns, cut.range.to}))
          cut.builder.add_gap({kind, cut.shifted(gap)});
      }
    }};
  }
};

}  // namespace

const Stream& stream_for(RowType<Gap> /*type*/) {
  static const GapStream stream;
  return stream;
}

std::vector<TimeRange> Session::gaps(Gap::Kind kind, TimeRange overlapping) {
  std::vector<TimeRange> ranges;
  for (Query row =
           database_->query("SELECT from_ns, to_ns FROM gaps WHERE kind = ? AND from_ns < ? AND to_ns > ?",
                            gap_kinds.at(index_of(kind)), overlapping.to, overlapping.from);
       row.next();) {
    ranges.push_back(guard([&] { return TimeRange{bounded(row, 0), bounded(row, 1)}; }));
  }
  return ranges;
}

}  // namespace cs::store
