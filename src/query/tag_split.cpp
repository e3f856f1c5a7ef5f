#include "query/tag_split.hpp"

namespace cs::query {
namespace {

struct SplitCandidate {
  TagCondition condition;
  std::int64_t calls = 0;
  bool is_suspect = false;
};

// The smallest neighbours are joined first, and a suspect is kept apart from the others for as long as
// possible.
void join_neighbours(std::vector<SplitCandidate>& all) {
  const auto reluctance = [&](std::size_t left) {
    return std::pair(all[left].is_suspect != all[left + 1].is_suspect, all[left].calls + all[left + 1].calls);
  };
  while (all.size() > most_split_parts) {
    std::size_t left = 0;
    for (std::size_t other = 1; other + 1 < all.size(); ++other) {
      if (reluctance(other) < reluctance(left)) left = other;
    }
    const SplitCandidate& right = all[left + 1];
    const TagCondition& first = all[left].condition;
    all[left] = {{first.key(), first.numbers()->first, right.condition.numbers()->second},
                 all[left].calls + right.calls,
                 all[left].is_suspect && right.is_suspect};
    all.erase(all.begin() + static_cast<std::ptrdiff_t>(left) + 1);
  }
}

void drop_the_rarest(std::vector<SplitCandidate>& all) {
  while (all.size() > most_split_parts)
    all.erase(std::ranges::min_element(
        all, {}, [](const SplitCandidate& one) { return std::pair(one.is_suspect, one.calls); }));
}

}  // namespace

std::vector<SplitPart> plan_split(const ScopeTags& scope, const std::string& key) {
  std::vector<SplitCandidate> all;
  for (const TagGroup& group : scope.groups) {
    if (group.key == key && group.condition)
      all.push_back({*group.condition, group.calls.count, group.is_suspect});
  }
  const bool are_numbers =
      std::ranges::all_of(all, [](const SplitCandidate& one) { return one.condition.numbers().has_value(); });
  are_numbers ? join_neighbours(all) : drop_the_rarest(all);
  std::vector<SplitPart> parts;
  parts.reserve(all.size() + 1);
  for (const SplitCandidate& one : all) parts.push_back({one.condition, one.is_suspect});
  parts.emplace_back();
  return parts;
}

void Splitter::sort_calls_of(std::int64_t chunk) {
  chunk_ = chunk;
  part_of_call_.clear();
  if (!parts_.front().condition) return;
  reader_.forget();
  const std::vector<store::ChunkTags::Column>& columns = reader_.of_chunk(chunk).columns;
  const auto column =
      std::ranges::find(columns, parts_.front().condition->key(), &store::ChunkTags::Column::key);
  if (column == columns.end()) return;
  std::vector<std::size_t> part_of_value;
  part_of_value.reserve(column->values.size());
  for (const TagValue& value : column->values) {
    const auto takes_it = [&](const SplitPart& part) {
      return !part.condition || part.condition->accepts(value);
    };
    part_of_value.push_back(
        static_cast<std::size_t>(std::ranges::find_if(parts_, takes_it) - parts_.begin()));
  }
  for (std::size_t entry = 0; entry < column->calls.size(); ++entry) {
    part_of_call_.resize(column->calls[entry], parts_.size() - 1);
    part_of_call_.push_back(part_of_value[column->value_of[entry]]);
  }
}

void Splitter::add(const Call& call, CallPlace place) {
  if (place.chunk != chunk_) sort_calls_of(place.chunk);
  sums_[place.index < part_of_call_.size() ? part_of_call_[place.index] : parts_.size() - 1].add(call);
}

std::vector<SplitPart> Splitter::take() {
  for (std::size_t part = 0; part < parts_.size(); ++part) parts_[part].calls = sums_[part].take();
  return std::move(parts_);
}

}  // namespace cs::query
