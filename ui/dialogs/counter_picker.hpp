// The catalogue of counters, to search and pick from.
#pragma once

#include "core/worker.hpp"
#include "widgets/parts.hpp"
#include "widgets/search_table.hpp"

namespace cs::ui {

class CounterPicker : public QWidget {
  Q_OBJECT
 public:
  CounterPicker();

  // The counter as -e takes it: the selected row's name, or else what was typed, which may be a raw event or
  // a group.
  [[nodiscard]] std::string chosen() const;
  [[nodiscard]] bool is_valid() const { return valid_; }

 Q_SIGNALS:
  void changed();
  void activated();

 private:
  void describe();

  SearchTable* rows_;
  Label* about_;
  bool valid_ = false;
  Worker worker_;
};

// Empty if the user cancels.
std::string ask_for_counter(QWidget* parent);

}  // namespace cs::ui
