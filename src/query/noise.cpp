#include "query/noise.hpp"

#include <cmath>
#include <numeric>
#include <random>

namespace cs::query {
namespace {

constexpr std::int64_t wanted_blocks = 20;
constexpr std::int64_t fewest_blocks = 5;
constexpr std::size_t resamples = 1000;

// The range as about so many parts, whose inner edges are those of buckets.
std::vector<TimeRange> equal_parts(Session& session, TimeRange range, std::int64_t count) {
  const Nanos length_ns =
      std::max<Nanos>(range.length() / count / store::width_of(0), 1) * store::width_of(0);
  std::vector<TimeRange> parts;
  for (; !range.empty(); range.from = parts.back().to) {
    const TimeRange part = range.within({0, store::Bucket::at(range.from).range().from + length_ns});
    parts.push_back(is_thinned(session, part) ? widen(session, part) : part);
  }
  return parts;
}

std::map<NameId, std::vector<Block>> blocks_by_time(Session& session, TimeRange range, NameKind kind) {
  std::map<NameId, std::vector<Block>> blocks;
  for (const TimeRange part : equal_parts(session, range, wanted_blocks)) {
    for (auto& [name, stats] : scope_stats(session, part, kind)) {
      DurationSummary& calls = stats.detailed;
      if (calls.count > 0) blocks[name].push_back({calls.count, calls.total_ns, std::move(calls.histogram)});
    }
  }
  return blocks;
}

// Cuts one name's calls into blocks of equal count. They are read thread by thread, and are put in order of
// time, so that a stall of all threads at once counts as the one piece of evidence that it is.
class BlockCutter {
 public:
  explicit BlockCutter(std::int64_t calls) : calls_(calls), count_(std::min(calls, wanted_blocks)) {}

  void add(const Outlier& call) { waiting_.emplace_back(call.end_ns, call.duration_ns); }

  // No call that is added afterwards may be earlier than those that were added before.
  void cut(std::vector<Block>& blocks) {
    auto first = waiting_.begin();
    for (std::int64_t made = std::ssize(blocks); made < count_; ++made) {
      const std::int64_t size = (made + 1) * calls_ / count_ - made * calls_ / count_;
      if (waiting_.end() - first < size) break;
      std::nth_element(first, first + size - 1, waiting_.end());
      std::vector<Histogram::Bin> bins(static_cast<std::size_t>(size));
      Nanos total_ns = 0;
      for (Histogram::Bin& bin : bins) {
        const Nanos duration_ns = (first++)->second;
        total_ns += duration_ns;
        bin = Histogram::bin_of(static_cast<double>(duration_ns));
      }
      blocks.push_back({size, total_ns, Histogram::of(bins)});
    }
    waiting_.erase(waiting_.begin(), first);
  }

 private:
  std::int64_t calls_;
  std::int64_t count_;
  std::vector<std::pair<Nanos, Nanos>> waiting_;  // the end and the duration
};

// Works out a percentile, or else the mean, of the calls of some blocks, each taken so many times.
class PooledFigure {
 public:
  PooledFigure(std::span<const Block> blocks, std::optional<Percentile> percentile)
      : blocks_(blocks), percentile_(percentile) {
    if (!percentile) return;
    Histogram all;
    for (const Block& block : blocks) all.merge(block.histogram);
    const std::vector<Histogram::Entry>& bins = all.entries();
    middles_ns_.reserve(bins.size());
    for (const Histogram::Entry& entry : bins)
      middles_ns_.push_back(
          std::floor((Histogram::low_edge(entry.bin) + Histogram::high_edge(entry.bin)) / 2));
    up_to_.resize(bins.size() * blocks.size());
    for (std::size_t block = 0; block < blocks.size(); ++block) {
      const std::vector<Histogram::Entry>& own = blocks[block].histogram.entries();
      auto next = own.begin();
      std::int64_t calls = 0;
      for (std::size_t bin = 0; bin < bins.size(); ++bin) {
        if (next != own.end() && next->bin == bins[bin].bin) calls += (next++)->count;
        up_to_[bin * blocks.size() + block] = calls;
      }
    }
  }

  // At least 1 ns, so that it can be divided by.
  [[nodiscard]] double of(const std::int64_t* times) const {
    return std::max(percentile_ ? percentile_of(*percentile_, times) : mean_of(times), 1.0);
  }

 private:
  [[nodiscard]] double mean_of(const std::int64_t* times) const {
    double calls = 0;
    double total_ns = 0;
    for (const Block& block : blocks_) {
      const auto weight = static_cast<double>(*times++);
      calls += weight * static_cast<double>(block.calls);
      total_ns += weight * static_cast<double>(block.total_ns);
    }
    return total_ns / calls;
  }

  [[nodiscard]] double percentile_of(Percentile percentile, const std::int64_t* times) const {
    if (middles_ns_.empty()) return 0;
    const auto calls_up_to = [&](std::size_t bin) {
      return std::inner_product(times, times + blocks_.size(), &up_to_[bin * blocks_.size()],
                                std::int64_t{0});
    };
    std::size_t low = 0;
    std::size_t high = middles_ns_.size() - 1;
    for (const std::int64_t rank = rank_of(percentile, calls_up_to(high)); low < high;) {
      const std::size_t middle = (low + high) / 2;
      calls_up_to(middle) >= rank ? high = middle : low = middle + 1;
    }
    return middles_ns_[low];
  }

  std::span<const Block> blocks_;
  std::optional<Percentile> percentile_;
  std::vector<double> middles_ns_;   // of each bin that any block has
  std::vector<std::int64_t> up_to_;  // for each of those bins, each block's calls in it and below it
};

// Whether neighbouring blocks are alike too, as they are when a slow spell outlasts a block.
bool has_long_spells(const PooledFigure& figure, std::size_t blocks) {
  constexpr double least_correlation = 0.4;
  std::vector<double> logs(blocks);
  std::vector<std::int64_t> times(blocks);
  for (std::size_t block = 0; block < blocks; ++block) {
    times[block] = 1;
    logs[block] = std::log(figure.of(times.data()));
    times[block] = 0;
  }
  const double mean = std::accumulate(logs.begin(), logs.end(), 0.0) / static_cast<double>(blocks);
  for (double& value : logs) value -= mean;
  return std::inner_product(logs.begin() + 1, logs.end(), logs.begin(), 0.0) >
         least_correlation * std::inner_product(logs.begin(), logs.end(), logs.begin(), 0.0);
}

// For each resample, how often it has drawn each block, in runs of neighbours that go round the end. The seed
// is fixed, so that the same sessions always get the same verdict, and all names can share the draws.
const std::vector<std::int64_t>& times_drawn(std::size_t blocks, std::size_t run, std::uint32_t seed) {
  thread_local std::map<std::array<std::size_t, 3>, std::vector<std::int64_t>> known;
  std::vector<std::int64_t>& times = known[{blocks, run, seed}];
  if (!times.empty()) return times;
  times.resize(resamples * blocks);
  std::mt19937 random(seed);
  for (std::size_t draw = 0, block = 0; draw < times.size(); ++draw) {
    const std::size_t place = draw % blocks;
    block = (place % run == 0 ? random() : block + 1) % blocks;
    ++times[draw - place + block];
  }
  return times;
}

std::vector<double> resampled(std::span<const Block> blocks, std::optional<Percentile> percentile,
                              std::uint32_t seed) {
  const PooledFigure figure(blocks, percentile);
  const std::size_t run = has_long_spells(figure, blocks.size()) ? blocks.size() / fewest_blocks : 1;
  const std::vector<std::int64_t>& times = times_drawn(blocks.size(), run, seed);
  std::vector<double> figures_ns(resamples);
  for (std::size_t resample = 0; resample < resamples; ++resample)
    figures_ns[resample] = figure.of(&times[resample * blocks.size()]);
  return figures_ns;
}

// Resampling cannot go beyond the worst call, so a high percentile needs a few calls above it.
bool has_enough_calls(std::span<const Block> blocks, Percentile percentile) {
  constexpr std::int64_t fewest_above = 5;
  std::int64_t calls = 0;
  for (const Block& block : blocks) calls += block.calls;
  return std::ssize(blocks) >= fewest_blocks &&
         (percentile == Percentile::p50 || calls - rank_of(percentile, calls) >= fewest_above);
}

Judgement judge_figure(std::optional<Percentile> percentile, std::span<const Block> before,
                       std::span<const Block> after) {
  // Two ticks of a coarse clock, and the width of a histogram's bin.
  constexpr double blur_ns = 20;
  constexpr double bin_ratio = 1 + 1.0 / Histogram::bins_per_doubling;
  // Two runs also differ in ways that no block of either shows, such as the CPU's frequency and the layout of
  // memory. A tail feels more of them than a median does.
  constexpr double middle_between_runs = 1.05;
  constexpr double tail_between_runs = 1.2;

  const Percentile needed = percentile.value_or(Percentile::p50);
  if (!has_enough_calls(before, needed) || !has_enough_calls(after, needed)) return {};
  const std::vector<double> before_ns = resampled(before, percentile, 1);
  const std::vector<double> after_ns = resampled(after, percentile, 2);
  std::vector<double> ratios(resamples);
  const auto ratio_at = [&](std::ptrdiff_t rank, double shift_ns) {
    for (std::size_t resample = 0; resample < resamples; ++resample)
      ratios[resample] = std::max(after_ns[resample] + shift_ns, 0.0) / before_ns[resample];
    std::nth_element(ratios.begin(), ratios.begin() + rank, ratios.end());
    return *(ratios.begin() + rank);
  };
  const auto interval = [&](std::ptrdiff_t outside) {
    return std::pair(ratio_at(outside, -blur_ns) / bin_ratio,
                     ratio_at(std::ssize(ratios) - 1 - outside, blur_ns) * bin_ratio);
  };
  const auto beyond = [](double margin, double low, double high) -> Judgement {
    return {low > margin        ? Verdict::slower
            : high * margin < 1 ? Verdict::faster
                                : Verdict::within_noise,
            low, high};
  };
  if (needed == Percentile::p50) {
    const auto [low, high] = interval(resamples / 200);
    return beyond(middle_between_runs, low, high);
  }
  // What differs within a run and what differs between runs are independent, so their squares add.
  const auto [low, high] = interval(resamples / 40);
  const double middle = ratio_at(resamples / 2, 0);
  const auto widened = [&](double ratio) {
    return std::exp(std::hypot(std::log(ratio), std::log(tail_between_runs)));
  };
  return beyond(1, low > 0 ? middle / widened(middle / low) : 0, middle * widened(high / middle));
}

}  // namespace

std::map<NameId, std::vector<Block>> blocks_of(Session& session, TimeRange range,
                                               const std::map<NameId, ScopeStats>& stats, NameKind kind) {
  constexpr std::int64_t most_calls_to_decode = 10'000'000;
  range = range.within(session.progress().range());
  std::int64_t calls = 0;
  for (const auto& [name, scope] : stats) calls += scope.detailed.count;
  if (calls > most_calls_to_decode || is_thinned(session, range)) return blocks_by_time(session, range, kind);

  std::unordered_map<NameId, BlockCutter> cutters;
  for (const auto& [name, scope] : stats) {
    if (scope.detailed.count >= fewest_blocks) cutters.try_emplace(name, scope.detailed.count);
  }
  std::map<NameId, std::vector<Block>> blocks;
  if (cutters.empty()) return blocks;
  const auto add = [&](NameId name, const Outlier& call) {
    if (const auto cutter = cutters.find(name); cutter != cutters.end()) cutter->second.add(call);
  };
  // Going part by part keeps few calls in memory.
  for (const TimeRange part : equal_parts(session, range, wanted_blocks)) {
    for_each_duration(session, store::measure_of(kind), std::nullopt, part, add);
    for (auto& [name, cutter] : cutters) cutter.cut(blocks[name]);
  }
  return blocks;
}

const char* name_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::within_noise: return "within noise";
    case Verdict::slower: return "slower";
    case Verdict::faster: return "faster";
    case Verdict::too_few_calls: break;
  }
  return "too few calls";
}

std::optional<Judgement> judge_change(formula::Statistic statistic, std::span<const Block> before,
                                      std::span<const Block> after) {
  if (statistic == formula::Statistic::count || statistic == formula::Statistic::max) return std::nullopt;
  return judge_figure(formula::percentile_of(statistic), before, after);
}

}  // namespace cs::query
