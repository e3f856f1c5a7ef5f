#include "store/thinning.hpp"

#include "store/edits.hpp"
#include "store/stream.hpp"

#include <algorithm>

namespace cs::store {
namespace {

bool has_detail(Database& database, TimeRange range) {
  return database.integer("SELECT count(*) FROM thinned WHERE from_ns < ? AND to_ns > ?", range.to,
                          range.from) == 0 ||
         database.integer("SELECT count(*) FROM kept WHERE from_ns <= ? AND to_ns >= ?", range.from,
                          range.to) > 0;
}

std::int64_t bytes_of_detail(Database& database, TimeRange range) {
  std::int64_t bytes = 0;
  for (const Stream* stream : all_streams()) bytes += stream->detail_bytes(database, range);
  return bytes;
}

// The worst call of each scope comes first, then the second worst of each, and so on. Then the pools' worst
// turns follow in the same way.
std::vector<TimeRange> choose_kept(Database& database, Nanos horizon_ns, std::int64_t room_bytes) {
  constexpr Nanos margin_ns = millisecond;
  std::vector<TimeRange> wanted;
  for (const char* sql :
       {"SELECT start_ns, duration_ns FROM (SELECT *, row_number() OVER (PARTITION BY name ORDER BY"
        " duration_ns DESC) AS place FROM outliers) WHERE place <= 20 AND start_ns - ? < ?"
        " ORDER BY place, duration_ns DESC LIMIT 400",
        "SELECT start_ns, duration_ns FROM (SELECT *, row_number() OVER (PARTITION BY name ORDER BY"
        " duration_ns DESC) AS place FROM worst_turns) WHERE start_ns - ? < ?"
        " ORDER BY place, duration_ns DESC LIMIT 100"}) {
    for (Query row = database.query(sql, margin_ns, horizon_ns); row.next();) {
      wanted.push_back(
          {std::max<Nanos>(row.integer(0) - margin_ns, 0), row.integer(0) + row.integer(1) + margin_ns});
    }
  }
  std::vector<TimeRange> chosen;
  for (const TimeRange range : wanted) {
    const auto holds_it = [&](TimeRange other) { return other.within(range) == range; };
    if (std::any_of(chosen.begin(), chosen.end(), holds_it) || !has_detail(database, range)) continue;
    const std::int64_t bytes = bytes_of_detail(database, range);
    if (bytes > room_bytes) continue;
    room_bytes -= bytes;
    chosen.push_back(range);
  }
  std::sort(chosen.begin(), chosen.end(), [](TimeRange a, TimeRange b) { return a.from < b.from; });
  std::vector<TimeRange> joined;
  for (const TimeRange range : chosen) {
    if (joined.empty() || joined.back().to < range.from) joined.push_back(range);
    joined.back().to = std::max(joined.back().to, range.to);
  }
  return joined;
}

void drop_detail_in(Database& database, TimeRange range) {
  for (const Stream* stream : all_streams()) stream->drop_detail(database, range);
}

std::int64_t coarsen_before(Database& database, int level, Nanos horizon_ns) {
  std::int64_t freed = 0;
  for (const Stream* stream : all_streams()) freed += stream->coarsen(database, level, horizon_ns);
  add_thinned(database, {level, {0, horizon_ns}});
  return freed;
}

}  // namespace

Nanos horizon_of(Database& database, int level) {
  return database.integer("SELECT to_ns FROM thinned WHERE level = ? AND from_ns = 0", level);
}

void drop_detail_before(Database& database, Nanos horizon_ns, std::int64_t kept_bytes) {
  horizon_ns = Bucket::at(horizon_ns).range().from;
  if (horizon_ns == 0) return;
  const std::vector<TimeRange> kept = choose_kept(database, horizon_ns, kept_bytes);
  database.run("DELETE FROM kept");
  Nanos from_ns = 0;
  for (const TimeRange range : kept) {
    drop_detail_in(database, {from_ns, range.from});
    database.run("INSERT INTO kept VALUES (?, ?)", range.from, range.to);
    from_ns = range.to;
  }
  drop_detail_in(database, {from_ns, horizon_ns});
  coarsen_before(database, 0, horizon_ns);
}

std::int64_t coarsen(Database& database, Nanos now_ns, Nanos span_ns) {
  std::int64_t freed = 0;
  for (int level = 1; level < level_count && span_ns < now_ns; ++level, span_ns *= fan_out) {
    const Nanos horizon_ns = Bucket::at(now_ns - span_ns, level).range().from;
    if (horizon_ns == 0) break;
    freed += coarsen_before(database, level, horizon_ns);
  }
  return freed;
}

}  // namespace cs::store
