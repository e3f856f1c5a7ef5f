#include "query/tag_groups.hpp"

#include <algorithm>

namespace cs::query {

// Misra and Gries's summary: when it is full, every weight goes down by the median, and half of them go.
void TagGrouping::Frequent::add(const std::string& text, std::int64_t weight) {
  if (weight == 0) return;
  weights[text] += weight;
  if (weights.size() <= 4 * most_texts) return;
  has_all = false;
  std::vector<std::int64_t> all;
  all.reserve(weights.size());
  for (const auto& [other, other_weight] : weights) all.push_back(other_weight);
  const auto median = all.begin() + std::ssize(all) / 2;
  std::ranges::nth_element(all, median);
  for (auto entry = weights.begin(); entry != weights.end();)
    entry = (entry->second -= *median) <= 0 ? weights.erase(entry) : std::next(entry);
}

std::vector<std::string> TagGrouping::Frequent::heaviest(std::size_t most) const {
  std::vector<std::pair<std::string, std::int64_t>> all(weights.begin(), weights.end());
  std::ranges::sort(all, std::greater(),
                    [](const auto& entry) { return std::tie(entry.second, entry.first); });
  std::vector<std::string> texts;
  for (const auto& [text, weight] : all) {
    if (texts.size() < most && weight > 1) texts.push_back(text);
  }
  return texts;
}

void TagGrouping::add_number(Number number, std::int64_t calls) {
  constexpr std::size_t most_picks = 4096;
  if (numbers_.size() <= most_numbers) numbers_.insert(number);
  const auto luck = static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(calls_per_pick_));
  picks_.insert(picks_.end(), static_cast<std::size_t>((calls + luck) / calls_per_pick_), number);
  for (; picks_.size() > most_picks; calls_per_pick_ *= 2) {
    std::ranges::sort(picks_);
    std::erase_if(picks_, [drops = random_() % 2 == 0](Number) mutable { return drops = !drops; });
  }
}

void TagGrouping::survey(const TagValue& value, std::int64_t calls, std::int64_t slow_calls) {
  if (const std::optional<Number> number = number_of(value)) return add_number(*number, calls);
  all_texts_.add(std::get<std::string>(value), calls);
  slow_texts_.add(std::get<std::string>(value), slow_calls);
}

void TagGrouping::settle() {
  if (numbers_.size() <= most_numbers) {
    number_starts_.assign(numbers_.begin(), numbers_.end());
  } else {
    std::ranges::sort(picks_);
    std::set<Number> starts{picks_.front()};
    for (std::size_t range = 1; range < ranges; ++range)
      starts.insert(picks_[picks_.size() * range / ranges]);
    // A number that fills a range by itself must not take the rare ones above it along.
    for (const Number start : std::set(starts)) {
      const auto [first, after] = std::ranges::equal_range(picks_, start);
      if (after != picks_.end() && static_cast<std::size_t>(after - first) > picks_.size() / ranges)
        starts.insert(*after);
    }
    number_starts_.assign(starts.begin(), starts.end());
  }

  std::set<std::string> texts;
  if (all_texts_.has_all && all_texts_.weights.size() <= most_texts) {
    for (const auto& [text, weight] : all_texts_.weights) texts.insert(text);
  } else {
    for (const Frequent* frequent : {&all_texts_, &slow_texts_}) {
      for (const std::string& text : frequent->heaviest(most_texts / 8)) texts.insert(text);
    }
  }
  texts_.assign(texts.begin(), texts.end());
}

std::size_t TagGrouping::group_of(const TagValue& value) const {
  if (const std::optional<Number> number = number_of(value)) {
    const auto after = std::ranges::upper_bound(number_starts_, *number) - number_starts_.begin();
    return static_cast<std::size_t>(std::max<std::ptrdiff_t>(after - 1, 0));
  }
  const auto& text = std::get<std::string>(value);
  const auto found = std::ranges::lower_bound(texts_, text);
  return found != texts_.end() && *found == text
             ? number_starts_.size() + static_cast<std::size_t>(found - texts_.begin())
             : size() - 1;
}

}  // namespace cs::query
