#include "query/tag_groups.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace cs::query {

// Misra and Gries's summary: when it is full, every weight goes down by the median, and half of them go.
void TagGrouping::Frequent::add(const TagValue& value, double weight) {
  if (weight == 0) return;
  weights[value] += weight;
  if (weights.size() <= 4 * most_texts) return;
  has_all = false;
  std::vector<double> all;
  all.reserve(weights.size());
  for (const auto& [other, other_weight] : weights) all.push_back(other_weight);
  const auto median = all.begin() + std::ssize(all) / 2;
  std::ranges::nth_element(all, median);
  for (auto entry = weights.begin(); entry != weights.end();)
    entry = (entry->second -= *median) <= 0 ? weights.erase(entry) : std::next(entry);
}

std::vector<TagValue> TagGrouping::Frequent::heaviest(std::size_t most, double least_weight) const {
  std::vector<std::pair<TagValue, double>> all(weights.begin(), weights.end());
  std::ranges::sort(all, std::greater(),
                    [](const auto& entry) { return std::tie(entry.second, entry.first); });
  std::vector<TagValue> values;
  for (const auto& [value, weight] : all) {
    if (values.size() < most && weight >= least_weight) values.push_back(value);
  }
  return values;
}

void TagGrouping::add_to_slot(Slot more) {
  int exponent = 0;
  const Number digits = std::floor(std::ldexp(std::frexp(more.lowest, &exponent), kept_bits_));
  Slot& slot = slots_.try_emplace(std::ldexp(digits, exponent - kept_bits_), Slot{more.lowest}).first->second;
  slot = {std::min(slot.lowest, more.lowest), slot.calls + more.calls};
}

void TagGrouping::add_number(Number number, std::int64_t calls) {
  constexpr std::size_t most_slots = 2048;
  add_to_slot({number, calls});
  while (slots_.size() > most_slots && kept_bits_ > 1) {
    --kept_bits_;
    for (const auto& [start, slot] : std::exchange(slots_, {})) add_to_slot(slot);
  }
}

void TagGrouping::survey(const TagValue& value, std::int64_t calls, double in_tail) {
  const std::optional<Number> number = number_of(value);
  number ? add_number(*number, calls) : all_texts_.add(value, static_cast<double>(calls));
  (number ? slow_numbers_ : slow_texts_).add(value, in_tail);
}

std::set<Number> TagGrouping::starts_of_ranges() const {
  constexpr auto count = static_cast<std::int64_t>(ranges);
  std::int64_t all = 0;
  for (const auto& [start, slot] : slots_) all += slot.calls;
  std::set<Number> starts;
  std::int64_t before = 0;
  std::int64_t last_range = -1;
  for (const auto& [start, slot] : slots_) {
    // A number that fills a range by itself takes none of its rare neighbours along.
    const bool fills_a_range = slot.calls * count > all;
    const std::int64_t range = (before + slot.calls / 2) * count / all;
    if (range != last_range || fills_a_range) starts.insert(slot.lowest);
    last_range = fills_a_range ? -1 : range;
    before += slot.calls;
  }
  return starts;
}

void TagGrouping::settle(double all_in_tail) {
  constexpr double least_weight = 3;
  std::set<Number> starts;
  if (slots_.size() <= most_numbers && kept_bits_ == std::numeric_limits<Number>::digits) {
    for (const auto& [start, slot] : slots_) starts.insert(slot.lowest);
  } else {
    starts = starts_of_ranges();
    for (const TagValue& value : slow_numbers_.heaviest(ranges, std::max(all_in_tail / 10, least_weight))) {
      const Number number = number_of(value).value_or(0);
      starts.insert({number, std::nextafter(number, std::numeric_limits<Number>::infinity())});
    }
  }
  number_starts_.assign(starts.begin(), starts.end());

  std::set<std::string> texts;
  const auto keep = [&](const std::vector<TagValue>& values) {
    for (const TagValue& value : values) texts.insert(std::get<std::string>(value));
  };
  if (all_texts_.has_all && all_texts_.weights.size() <= most_texts) {
    const std::size_t singles = all_texts_.weights.size() - all_texts_.heaviest(most_texts, 2).size();
    keep(all_texts_.heaviest(most_texts, singles > most_single_texts ? 2 : 1));
  } else {
    keep(all_texts_.heaviest(most_texts / 8, least_weight));
    keep(slow_texts_.heaviest(most_texts / 8, least_weight));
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
