#include "store/size_limit.hpp"

#include "store/batch_writing.hpp"
#include "store/stream.hpp"

#include <algorithm>

namespace cs::store {
namespace {

// Shares of the limit.
constexpr std::int64_t heaviest_batch_percent = 33;
constexpr std::int64_t heaviest_held_percent = 10;

// Returns the time of the earliest detail that was dropped.
Nanos lighten_streams(Batch& batch, const Thinned& wanted) {
  Dropped dropped;
  for (const Stream* stream : all_streams()) stream->lighten(batch, wanted, dropped);
  for (Loss& loss : dropped.losses) batch.add(std::move(loss));
  return dropped.since_ns;
}

}  // namespace

void SizeLimit::lighten(Batch& batch) const {
  const std::int64_t most_bytes = std::min<std::int64_t>(room_.percent(Room::light_batch_percent), 8 << 20);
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

bool SizeLimit::is_light(const Batch& batch) const {
  return batch.weight().bytes <= room_.percent(Room::light_batch_percent);
}

Outcome SizeLimit::add(const std::function<void(const Commit&)>& write_rows, Room::Reserve reserve) {
  while (true) {
    const std::int64_t most_bytes = std::max(database_.size_bytes(), room_.for_the_file());
    std::int64_t excess_bytes = 0;
    const Outcome written = room_.commit(
        [&] {
          write_rows({database_, ++commits_});
          excess_bytes = database_.size_bytes() - most_bytes;
          return excess_bytes > 0 ? Outcome::file_is_full : Outcome::done;
        },
        reserve);
    if (written != Outcome::file_is_full) return written;
    const Outcome thinned = thinner_.free_bytes(excess_bytes, written_until_ns_, price_);
    if (thinned != Outcome::done) return thinned;
  }
}

Outcome SizeLimit::write_whole(const Batch& batch, Room::Reserve reserve) {
  const Outcome outcome = add([&](const Commit& commit) { write_batch(batch, commit); }, reserve);
  if (outcome != Outcome::done) return outcome;
  written_until_ns_ = batch.sealed_ns;
  thinner_.note_summaries(batch.weight().summary_bytes);
  return outcome;
}

template <typename Row>
std::optional<Outcome> SizeLimit::write_ahead(Batch& batch) {
  std::vector<Row>& rows = batch.rows<Row>();
  if (rows.empty()) return std::nullopt;
  if (batch.weight().bytes < room_.for_the_wal()) {
    const Outcome outcome = write_whole(batch, Room::Reserve::keep);
    if (outcome != Outcome::too_large) return outcome;
  }
  for (std::ptrdiff_t count = std::ssize(rows); !rows.empty(); count = std::min(count, std::ssize(rows))) {
    Batch part;
    part.rows<Row>().assign(rows.begin(), rows.begin() + count);
    const Weight weight = part.weight();
    const Outcome outcome = count > 1 && weight.bytes > room_.for_the_wal()
                                ? Outcome::too_large
                                : add([&](const Commit& commit) { stream_of<Row>().write(part, commit); },
                                      count > 1 ? Room::Reserve::keep : Room::Reserve::use);
    if (outcome == Outcome::done) {
      rows.erase(rows.begin(), rows.begin() + count);
      thinner_.note_summaries(weight.summary_bytes);
    } else if (outcome == Outcome::too_large && count > 1) {
      count /= 2;
    } else {
      return outcome;
    }
  }
  return std::nullopt;
}

template <typename... Rows>
std::optional<Outcome> SizeLimit::write_each_ahead(Batch& batch) {
  std::optional<Outcome> outcome;
  static_cast<void>(((outcome = write_ahead<Rows>(batch)).has_value() || ...));
  return outcome;
}

Outcome SizeLimit::write_in_parts(Batch& batch, Thinner::Price price) {
  price_ = price;
  // Each of these rows stands by itself, and refers only to those before it. Readers go no further than the
  // session's progress, which comes last.
  if (const std::optional<Outcome> outcome =
          write_each_ahead<Thread, Name, Counter, TagRow, ChunkRow, ScheduleRow, Event, Sample,
                           StackSampleRow, WaitRow, TurnRow, CourseRow, SummaryRow, SubtotalRow>(batch))
    return *outcome;
  Outcome outcome = write_whole(batch, Room::Reserve::keep);
  if (outcome == Outcome::too_large) outcome = write_whole(batch, Room::Reserve::use);
  if (outcome == Outcome::done) room_.expect_more_like_the_latest();
  return outcome;
}

void SizeLimit::write_held() {
  Batch& batch = held_.value();
  Outcome outcome = write_in_parts(batch, is_light(batch) ? Thinner::Price::history : Thinner::Price::detail);
  if (outcome == Outcome::too_large || outcome == Outcome::file_is_full) {
    lighten(batch);
    outcome = write_in_parts(batch, Thinner::Price::history);
  }
  if (outcome == Outcome::done) return held_.reset();
  if (outcome != Outcome::must_wait)
    throw Error("--max-size is too small for the names, threads and totals of this program");
  if (batch.weight().bytes > std::min<std::int64_t>(room_.percent(heaviest_held_percent), 16 << 20))
    lighten(batch);
}

void SizeLimit::write(Batch batch) {
  Batch& all = held_ ? *held_ : held_.emplace();
  all.append(std::move(batch));
  if (all.weight().bytes > room_.percent(heaviest_batch_percent)) lighten(all);
  write_held();
}

void SizeLimit::finish() {
  if (held_ && database_.empty_wal(second)) write_held();
  if (!held_) return;
  Batch& last = *held_;
  if (!is_light(last)) lighten(last);
  const auto write_last = [&] {
    write_batch(last, {database_, ++commits_});
    return Outcome::done;
  };
  if (room_.commit(write_last, Room::Reserve::use) != Outcome::done) {
    throw Error("another program is still reading '{}', and --max-size leaves no room for the end of it",
                database_.name());
  }
  held_.reset();
}

}  // namespace cs::store
