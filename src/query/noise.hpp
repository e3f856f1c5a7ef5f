// Whether a change is more than noise. Calls that are near in time are alike, so they are resampled in
// blocks. docs/comparing.md states the method.
#pragma once

#include "formula/budget.hpp"
#include "query/durations.hpp"

namespace cs::query {

struct Block {
  std::int64_t calls = 0;
  Nanos total_ns = 0;
  Histogram histogram;
};

// Each scope's calls or each pool's turns in the range, as about twenty blocks in order of time. A name with
// too few to judge by has none.
std::map<NameId, std::vector<Block>> blocks_of(Session& session, TimeRange range,
                                               const std::map<NameId, ScopeStats>& stats,
                                               NameKind kind = NameKind::scope);

enum class Verdict : std::uint8_t { too_few_calls, within_noise, slower, faster };

// How the tables write a verdict.
const char* name_of(Verdict verdict);

struct Judgement {
  Verdict verdict = Verdict::too_few_calls;
  // An interval for the ratio of after to before: of 99% for the median and the mean, and of 95% for a higher
  // percentile. The latter leaves out 1 just when the verdict is slower or faster.
  std::optional<double> low;
  std::optional<double> high;
};

// A count and a worst call are single observations, whose noise cannot be told, and get no judgement.
std::optional<Judgement> judge_change(formula::Statistic statistic, std::span<const Block> before,
                                      std::span<const Block> after);

}  // namespace cs::query
