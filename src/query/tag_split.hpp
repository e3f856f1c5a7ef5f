// Divides a scope's calls into a few parts by the value of one tag, few enough to tell apart by colour.
#pragma once

#include "query/tag_analysis.hpp"

namespace cs::query {

inline constexpr std::size_t most_split_parts = 6;

struct SplitPart {
  std::optional<TagCondition> condition;  // empty for the calls that belong to no other part
  bool is_suspect = false;
  DurationSummary calls{};

  [[nodiscard]] std::string label() const { return condition ? condition->value() : "(the rest)"; }
};

// The parts come in order of value and have no calls yet, and the last one is for the rest. Of too many
// numbers, neighbours are joined. Of too many texts, the suspects and the most common get parts.
std::vector<SplitPart> plan_split(const ScopeTags& scope, const std::string& key);

// Adds up the durations of the parts' calls. For one snapshot.
class Splitter {
 public:
  Splitter(Session& session, std::vector<SplitPart> parts)
      : reader_(session), parts_(std::move(parts)), sums_(parts_.size()) {}

  // The calls of one chunk should come together.
  void add(const Call& call, CallPlace place);
  std::vector<SplitPart> take();

 private:
  void sort_calls_of(std::int64_t chunk);

  TagReader reader_;
  std::vector<SplitPart> parts_;
  std::vector<DurationAccumulator> sums_;
  std::optional<std::int64_t> chunk_;
  std::vector<std::size_t> part_of_call_;  // in `chunk_`, up to its last call that has the key
};

}  // namespace cs::query
