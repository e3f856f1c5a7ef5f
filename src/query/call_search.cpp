#include "query/call_search.hpp"

namespace cs::query {
namespace {

using store::Bucket;

// Adds to `found` each call that `wants` accepts, with the counts that follow it, for as long as `goes_on`
// returns true.
template <typename Wants, typename GoesOn>
void collect(Session& session, TimeRange range, std::optional<ThreadId> thread, std::vector<FoundCall>& found,
             Wants wants, GoesOn goes_on) {
  // Where each thread's latest call is in `found`, since its counts may be in the thread's next chunk.
  std::map<ThreadId, std::optional<std::size_t>> last_of;
  for (const Session::ChunkPlace& place : session.chunks_in(range)) {
    std::optional<std::size_t>& last = last_of[place.thread];
    if (place.thread != thread.value_or(place.thread) || (!goes_on() && !last)) continue;
    std::uint32_t index = 0;
    session.walk_until(
        place, range.to,
        [&](const Call& call) {
          last.reset();
          const store::CallPlace call_place{place.id, index++};
          if (!range.contains(call.end_ns()) || !goes_on() || !wants(call)) return;
          last = found.size();
          found.push_back({call, {}, call_place});
        },
        [&](const Sample& count) {
          if (last) found[*last].counts.push_back(count);
        });
  }
}

FoundCall as_call(NameId name, const Outlier& measured) {
  return {{name, measured.thread, measured.end_ns - measured.duration_ns, measured.duration_ns}};
}

class Picker {
 public:
  Picker(Session& session, Series series, Bins bins, Picking picking)
      : session_(session), series_(series), bins_(bins), picking_(picking), to_skip_(picking.stride / 2) {}

  void add(Bucket bucket) {
    if (full()) return;
    const std::int64_t count = bins_.count_in(session_.durations(bucket, series_).histogram);
    if (count <= to_skip_) {
      to_skip_ -= count;
    } else if (bucket.level == 0) {
      add(bucket.range());
    } else {
      for (int child = 0; child < store::fan_out; ++child) add(bucket.child(child));
    }
  }

  void add(TimeRange range) {
    const NameId name{series_.id};
    if (series_.measure == Measure::calls) {
      return collect(
          session_, range, std::nullopt, found,
          [&](const Call& call) { return call.name == name && takes(call.duration_ns); },
          [this] { return !full(); });
    }
    for_each_duration(session_, series_.measure, name, range, [&](NameId, const Outlier& measured) {
      if (!full() && takes(measured.duration_ns)) found.push_back(as_call(name, measured));
    });
  }

  std::vector<FoundCall> found;

 private:
  [[nodiscard]] bool full() const { return found.size() >= picking_.limit; }
  bool takes(Nanos duration_ns) {
    if (!bins_.hold(duration_ns) || to_skip_-- > 0) return false;
    to_skip_ = picking_.stride - 1;
    return true;
  }

  Session& session_;
  Series series_;
  Bins bins_;
  Picking picking_;
  std::int64_t to_skip_;
};

}  // namespace

std::int64_t Bins::count_in(const Histogram& histogram) const {
  std::int64_t count = 0;
  for (const Histogram::Entry& entry : histogram.entries())
    count += entry.bin >= first && entry.bin <= last ? entry.count : 0;
  return count;
}

Bins tail_of(const DurationSummary& all) {
  const std::int64_t rank = rank_of(Percentile::p99, all.count);
  const Histogram::Bin p99 = all.histogram.bin_at_rank(rank).value_or(0);
  const Histogram::Bin median = all.histogram.bin_at_rank(rank_of(Percentile::p50, all.count)).value_or(0);
  const Bins above{p99 + 1};
  const bool has_few = 2 * above.count_in(all.histogram) < all.count - rank;
  return has_few && p99 - median >= Histogram::bins_per_doubling ? Bins{p99} : above;
}

std::optional<FoundCall> find_call(Session& session, const WorstCall& listed) {
  if (listed.folded) return std::nullopt;
  const Outlier& wanted = listed.outlier;
  if (const Measure measure = store::measure_of(session.name(listed.name).kind); is_of_turns(measure)) {
    std::optional<FoundCall> turn;
    for_each_duration(session, measure, listed.name, {wanted.end_ns, wanted.end_ns + 1},
                      [&](NameId name, const Outlier& measured) {
                        if (measured == wanted) turn = as_call(name, measured);
                      });
    return turn;
  }
  std::vector<FoundCall> found;
  collect(
      session, {wanted.end_ns, wanted.end_ns + 1}, wanted.thread, found,
      [&](const Call& call) { return call.name == listed.name && call.duration_ns == wanted.duration_ns; },
      [&] { return found.empty(); });
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

std::vector<FoundCall> pick_calls(Session& session, Series series, TimeRange range, Bins bins,
                                  Picking picking) {
  Picker picker(session, series, bins, picking);
  const store::Cover cover = session.cover(range);
  const Nanos middle_ns = cover.buckets.empty() ? 0 : cover.buckets.front().range().from;
  for (const TimeRange end : cover.ends) {
    if (end.from < middle_ns) picker.add(end);
  }
  for (const Bucket bucket : cover.buckets) picker.add(bucket);
  for (const TimeRange end : cover.ends) {
    if (end.from >= middle_ns) picker.add(end);
  }
  return std::move(picker.found);
}

}  // namespace cs::query
