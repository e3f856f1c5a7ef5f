#include "store/thinning.hpp"

#include "store/edits.hpp"

#include <algorithm>

namespace cs::store {
namespace {

constexpr std::int64_t bytes_of_a_sample = 28;
constexpr std::int64_t bytes_around_a_summary = 16;

bool has_detail(Database& database, TimeRange range) {
  return database.integer("SELECT count(*) FROM thinned WHERE from_ns < ? AND to_ns > ?", range.to,
                          range.from) == 0 ||
         database.integer("SELECT count(*) FROM kept WHERE from_ns <= ? AND to_ns >= ?", range.from,
                          range.to) > 0;
}

std::int64_t bytes_of_detail(Database& database, TimeRange range) {
  return database.integer(
      "SELECT (SELECT total(length(data) + 80) FROM chunks WHERE from_ns >= ?1 AND from_ns < ?3 AND to_ns > "
      "?2)"
      " + (SELECT total(length(data) + 80) FROM schedules WHERE from_ns >= ?1 AND from_ns < ?3 AND to_ns > "
      "?2)"
      " + (SELECT total(length(text) + 30) FROM event_rows WHERE time_ns >= ?2 AND time_ns < ?3)",
      Bucket::at(range.from).range().from, range.from, range.to);
}

// The worst call of each scope comes first, then the second worst of each, and so on.
std::vector<TimeRange> choose_kept(Database& database, Nanos horizon_ns, std::int64_t room_bytes) {
  constexpr Nanos margin_ns = millisecond;
  std::vector<TimeRange> wanted;
  for (Query row = database.query("SELECT start_ns, duration_ns FROM (SELECT *, row_number() OVER (PARTITION "
                                  "BY name ORDER BY duration_ns DESC)"
                                  " AS place FROM outliers) WHERE place <= 20 AND start_ns - ? < ? ORDER BY "
                                  "place, duration_ns DESC LIMIT 400",
                                  margin_ns, horizon_ns);
       row.next();) {
    wanted.push_back(
        {std::max<Nanos>(row.integer(0) - margin_ns, 0), row.integer(0) + row.integer(1) + margin_ns});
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
  const auto [from, to] = range;
  add_loss(
      database,
      thinned_calls(database.integer(
          "SELECT total(calls) FROM chunks WHERE from_ns >= ?1 AND from_ns < ?2 AND to_ns <= ?2", from, to)));
  database.run("DELETE FROM chunks WHERE from_ns >= ?1 AND from_ns < ?2 AND to_ns <= ?2", from, to);
  database.run("DELETE FROM schedules WHERE from_ns >= ?1 AND from_ns < ?2 AND to_ns <= ?2", from, to);
  add_loss(database, thinned_events(database.run("DELETE FROM event_rows WHERE time_ns >= ? AND time_ns < ?",
                                                 from, to)));
}

std::int64_t drop_samples(Database& database, Nanos horizon_ns, bool plotted_values) {
  const std::int64_t count = database.run(
      "DELETE FROM sample_rows WHERE counter IN (SELECT id FROM counters WHERE (origin = 'value') = ?)"
      " AND time_ns < ?",
      plotted_values, horizon_ns);
  add_loss(database, thinned_samples(count));
  return count;
}

// The folds of one bucket get the same ends, so that a range that takes in one need not widen for another.
void join_folds(Database& database, int level, Nanos horizon_ns) {
  const std::int64_t last = database.integer("SELECT max(rowid) FROM folds");
  database.run(
      "INSERT INTO folds SELECT name, min(min(from_ns)) OVER bucket, max(max(to_ns)) OVER bucket, sum(count),"
      " sum(total_ns), sum(self_ns), min(min_ns), max(max_ns) FROM folds WHERE to_ns > ?3 AND to_ns <= ?1"
      " GROUP BY name, (to_ns - 1) >> ?2 WINDOW bucket AS (PARTITION BY (max(to_ns) - 1) >> ?2)",
      horizon_ns, shift_of(level), horizon_of(database, level));
  database.run("DELETE FROM folds WHERE to_ns > ? AND to_ns <= ? AND rowid <= ?", horizon_of(database, level),
               horizon_ns, last);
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
  drop_samples(database, horizon_ns, true);
  join_folds(database, 0, horizon_ns);
  add_thinned(database, {0, {0, horizon_ns}});
}

std::int64_t coarsen(Database& database, Nanos now_ns, Nanos span_ns) {
  std::int64_t freed = 0;
  for (int level = 1; level < level_count && span_ns < now_ns; ++level, span_ns *= fan_out) {
    const Bucket first_whole = Bucket::at(now_ns - span_ns, level);
    const Nanos horizon_ns = first_whole.range().from;
    if (horizon_ns == 0) break;
    const std::int64_t first_key = summary_key({level - 1, 0}, {});
    const std::int64_t end_key = summary_key(first_whole.child(0), {});
    freed += database.integer("SELECT total(length(data) + ?) FROM summaries WHERE key >= ? AND key < ?",
                              bytes_around_a_summary, first_key, end_key);
    database.run("DELETE FROM summaries WHERE key >= ? AND key < ?", first_key, end_key);
    if (level == first_polled_level) freed += bytes_of_a_sample * drop_samples(database, horizon_ns, false);
    join_folds(database, level, horizon_ns);
    add_thinned(database, {level, {0, horizon_ns}});
  }
  return freed;
}

std::int64_t summary_bytes(const Batch& batch) {
  std::int64_t bytes = 0;
  for (const SummaryRow& row : batch.summaries) bytes += bytes_around_a_summary + std::ssize(row.data);
  for (const Sample& sample : batch.samples) bytes += sample.interval_ns > 0 ? bytes_of_a_sample : 0;
  return bytes;
}

Loss thinned_calls(std::int64_t count) {
  return {
      "thinned-calls", count,
      "calls that --max-size left no room for; they are still in the statistics, but not in lists or lanes"};
}

Loss thinned_events(std::int64_t count) {
  return {"thinned-events", count,
          "events that --max-size left no room for; they are still in the statistics, but not in the log"};
}

Loss thinned_samples(std::int64_t count) {
  return {"thinned-samples", count,
          "samples that --max-size left no room for; they are still in the totals and on the timeline"};
}

}  // namespace cs::store
