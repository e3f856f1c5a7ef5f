// The tags that the calls are filtered by, and the key that the histogram is split by.
#pragma once

#include "model/tags.hpp"

#include <QObject>

namespace cs::ui {

class TagChoice : public QObject {
  Q_OBJECT
 public:
  // A call passes if all of these hold. They are in the order in which they were added.
  [[nodiscard]] const std::vector<TagCondition>& filter() const { return filter_; }
  [[nodiscard]] bool has(const TagCondition& condition) const;
  // A call has only one value for a key, so the condition replaces any other on its key.
  void add(const TagCondition& condition);
  void remove(const TagCondition& condition);
  void toggle(const TagCondition& condition) { has(condition) ? remove(condition) : add(condition); }
  void clear_filter();

  [[nodiscard]] const std::optional<std::string>& split_key() const { return split_key_; }
  void split_by(const std::optional<std::string>& key);

 Q_SIGNALS:
  void filter_changed();
  void split_changed();

 private:
  std::vector<TagCondition> filter_;
  std::optional<std::string> split_key_;
};

}  // namespace cs::ui
