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

Erasure erasure_of_detail(Database& database, TimeRange range) {
  return {range, [&database, range](Nanos until_ns) {
            for (const Stream* stream : all_streams()) stream->drop_detail(database, {range.from, until_ns});
            return std::int64_t{0};
          }};
}

bool joins_rows(const Stream& stream) { return stream.growing_table().value_or(GrowingTable()).is_joined; }

// Rows that are joined must change together with the mark, since they decide how far a range widens.
Erasure begin_coarsening_before(Database& database, int level, Nanos horizon_ns) {
  for (const Stream* stream : all_streams()) {
    if (joins_rows(*stream)) stream->coarsen(database, level, horizon_ns);
  }
  add_thinned(database, {level, {0, horizon_ns}});
  return {{0, horizon_ns}, [&database, level](Nanos until_ns) {
            std::int64_t freed = 0;
            for (const Stream* stream : all_streams()) {
              if (!joins_rows(*stream)) freed += stream->coarsen(database, level, until_ns);
            }
            return freed;
          }};
}

}  // namespace

Nanos horizon_of(Database& database, int level) {
  return database.integer("SELECT to_ns FROM thinned WHERE level = ? AND from_ns = 0", level);
}

std::vector<Erasure> begin_dropping_detail(Database& database, Nanos horizon_ns, std::int64_t kept_bytes) {
  horizon_ns = Bucket::at(horizon_ns).range().from;
  if (horizon_ns == 0) return {};
  const std::vector<TimeRange> kept = choose_kept(database, horizon_ns, kept_bytes);
  database.run("DELETE FROM kept");
  std::vector<Erasure> erasures;
  Nanos from_ns = 0;
  for (const TimeRange range : kept) {
    erasures.push_back(erasure_of_detail(database, {from_ns, range.from}));
    database.run("INSERT INTO kept VALUES (?, ?)", range.from, range.to);
    from_ns = range.to;
  }
  erasures.push_back(erasure_of_detail(database, {from_ns, horizon_ns}));
  erasures.push_back(begin_coarsening_before(database, 0, horizon_ns));
  return erasures;
}

std::vector<Erasure> begin_coarsening(Database& database, Nanos now_ns, Nanos span_ns) {
  std::vector<Erasure> erasures;
  for (int level = 1; level < level_count && span_ns < now_ns; ++level, span_ns *= fan_out) {
    const Nanos horizon_ns = Bucket::at(now_ns - span_ns, level).range().from;
    if (horizon_ns == 0) break;
    erasures.push_back(begin_coarsening_before(database, level, horizon_ns));
  }
  return erasures;
}

std::int64_t erase_all(const std::vector<Erasure>& erasures) {
  std::int64_t freed = 0;
  for (const Erasure& erasure : erasures) freed += erasure.erase(erasure.range.to);
  return freed;
}

void drop_detail_before(Database& database, Nanos horizon_ns, std::int64_t kept_bytes) {
  erase_all(begin_dropping_detail(database, horizon_ns, kept_bytes));
}

std::int64_t coarsen(Database& database, Nanos now_ns, Nanos span_ns) {
  return erase_all(begin_coarsening(database, now_ns, span_ns));
}

}  // namespace cs::store
