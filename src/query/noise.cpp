#include "query/noise.hpp"

#include <random>

namespace cs::query {
namespace {

constexpr std::int64_t wanted_blocks = 20;
constexpr std::size_t fewest_blocks = 5;

void add_block(std::vector<Block>& blocks, const DurationSummary& calls) {
  if (calls.count == 0) return;
  blocks.push_back({calls.count, static_cast<double>(calls.percentile(Percentile::p50).value_or(0)),
                    static_cast<double>(calls.percentile(Percentile::p99).value_or(0))});
}

std::map<NameId, std::vector<Block>> blocks_by_time(Session& session, TimeRange range, NameKind kind) {
  std::map<NameId, std::vector<Block>> blocks;
  const Nanos length_ns =
      std::max<Nanos>(range.length() / wanted_blocks / store::width_of(0), 1) * store::width_of(0);
  while (!range.empty()) {
    const TimeRange part =
        widen(session, range.within({0, store::Bucket::at(range.from).range().from + length_ns}));
    for (const auto& [name, stats] : scope_stats(session, part, kind))
      add_block(blocks[name], stats.detailed);
    range.from = part.to;
  }
  return blocks;
}

// The median of the blocks' figures, each weighing as much as its calls.
double middle_of(std::vector<Block>& blocks, double Block::*figure) {
  std::sort(blocks.begin(), blocks.end(),
            [&](const Block& a, const Block& b) { return a.*figure < b.*figure; });
  std::int64_t left = 0;
  for (const Block& block : blocks) left += block.calls;
  for (const Block& block : blocks) {
    if ((left -= 2 * block.calls) <= 0) return block.*figure;
  }
  return 0;
}

// Two runs also differ in ways that no block of either shows, such as the CPU's frequency and the layout of
// memory, so a change has to clear `floor` as well. It also has to clear two ticks of a coarse clock.
Judgement judge(std::span<const Block> before, std::span<const Block> after, double Block::*figure,
                double floor) {
  constexpr std::size_t resamples = 1000;
  constexpr double smallest_change_ns = 20;
  if (std::min(before.size(), after.size()) < fewest_blocks) return {};
  // The seed is fixed, so that the same sessions always get the same verdict.
  std::minstd_rand random(1);
  std::vector<Block> drawn;
  const auto draw = [&](std::span<const Block> blocks) {
    drawn.resize(blocks.size());
    for (Block& block : drawn) block = blocks[random() % blocks.size()];
    return std::max(middle_of(drawn, figure), 1.0);
  };
  std::vector<std::pair<double, double>> ratios_and_changes(resamples);
  for (auto& [ratio, change_ns] : ratios_and_changes) {
    const double before_ns = draw(before);
    const double after_ns = draw(after);
    ratio = after_ns / before_ns;
    change_ns = after_ns - before_ns;
  }
  std::sort(ratios_and_changes.begin(), ratios_and_changes.end());
  const auto [low, low_ns] = ratios_and_changes[resamples / 200];
  const auto [high, high_ns] = ratios_and_changes[resamples - 1 - resamples / 200];
  return {low > 1 + floor && low_ns > smallest_change_ns            ? Verdict::slower
          : high * (1 + floor) < 1 && -high_ns > smallest_change_ns ? Verdict::faster
                                                                    : Verdict::within_noise,
          low, high};
}

}  // namespace

std::map<NameId, std::vector<Block>> blocks_of(Session& session, TimeRange range,
                                               const std::map<NameId, ScopeStats>& stats, NameKind kind) {
  constexpr std::int64_t most_calls_to_decode = 10'000'000;
  range = range.within(session.progress().range());
  std::int64_t calls = 0;
  for (const auto& [name, scope] : stats) calls += scope.detailed.count;
  if (calls > most_calls_to_decode || is_thinned(session, range)) return blocks_by_time(session, range, kind);

  struct Filling {
    std::int64_t calls = 0;
    std::int64_t seen = 0;
    DurationAccumulator block;
  };
  std::unordered_map<NameId, Filling> filling;
  for (const auto& [name, scope] : stats) filling[name].calls = scope.detailed.count;
  std::map<NameId, std::vector<Block>> blocks;
  const auto add = [&](NameId name, const Outlier& measured) {
    auto& [all, seen, block] = filling[name];
    block.add(measured);
    if (++seen * wanted_blocks % std::max<std::int64_t>(all, 1) < wanted_blocks)
      add_block(blocks[name], block.take());
  };
  for_each_duration(session, store::measure_of(kind), std::nullopt, range, add);
  return blocks;
}

Judgement judge_median(std::span<const Block> before, std::span<const Block> after) {
  return judge(before, after, &Block::p50_ns, 0.05);
}

Judgement judge_tail(std::span<const Block> before, std::span<const Block> after) {
  const auto has_a_p99 = [](std::span<const Block> blocks) {
    return 2 * std::count_if(blocks.begin(), blocks.end(),
                             [](const Block& block) { return block.calls >= 100; }) >
           std::ssize(blocks);
  };
  return has_a_p99(before) && has_a_p99(after) ? judge(before, after, &Block::p99_ns, 0.5) : Judgement();
}

}  // namespace cs::query
