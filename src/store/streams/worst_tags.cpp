// A second copy of the tags of each scope's worst calls. The summaries go on listing those calls after
// --max-size has dropped their chunks, and this keeps their tags with them.
#include "store/cut.hpp"
#include "store/streams/tags.hpp"

namespace cs::store {
namespace {

class WorstTagStream final : public StreamOf<WorstTagRow> {
  [[nodiscard]] const char* name() const override { return "worst-tags"; }
  [[nodiscard]] const char* schema() const override {
    return R"sql(
CREATE TABLE worst_tags (
  scope INTEGER, duration_ns INTEGER, end_ns INTEGER, thread INTEGER, data BLOB NOT NULL,
  PRIMARY KEY (scope, duration_ns, end_ns, thread)) WITHOUT ROWID;
)sql";
  }

  [[nodiscard]] Weight weigh_rows(std::span<const WorstTagRow> rows) const override {
    return weigh_with(rows, &WorstTagRow::data);
  }

  void write_rows(std::span<const WorstTagRow> rows, const Commit& commit) const override {
    for (const WorstTagRow& row : rows) {
      commit.database.run("INSERT OR IGNORE INTO worst_tags VALUES (?, ?, ?, ?, ?)", row.scope,
                          row.call.duration_ns, row.call.end_ns, row.call.thread, row.data);
      commit.database.run(
          "DELETE FROM worst_tags WHERE scope = ?1 AND (duration_ns, end_ns, thread) IN"
          " (SELECT duration_ns, end_ns, thread FROM worst_tags WHERE scope = ?1"
          " ORDER BY duration_ns DESC, end_ns LIMIT -1 OFFSET ?2)",
          row.scope, WorstTagRow::of_a_scope);
    }
  }

  // Here and in the file, each scope's worst call comes first, then each scope's second worst, and so on.
  static constexpr std::int64_t most_bytes = 64 << 10;
  static constexpr std::int64_t bytes_around_a_row = 30;

  void lighten_rows(std::vector<WorstTagRow>& rows, const Thinned& /*wanted*/,
                    Dropped& /*dropped*/) const override {
    std::ranges::sort(rows, slower, &WorstTagRow::call);
    std::map<NameId, std::size_t> seen;
    std::multimap<std::size_t, WorstTagRow> by_place;
    for (WorstTagRow& row : std::exchange(rows, {})) {
      const std::size_t place = seen[row.scope]++;
      by_place.emplace(place, std::move(row));
    }
    for (std::int64_t bytes = 0; auto& [place, row] : by_place) {
      bytes += bytes_around_a_row + std::ssize(row.data);
      if (place < WorstTagRow::of_a_scope && bytes <= most_bytes) rows.push_back(std::move(row));
    }
  }

  std::int64_t coarsen(Database& database, int level, Nanos /*horizon_ns*/) const override {
    if (level > 0) return 0;
    database.run(
        "DELETE FROM worst_tags WHERE (scope, duration_ns, end_ns, thread) IN"
        " (SELECT scope, duration_ns, end_ns, thread FROM"
        " (SELECT *, sum(length(data) + ?) OVER (ORDER BY place, scope) AS bytes FROM"
        " (SELECT *, row_number() OVER (PARTITION BY scope ORDER BY duration_ns DESC) AS place FROM "
        "worst_tags))"
        " WHERE bytes > ?)",
        bytes_around_a_row, most_bytes);
    return 0;
  }

  // The builder works them out again from the tags that are copied.
  Cutter cutter(Cut& /*cut*/) const override { return {}; }
};

}  // namespace

const Stream& stream_for(RowType<WorstTagRow> /*type*/) {
  static const WorstTagStream stream;
  return stream;
}

Tags tags_of_worst_call(Session& session, NameId scope, const Outlier& call) {
  if (!session.has_stream(stream_of<WorstTagRow>().name())) return {};
  return session.read([&](Database& database) {
    Query row = database.query(
        "SELECT data FROM worst_tags WHERE scope = ? AND duration_ns = ? AND end_ns = ? AND thread = ?",
        scope, call.duration_ns, call.end_ns, call.thread);
    return row.next() ? decode_chunk_tags(row.blob(0)).of(0) : Tags();
  });
}

void for_each_worst_tagged(Session& session,
                           const std::function<void(NameId, const Outlier&, const Tags&)>& visit) {
  if (!session.has_stream(stream_of<WorstTagRow>().name())) return;
  session.read([&](Database& database) {
    for (Query row = database.query("SELECT scope, duration_ns, end_ns, thread, data FROM worst_tags");
         row.next();) {
      visit(row.id<NameId>(0), {row.integer(1), row.integer(2), row.id<ThreadId>(3)},
            decode_chunk_tags(row.blob(4)).of(0));
    }
  });
}

}  // namespace cs::store
