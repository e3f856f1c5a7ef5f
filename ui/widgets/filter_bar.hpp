// The tags that the calls below are filtered by, each a chip that a click removes.
#pragma once

#include "core/tag_choice.hpp"

#include <QWidget>

namespace cs::ui {

// It is hidden while there is no filter.
class FilterBar : public QWidget {
 public:
  explicit FilterBar(TagChoice& tags);
};

}  // namespace cs::ui
