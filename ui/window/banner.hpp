#pragma once

#include "widgets/parts.hpp"

#include <QTimer>

namespace cs::ui {

// A message across the window that interrupts nothing.
class Banner : public QFrame {
 public:
  Banner();

  // A problem stays until it is dismissed. News goes by itself.
  void show_problem(const QString& message) { show_message(message, "alarm"); }
  void show_news(const QString& message);
  // An offer stays until it is dismissed, with a link if `action` is not empty.
  void show_offer(const QString& message, const QString& action = {}, std::function<void()> act = {});
  [[nodiscard]] bool shows(const QString& message) const { return !isHidden() && text_->text() == message; }

 private:
  void show_message(const QString& message, const char* tone);

  Label* text_;
  QToolButton* action_;
  std::function<void()> act_;
  QTimer timer_;
};

}  // namespace cs::ui
