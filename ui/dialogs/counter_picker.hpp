// The catalogue of counters, to search and pick from.
#pragma once

#include "widgets/parts.hpp"
#include "widgets/search_table.hpp"

namespace cs::ui {

class CounterPicker : public QWidget {
  Q_OBJECT
 public:
  // The machine is asked only once the picker is in view.
  explicit CounterPicker(Machine machine);

  // The counter as -e takes it: the selected row's name, or else what was typed, which may be a raw event or
  // a group.
  [[nodiscard]] std::string chosen() const;
  [[nodiscard]] bool is_valid() const { return valid_; }

 Q_SIGNALS:
  void changed();
  void activated();

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  void describe();

  Machine machine_;
  SearchTable* rows_;
  Label* about_;
  bool valid_ = false;
  bool has_asked_ = false;
};

// Empty if the user cancels.
std::string ask_for_counter(QWidget* parent, const Machine& machine);

}  // namespace cs::ui
