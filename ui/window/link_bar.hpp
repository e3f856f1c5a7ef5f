// A line across the window that says what it is waiting for from another machine. It interrupts nothing.
#pragma once

#include "widgets/parts.hpp"

#include <QProgressBar>

namespace cs::ui {

class LinkBar : public QFrame {
 public:
  struct Notice {
    QString text;
    bool is_trouble = false;
    QString action{};               // the link's text, if there is to be one
    std::optional<double> share{};  // of the work that is done
    QString detail{};               // ssh's own words, which may be long
  };

  // `act` is what the link does.
  LinkBar(const QString& name, std::function<void()> act);

  // The bar is hidden for a notice with no text.
  void show_notice(const Notice& notice);

 private:
  Label* text_;
  Label* detail_;
  QProgressBar* progress_;
  QToolButton* action_;
};

}  // namespace cs::ui
