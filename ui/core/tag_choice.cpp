#include "core/tag_choice.hpp"

#include <algorithm>

namespace cs::ui {

bool TagChoice::has(const TagCondition& condition) const {
  return std::ranges::count(filter_, condition) > 0;
}

void TagChoice::add(const TagCondition& condition) {
  if (has(condition)) return;
  std::erase_if(filter_, [&](const TagCondition& other) { return other.key() == condition.key(); });
  filter_.push_back(condition);
  Q_EMIT filter_changed();
}

void TagChoice::remove(const TagCondition& condition) {
  if (std::erase(filter_, condition) > 0) Q_EMIT filter_changed();
}

void TagChoice::clear_filter() {
  if (!std::exchange(filter_, {}).empty()) Q_EMIT filter_changed();
}

void TagChoice::split_by(const std::optional<std::string>& key) {
  if (std::exchange(split_key_, key) != key) Q_EMIT split_changed();
}

}  // namespace cs::ui
