// The statistics of each series in each bucket, at every level.
#include "store/cut.hpp"
#include "store/streams/level_keys.hpp"
#include "store/summary_codec.hpp"

namespace cs::store {
namespace {

constexpr std::int64_t bytes_around_a_summary = 16;

template <typename Summary>
Bytes merged(ByteView stored, ByteView added) {
  auto summary = decode_summary<Summary>(stored);
  summary.merge(decode_summary<Summary>(added));
  return encode(summary);
}

void write_summary(Database& database, const SummaryRow& row) {
  const std::int64_t key = summary_key(row.bucket, row.series);
  if (database.run("INSERT OR IGNORE INTO summaries VALUES (?, ?)", key, row.data) == 1) return;
  Bytes data;
  if (Query stored = database.query("SELECT data FROM summaries WHERE key = ?", key); stored.next()) {
    data = row.series.measure == Measure::samples ? merged<SampleSummary>(stored.blob(0), row.data)
                                                  : merged<DurationSummary>(stored.blob(0), row.data);
  }
  database.run("UPDATE summaries SET data = ? WHERE key = ?", data, key);
}

class SummaryStream final : public StreamOf<SummaryRow> {
  [[nodiscard]] const char* name() const override { return "summaries"; }
  [[nodiscard]] const char* schema() const override {
    return R"sql(
CREATE TABLE summaries (key INTEGER PRIMARY KEY, data BLOB NOT NULL);
)sql";
  }

  [[nodiscard]] std::optional<GrowingTable> growing_table() const override {
    static const std::string each_level = keys_of_each_level("summaries");
    return GrowingTable{"summaries", each_level.c_str()};
  }

  [[nodiscard]] Weight weigh_rows(std::span<const SummaryRow> rows) const override {
    Weight weight = weigh_with(rows, &SummaryRow::data);
    for (const SummaryRow& row : rows) weight.summary_bytes += bytes_around_a_summary + std::ssize(row.data);
    return weight;
  }

  void write_rows(std::span<const SummaryRow> rows, const Commit& commit) const override {
    for (const SummaryRow& row : rows) write_summary(commit.database, row);
  }

  void lighten_rows(std::vector<SummaryRow>& rows, const Thinned& wanted,
                    Dropped& /*dropped*/) const override {
    std::erase_if(rows, [&](const SummaryRow& row) {
      return row.bucket.level < wanted.level && wanted.during.contains(row.bucket.range().from);
    });
  }

  std::int64_t coarsen(Database& database, int level, Nanos horizon_ns) const override {
    if (level == 0) return 0;
    const std::int64_t first_key = summary_key({level - 1, 0}, {});
    const std::int64_t end_key = summary_key(Bucket::at(horizon_ns, level - 1), {});
    const std::int64_t freed =
        database.integer("SELECT total(length(data) + ?) FROM summaries WHERE key >= ? AND key < ?",
                         bytes_around_a_summary, first_key, end_key);
    database.run("DELETE FROM summaries WHERE key >= ? AND key < ?", first_key, end_key);
    return freed;
  }

  // The builder works them out again from the detail that is copied.
  Cutter cutter(Cut& /*cut*/) const override { return {}; }
};

}  // namespace

const Stream& stream_for(RowType<SummaryRow> /*type*/) {
  static const SummaryStream stream;
  return stream;
}

DurationSummary Session::durations(Bucket bucket, Series series) {
  check_cancelled();
  Query row = database_->query("SELECT data FROM summaries WHERE key = ?", summary_key(bucket, series));
  return row.next() ? guard([&] { return decode_summary<DurationSummary>(row.blob(0)); }) : DurationSummary();
}

SampleSummary Session::samples(Bucket bucket, CounterId counter) {
  check_cancelled();
  Query row = database_->query("SELECT data FROM summaries WHERE key = ?",
                               summary_key(bucket, Series::of(Measure::samples, counter)));
  return row.next() ? guard([&] { return decode_summary<SampleSummary>(row.blob(0)); }) : SampleSummary();
}

void Session::for_each_summary(Bucket bucket, Measure measure,
                               const std::function<void(NameId, const DurationSummary&)>& visit) {
  check_cancelled();
  const std::int64_t first = summary_key(bucket, {measure, 0});
  for (Query row = database_->query("SELECT key - ?1, data FROM summaries WHERE key >= ?1 AND key < ?1 + ?2",
                                    first, Series::id_limit);
       row.next();) {
    visit(row.id<NameId>(0), guard([&] { return decode_summary<DurationSummary>(row.blob(1)); }));
  }
}

}  // namespace cs::store
