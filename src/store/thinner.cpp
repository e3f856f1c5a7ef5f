#include "store/thinner.hpp"

#include "store/buckets.hpp"

#include <algorithm>
#include <limits>

namespace cs::store {
namespace {

// Shares of the limit.
constexpr std::int64_t summaries_percent = 15;
constexpr std::int64_t kept_percent = 10;
constexpr std::int64_t step_percent = 2;

// A step's pages are all in memory at once.
constexpr std::int64_t largest_step_bytes = 8 << 20;

std::int64_t used_bytes(Database& database) {
  return database.size_bytes() - database.integer("PRAGMA freelist_count") * Room::page_bytes;
}

}  // namespace

Outcome Thinner::free_bytes(std::int64_t bytes, Nanos now_ns, Price price) {
  extent_.kept_bytes = room_.percent(kept_percent);
  Outcome outcome = Outcome::done;
  for (const std::int64_t most_bytes = used_bytes(database_) - bytes;
       outcome == Outcome::done && used_bytes(database_) > most_bytes;) {
    const bool has_detail = extent_.detail_from_ns < now_ns;
    // The newest samples count as summaries, but cannot be dropped yet. Coarsening stops short of the
    // present, or it would give up all the history in trying to make room for them.
    const bool over_their_share =
        summary_bytes_ > room_.percent(summaries_percent) && now_ns - extent_.fine_from_ns > 2 * width_of(1);
    if (over_their_share || (!has_detail && price == Price::history && extent_.fine_from_ns < now_ns)) {
      outcome = advance(&Extent::fine_from_ns, fine_step_ns_, now_ns);
    } else if (has_detail) {
      outcome = advance(&Extent::detail_from_ns, detail_step_ns_, now_ns);
    } else if (price == Price::history && extent_.kept_bytes > 0) {
      Extent next = extent_;
      next.kept_bytes = next.kept_bytes > Room::page_bytes ? next.kept_bytes / 2 : 0;
      outcome = shrink_in_any_case(next, now_ns);
    } else {
      outcome = Outcome::file_is_full;
    }
  }
  return outcome;
}

Outcome Thinner::advance(Nanos Extent::*horizon, Nanos& step_ns, Nanos now_ns) {
  const std::int64_t most_bytes = std::min(room_.percent(step_percent), largest_step_bytes);
  const std::int64_t used_before = used_bytes(database_);
  for (;; step_ns /= 2) {
    step_ns = std::max(std::min(step_ns, (now_ns - extent_.*horizon) / 16), width_of(0));
    Extent next = extent_;
    next.*horizon = std::min(next.*horizon + step_ns, now_ns);
    next.detail_from_ns = std::max(next.detail_from_ns, next.fine_from_ns);
    const bool is_shortest = step_ns == width_of(0);
    const Outcome outcome =
        is_shortest ? shrink_in_any_case(next, now_ns) : shrink_at_once(next, now_ns, most_bytes);
    if (outcome == Outcome::too_large && !is_shortest) continue;
    if (outcome == Outcome::done && used_before - used_bytes(database_) < most_bytes * 2 / 5) step_ns *= 2;
    return outcome;
  }
}

std::vector<Erasure> Thinner::begin_shrinking_to(const Extent& next, Nanos now_ns) {
  std::vector<Erasure> erasures;
  if (next.detail_from_ns != extent_.detail_from_ns || next.kept_bytes != extent_.kept_bytes)
    erasures = begin_dropping_detail(database_, next.detail_from_ns, next.kept_bytes);
  if (next.fine_from_ns != extent_.fine_from_ns)
    std::ranges::move(begin_coarsening(database_, now_ns, now_ns - next.fine_from_ns),
                      std::back_inserter(erasures));
  return erasures;
}

Outcome Thinner::shrink_at_once(const Extent& next, Nanos now_ns, std::int64_t most_bytes) {
  const std::int64_t used_before = used_bytes(database_);
  std::int64_t freed_summary_bytes = 0;
  const Outcome outcome = room_.commit(
      [&] {
        freed_summary_bytes = erase_all(begin_shrinking_to(next, now_ns));
        return used_before - used_bytes(database_) > most_bytes ? Outcome::too_large : Outcome::done;
      },
      Room::Reserve::keep);
  if (outcome != Outcome::done) return outcome;
  summary_bytes_ -= freed_summary_bytes;
  extent_ = next;
  return outcome;
}

// If one transaction will not do, the marks go first, so that no reader uses what is half deleted.
Outcome Thinner::shrink_in_any_case(const Extent& next, Nanos now_ns) {
  Outcome outcome = shrink_at_once(next, now_ns, std::numeric_limits<std::int64_t>::max());
  if (outcome != Outcome::too_large) return outcome;
  std::vector<Erasure> erasures;
  outcome = room_.commit(
      [&] {
        erasures = begin_shrinking_to(next, now_ns);
        return Outcome::done;
      },
      Room::Reserve::use);
  for (auto erasure = erasures.begin(); outcome == Outcome::done && erasure != erasures.end(); ++erasure)
    outcome = erase_in_parts(*erasure);
  if (outcome == Outcome::done) extent_ = next;
  return outcome;
}

Outcome Thinner::erase_in_parts(const Erasure& erasure) {
  // Earlier steps have left little before this, so it is the best place for a first cut.
  const Nanos thinned_until_ns = Bucket::at(extent_.detail_from_ns).range().from;
  for (TimeRange part = erasure.range; !part.empty();) {
    std::int64_t freed_summary_bytes = 0;
    const bool can_be_cut = part.length() > 1;
    const Outcome outcome = room_.commit(
        [&] {
          freed_summary_bytes = erasure.erase(part.to);
          return Outcome::done;
        },
        can_be_cut ? Room::Reserve::keep : Room::Reserve::use);
    if (outcome == Outcome::done) {
      summary_bytes_ -= freed_summary_bytes;
      part = {part.to, erasure.range.to};
    } else if (outcome == Outcome::too_large && can_be_cut) {
      part.to = part.from < thinned_until_ns && thinned_until_ns < part.to ? thinned_until_ns
                                                                           : part.from + part.length() / 2;
    } else {
      return outcome;
    }
  }
  return Outcome::done;
}

}  // namespace cs::store
