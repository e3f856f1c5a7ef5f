#include "store/size_limit.hpp"

#include "store/thinning.hpp"

#include <map>
#include <set>

namespace cs::store {
namespace {

constexpr std::int64_t page_bytes = 4096;

// Shares of the limit. What they leave of each half is for the last batch, which cannot wait.
constexpr std::int64_t full_file_percent = 45;
constexpr std::int64_t thinned_file_percent = 40;
constexpr std::int64_t full_wal_percent = 35;
constexpr std::int64_t summaries_percent = 15;
constexpr std::int64_t heaviest_batch_percent = 15;
constexpr std::int64_t kept_percent = 10;
constexpr std::int64_t light_batch_percent = 3;

// With its indexes and half-filled pages.
std::int64_t bytes_in_file(const Batch& batch) {
  return static_cast<std::int64_t>(batch.weight_bytes()) * 3 / 2;
}

// Each table takes its new rows on a page of its own, and so does each counter, scope and thread.
std::int64_t bytes_in_wal(const Batch& batch) {
  constexpr std::int64_t pages_of_tables = 40;
  std::set<CounterId> counters;
  for (const Sample& sample : batch.samples) counters.insert(sample.counter);
  return bytes_in_file(batch) + page_bytes * (pages_of_tables + 2 * std::ssize(counters) +
                                              std::ssize(batch.totals) + std::ssize(batch.schedules));
}

std::int64_t used_bytes(Database& database) {
  return database.size_bytes() -
         database.integer("PRAGMA freelist_count") * database.integer("PRAGMA page_size");
}

std::int64_t wal_bytes(const Database& database) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(database.path().string() + "-wal", error);
  return error ? 0 : static_cast<std::int64_t>(size);
}

template <auto... lists>
void append_lists(Batch& to, const Batch& from) {
  ((to.*lists).insert((to.*lists).end(), (from.*lists).begin(), (from.*lists).end()), ...);
}

void append(Batch& to, const Batch& from) {
  append_lists<&Batch::info, &Batch::formulas, &Batch::budgets, &Batch::bookmarks, &Batch::names,
               &Batch::threads, &Batch::counters, &Batch::chunks, &Batch::schedules, &Batch::gaps,
               &Batch::thinned, &Batch::summaries, &Batch::totals, &Batch::folds, &Batch::unfinished,
               &Batch::events, &Batch::samples, &Batch::losses>(to, from);
  to.events_left_out += from.events_left_out;
  to.end_ns = from.end_ns;
  to.sealed_ns = from.sealed_ns;
  to.running = from.running;
}

// Leaves one item for each key.
template <typename Item, typename Key, typename Join>
void join_by(std::vector<Item>& items, Key key, Join join) {
  std::map<decltype(key(items.front())), std::size_t> place_of;
  std::vector<Item> joined;
  for (Item& item : items) {
    const auto [place, added] = place_of.try_emplace(key(item), joined.size());
    added ? joined.push_back(std::move(item)) : join(joined[place->second], item);
  }
  items = std::move(joined);
}

void join_totals(Batch& batch) {
  join_by(
      batch.totals, [](const ScopeTotals& totals) { return totals.name; },
      [](ScopeTotals& sum, const ScopeTotals& more) {
        add_totals(sum, more);
        sum.folded += more.folded;
        sum.recursive_ns += more.recursive_ns;
        sum.outliers.insert(sum.outliers.end(), more.outliers.begin(), more.outliers.end());
        std::sort(sum.outliers.begin(), sum.outliers.end(), slower);
        sum.outliers.resize(std::min(sum.outliers.size(), DurationSummary::max_outliers));
      });
  join_by(
      batch.folds, [](const Fold& fold) { return fold.name; },
      [](Fold& sum, const Fold& more) {
        add_totals(sum, more);
        sum.during.to = more.during.to;
      });
  join_by(
      batch.losses, [](const Loss& loss) { return loss.kind; },
      [](Loss& sum, const Loss& more) { sum.count += more.count; });
  join_by(
      batch.gaps,
      [](const Gap& gap) {
        return std::pair{gap.kind, gap.during.from};
      },
      [](Gap& gap, const Gap& later) { gap = later; });
  join_by(
      batch.thinned, [](const Thinned& thinned) { return thinned.level; },
      [](Thinned& all, const Thinned& more) {
        all.during = {std::min(all.during.from, more.during.from), std::max(all.during.to, more.during.to)};
      });
}

void drop_detail(Batch& batch, Nanos since_ns) {
  std::int64_t calls = 0;
  for (const ChunkRow& chunk : std::exchange(batch.chunks, {})) {
    calls += chunk.calls;
    since_ns = std::min(since_ns, chunk.during.from);
  }
  for (const ScheduleRow& row : std::exchange(batch.schedules, {}))
    since_ns = std::min(since_ns, row.during.from);
  // Elapsed times run from the first event.
  const auto events = std::erase_if(batch.events, [&](const Event& event) {
    since_ns = std::min(since_ns, event.time_ns);
    return !event.first;
  });
  batch.events_left_out += static_cast<std::int64_t>(events);
  const auto values = std::erase_if(batch.samples, [&](const Sample& sample) {
    if (sample.interval_ns == 0) since_ns = std::min(since_ns, sample.time_ns);
    return sample.interval_ns == 0;
  });
  batch.losses.insert(batch.losses.end(),
                      {thinned_calls(calls), thinned_events(static_cast<std::int64_t>(events)),
                       thinned_samples(static_cast<std::int64_t>(values))});
  batch.thinned.push_back({0, {Bucket::at(since_ns).range().from, Bucket::at(batch.end_ns).range().to}});
}

// Only buckets that are whole stand in for their children.
void drop_summaries_below(int level, Batch& batch, Nanos since_ns) {
  const TimeRange whole{Bucket::at(since_ns + width_of(level) - 1, level).range().from,
                        Bucket::at(batch.sealed_ns, level).range().from};
  if (whole.empty()) return;
  std::erase_if(batch.summaries, [&](const SummaryRow& row) {
    return row.bucket.level < level && whole.contains(row.bucket.range().from);
  });
  const auto samples = std::erase_if(batch.samples, [&](const Sample& sample) {
    return level >= first_polled_level && whole.contains(sample.time_ns);
  });
  batch.losses.push_back(thinned_samples(static_cast<std::int64_t>(samples)));
  batch.thinned.push_back({level, whole});
}

}  // namespace

void SizeLimit::lighten(Batch& batch) const {
  const auto most_bytes =
      static_cast<std::size_t>(std::min<std::int64_t>(percent(light_batch_percent), 8 << 20));
  drop_detail(batch, written_until_ns_);
  join_totals(batch);
  for (int level = 1; level < level_count && batch.weight_bytes() > most_bytes; ++level)
    drop_summaries_below(level, batch, written_until_ns_);
  join_totals(batch);
}

bool SizeLimit::empty_wal(Database& database) const {
  // Our own readers let go within moments. One that has already outlasted that is not waited for again.
  database.wait_for_locks(held_ ? 20 * millisecond : 300 * millisecond);
  database.run("PRAGMA wal_checkpoint(TRUNCATE)");
  database.wait_for_locks(5 * second);
  return wal_bytes(database) == 0;
}

// Summaries have a share of their own, so that a burst of calls does not cost a day's history.
void SizeLimit::thin(Database& database, std::int64_t most_bytes) {
  const Nanos now_ns = written_until_ns_;
  const auto step_on = [now_ns](Nanos time_ns) {
    return std::min(time_ns + std::max((now_ns - time_ns) / 16, width_of(0) / 2), now_ns);
  };
  Nanos detail_from_ns = std::min(horizon_of(database, 0), now_ns);
  std::int64_t kept_bytes = percent(kept_percent);
  Transaction transaction(database, Transaction::Kind::write);
  while (used_bytes(database) > most_bytes) {
    const bool has_detail = detail_from_ns < now_ns;
    // The newest samples cannot go yet, so history is not given up to the last bucket on their account.
    const bool over_their_share =
        summary_bytes_ > percent(summaries_percent) && now_ns - fine_from_ns_ > 2 * width_of(1);
    const bool coarsens = has_detail ? over_their_share : fine_from_ns_ < now_ns;
    if (coarsens) {
      fine_from_ns_ = step_on(fine_from_ns_);
    } else if (has_detail) {
      detail_from_ns = step_on(detail_from_ns);
    } else if (kept_bytes > 0) {
      kept_bytes = kept_bytes > page_bytes ? kept_bytes / 2 : 0;
    } else {
      break;
    }
    detail_from_ns = std::max(detail_from_ns, fine_from_ns_);
    if (!coarsens || detail_from_ns == fine_from_ns_)
      drop_detail_before(database, detail_from_ns, kept_bytes);
    if (coarsens) summary_bytes_ -= coarsen(database, now_ns, now_ns - fine_from_ns_);
  }
  transaction.commit();
}

bool SizeLimit::make_room(Database& database, const Batch& batch) {
  const std::int64_t added = bytes_in_file(batch);
  if (used_bytes(database) + added > percent(full_file_percent)) {
    if (!empty_wal(database)) return false;
    thin(database, percent(thinned_file_percent) - added);
    if (used_bytes(database) + added > percent(full_file_percent))
      throw Error("--max-size is too small for the names, threads and totals of this program");
  }
  return wal_bytes(database) + bytes_in_wal(batch) <= percent(full_wal_percent) || empty_wal(database);
}

std::optional<Batch> SizeLimit::admit(Database& database, const Batch& batch) {
  constexpr std::size_t most_held_bytes = 16U << 20U;
  Batch all = held_ ? std::move(*held_) : Batch();
  append(all, batch);
  if (bytes_in_file(all) > percent(heaviest_batch_percent)) lighten(all);
  if (make_room(database, all)) {
    held_.reset();
    written_until_ns_ = all.sealed_ns;
    summary_bytes_ += summary_bytes(all);
    return all;
  }
  if (all.weight_bytes() > most_held_bytes) lighten(all);
  held_ = std::move(all);
  return std::nullopt;
}

std::optional<Batch> SizeLimit::take_held() {
  if (held_ && bytes_in_file(*held_) > percent(light_batch_percent)) lighten(*held_);
  return std::exchange(held_, std::nullopt);
}

}  // namespace cs::store
