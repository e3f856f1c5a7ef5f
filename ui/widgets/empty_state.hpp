#pragma once

#include "widgets/parts.hpp"

namespace cs::ui {

// Stands where there is nothing to show, and says why, and what to do about it.
class EmptyState : public QWidget {
 public:
  struct Text {
    QString heading;
    QString explanation{};
    QString code{};
  };

  EmptyState();
  void show_text(const Text& text);
  void add_below(QWidget* widget);

 private:
  Label* heading_;
  Label* explanation_;
  Label* code_;
};

}  // namespace cs::ui
