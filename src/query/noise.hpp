// Whether a change is more than noise. Calls that are near in time are alike, so they are resampled in
// blocks.
#pragma once

#include "query/durations.hpp"

namespace cs::query {

struct Block {
  std::int64_t calls = 0;
  double p50_ns = 0;
  double p99_ns = 0;
};

// Each scope's calls or each pool's turns in the range, as about twenty blocks in order of time.
std::map<NameId, std::vector<Block>> blocks_of(Session& session, TimeRange range,
                                               const std::map<NameId, ScopeStats>& stats,
                                               NameKind kind = NameKind::scope);

enum class Verdict : std::uint8_t { too_few_calls, within_noise, slower, faster };

struct Judgement {
  Verdict verdict = Verdict::too_few_calls;
  // A 99% interval for the ratio of after to before.
  std::optional<double> low;
  std::optional<double> high;
};

Judgement judge_median(std::span<const Block> before, std::span<const Block> after);
Judgement judge_tail(std::span<const Block> before, std::span<const Block> after);

}  // namespace cs::query
