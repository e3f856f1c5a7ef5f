#include "query/call_search.hpp"

#include "store/streams/subtotals.hpp"

#include <cmath>
#include <random>

namespace cs::query {
namespace {

using store::Bucket;

// Adds to `found` each call of the chunks that `wants` accepts, with the counts that follow it, for as long
// as `goes_on` returns true. They ended in the range, and none that is wanted began before `begun_ns`.
template <typename Wants, typename GoesOn>
void collect(Session& session, std::span<const Session::ChunkPlace> chunks, TimeRange range, Nanos begun_ns,
             std::vector<FoundCall>& found, Wants wants, GoesOn goes_on) {
  // Where each thread's latest call is in `found`, since its counts may be in the thread's next chunk.
  std::map<ThreadId, std::optional<std::size_t>> last_of;
  for (const Session::ChunkPlace& place : chunks) {
    std::optional<std::size_t>& last = last_of[place.thread];
    if (!goes_on() && !last) continue;
    const std::shared_ptr<const store::Chunk> chunk = session.chunk(place.id);
    session.read([&](store::Database&) {
      const store::ChunkCursor cursor = store::cursor_at(*chunk, begun_ns);
      std::uint32_t index = cursor.calls;
      store::for_each_call_from(
          *chunk, cursor, range.to,
          [&](const Call& call) {
            last.reset();
            const store::CallPlace call_place{place.id, index++};
            if (!range.contains(call.end_ns()) || !goes_on() || !wants(call)) return;
            last = found.size();
            found.push_back({call, {}, call_place});
          },
          [&](const Sample& count) {
            if (last) found[*last].counts.push_back(count);
          },
          store::Ignore(),
          [&] {
            last.reset();
            ++index;
          });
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
          session_, session_.chunks_in(range), range, 0, found,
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

// The summaries say how many calls each bucket owes, and a few of its chunks are drawn to give them. A chunk
// that is rich in such calls gives more than its turn, so that a burst weighs what it should.
class CallSampler {
 public:
  CallSampler(Session& session, NameId scope, TimeRange range, Bins bins, std::int64_t stride)
      : session_(session), scope_(scope), range_(range), bins_(bins), stride_(stride), to_skip_(stride / 2) {}

  void add(Bucket bucket) {
    const std::int64_t count =
        bins_.count_in(session_.durations(bucket, Series::of(Measure::calls, scope_)).histogram);
    if (count <= to_skip_) {
      to_skip_ -= count;
    } else if (bucket.level > 0) {
      for (int child = 0; child < store::fan_out; ++child) add(bucket.child(child));
    } else {
      const std::int64_t owed = 1 + (count - to_skip_ - 1) / stride_;
      to_skip_ += owed * stride_ - count;
      draw(bucket.range(), owed, static_cast<double>(owed) / static_cast<double>(count));
    }
  }

  // For a stretch with no summaries.
  void add(TimeRange range) { draw(range, 1, 1 / static_cast<double>(stride_)); }

  std::vector<FoundCall> found;

 private:
  double any_fraction() { return static_cast<double>(random_()) / 0x1p32; }

  // Each call in the bins is picked with this chance.
  void draw(TimeRange during, std::int64_t least_chunks, double chance) {
    store::Chunks chunks = session_.chunks_in(during);
    std::erase_if(chunks, [&](const Session::ChunkPlace& chunk) {
      return static_cast<double>(peaks_.limit_ns(chunk, scope_)) <= Histogram::low_edge(bins_.first);
    });
    if (chunks.empty()) return;
    const auto all = static_cast<double>(chunks.size());
    const double chunk_chance = std::clamp(static_cast<double>(least_chunks) / all, chance, 1.0);
    const TimeRange range = during.within(range_);
    double chunks_due = any_fraction();
    double calls_due = any_fraction();
    const auto is_due = [](double& due, double more) {
      const bool is_now = (due += more) >= 1;
      if (is_now) due -= 1;
      return is_now;
    };
    for (const Session::ChunkPlace& chunk : chunks) {
      if (!is_due(chunks_due, chunk_chance) || chunk.during.within(range).empty()) continue;
      collect(
          session_, {&chunk, 1}, range, 0, found,
          [&](const Call& call) {
            return call.name == scope_ && bins_.hold(call.duration_ns) &&
                   is_due(calls_due, chance / chunk_chance);
          },
          [] { return true; });
    }
  }

  Session& session_;
  store::PeakReader peaks_{session_};
  NameId scope_;
  TimeRange range_;
  Bins bins_;
  std::int64_t stride_;
  std::int64_t to_skip_;
  std::mt19937 random_{index_of(scope_)};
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
  const TimeRange moment{wanted.end_ns, wanted.end_ns + 1};
  store::Chunks chunks = session.chunks_in(moment);
  std::erase_if(chunks, [&](const Session::ChunkPlace& chunk) { return chunk.thread != wanted.thread; });
  collect(
      session, chunks, moment, listed.start_ns(), found,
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

std::vector<FoundCall> sample_calls(Session& session, NameId scope, TimeRange range, Bins bins,
                                    std::int64_t stride) {
  CallSampler sampler(session, scope, range, bins, stride);
  const store::Cover cover = session.cover(whole_buckets_around(session, range));
  for (const Bucket bucket : cover.buckets) sampler.add(bucket);
  for (const TimeRange end : cover.ends) sampler.add(end);
  return std::move(sampler.found);
}

std::vector<FoundCall> some_calls_in(Session& session, Series series, TimeRange range, Bins bins,
                                     std::int64_t count, std::int64_t most_calls) {
  // Each may cost the decoding of a chunk, and finding it costs as much as so many calls.
  constexpr double least_calls = 4000;
  constexpr std::int64_t fewest = 16;
  constexpr std::int64_t most = 1000;
  const auto stride_for = [count](std::int64_t picks) {
    return std::max<std::int64_t>((count + picks - 1) / picks, 1);
  };
  const store::Progress& progress = session.progress();
  const double calls_per_ns =
      static_cast<double>(series.measure == Measure::calls ? progress.calls : 100 * count) /
      static_cast<double>(progress.end_ns + 1);
  const double calls = calls_per_ns * static_cast<double>(range.within(progress.range()).length());
  const double calls_of_a_pick =
      std::clamp(calls_per_ns * store::width_of(0), least_calls, 0.5 * store::Chunk::max_ops);
  const std::int64_t picks =
      calls <= static_cast<double>(most_calls)
          ? most
          : std::clamp<std::int64_t>(std::llround(static_cast<double>(most_calls) / calls_of_a_pick), fewest,
                                     most);
  if (series.measure != Measure::calls || progress.calls <= most_calls)
    return pick_calls(session, series, range, bins, {static_cast<std::size_t>(picks), stride_for(picks)});
  // With no peaks to go by, picking one call in ten means decoding one chunk in ten.
  const std::int64_t least_stride =
      store::may_have_subtotals(session)
          ? 1
          : std::min<std::int64_t>(std::llround(calls / static_cast<double>(most_calls + 1)),
                                   stride_for(fewest));
  return sample_calls(session, NameId{series.id}, range, bins, std::max(stride_for(picks), least_stride));
}

}  // namespace cs::query
