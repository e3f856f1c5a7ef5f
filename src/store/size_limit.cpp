#include "store/size_limit.hpp"

#include "store/stream.hpp"
#include "store/thinning.hpp"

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
std::int64_t bytes_in_file(const Batch& batch) { return batch.weight().bytes * 3 / 2; }

// Each table and each index takes its new rows on a page of its own.
std::int64_t bytes_in_wal(const Batch& batch) {
  const std::int64_t pages_of_tables = 6 + 2 * std::ssize(all_streams());
  return bytes_in_file(batch) + page_bytes * (pages_of_tables + batch.weight().scattered_pages);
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

// Returns the time of the earliest detail that was dropped.
Nanos lighten_streams(Batch& batch, const Thinned& wanted) {
  Dropped dropped;
  for (const Stream* stream : all_streams()) stream->lighten(batch, wanted, dropped);
  for (Loss& loss : dropped.losses) batch.add(std::move(loss));
  return dropped.since_ns;
}

}  // namespace

void SizeLimit::lighten(Batch& batch) const {
  const std::int64_t most_bytes = std::min<std::int64_t>(percent(light_batch_percent), 8 << 20);
  const Nanos since_ns = std::min(written_until_ns_, lighten_streams(batch, {0, {}}));
  batch.thinned.push_back({0, {Bucket::at(since_ns).range().from, Bucket::at(batch.end_ns).range().to}});
  for (int level = 1; level < level_count && batch.weight().bytes > most_bytes; ++level) {
    // Only buckets that lie wholly in this batch can stand in for their children.
    const TimeRange whole{Bucket::at(written_until_ns_ + width_of(level) - 1, level).range().from,
                          Bucket::at(batch.sealed_ns, level).range().from};
    if (whole.empty()) break;
    lighten_streams(batch, batch.thinned.emplace_back(Thinned{level, whole}));
  }
  join_by(
      batch.thinned, [](const Thinned& thinned) { return thinned.level; },
      [](Thinned& all, const Thinned& more) {
        all.during = {std::min(all.during.from, more.during.from), std::max(all.during.to, more.during.to)};
      });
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
  const auto move_on = [now_ns](Nanos time_ns) {
    return std::min(time_ns + std::max((now_ns - time_ns) / 16, width_of(0) / 2), now_ns);
  };
  Nanos detail_from_ns = std::min(horizon_of(database, 0), now_ns);
  std::int64_t kept_bytes = percent(kept_percent);
  Transaction transaction(database, Transaction::Kind::write);
  while (used_bytes(database) > most_bytes) {
    const bool has_detail = detail_from_ns < now_ns;
    // The newest samples count as summaries, but cannot be dropped yet. Coarsening stops short of the
    // present, or it would give up all the history in trying to make room for them.
    const bool over_their_share =
        summary_bytes_ > percent(summaries_percent) && now_ns - fine_from_ns_ > 2 * width_of(1);
    const bool coarsens = has_detail ? over_their_share : fine_from_ns_ < now_ns;
    if (coarsens) {
      fine_from_ns_ = move_on(fine_from_ns_);
    } else if (has_detail) {
      detail_from_ns = move_on(detail_from_ns);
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

std::optional<Batch> SizeLimit::admit(Database& database, Batch batch) {
  constexpr std::int64_t most_held_bytes = 16 << 20;
  Batch all = held_ ? std::move(*held_) : Batch();
  all.append(std::move(batch));
  if (bytes_in_file(all) > percent(heaviest_batch_percent)) lighten(all);
  if (make_room(database, all)) {
    held_.reset();
    written_until_ns_ = all.sealed_ns;
    summary_bytes_ += all.weight().summary_bytes;
    return all;
  }
  if (all.weight().bytes > most_held_bytes) lighten(all);
  held_ = std::move(all);
  return std::nullopt;
}

std::optional<Batch> SizeLimit::take_held() {
  if (held_ && bytes_in_file(*held_) > percent(light_batch_percent)) lighten(*held_);
  return std::exchange(held_, std::nullopt);
}

}  // namespace cs::store
