// Small buttons that each stand for a tag's value or a budget. Those that do not fit go into a menu at the
// end.
#pragma once

#include "model/tags.hpp"

#include <QMenu>
#include <QToolButton>

namespace cs::ui {

class ChipRow : public QWidget {
  Q_OBJECT
 public:
  struct Chip {
    QString text;                           // plain text, which is cut short if it is long
    std::optional<TagCondition> condition;  // a chip with neither this nor a hint cannot be clicked
    bool is_active = false;                 // the calls are filtered by it
    bool is_suspect = false;
    std::optional<QColor> swatch{};
    QString hint{};  // for a chip that is no tag's, which also has a tone of its own
    std::string tone{};
    bool operator==(const Chip&) const = default;
  };

  ChipRow(const char* name, int most_lines);

  // The row is hidden while it has no chips.
  void show_chips(std::vector<Chip> chips);

 Q_SIGNALS:
  void clicked(const cs::TagCondition& condition);
  // Of a chip that has a hint.
  void picked(std::size_t place);

 protected:
  void resizeEvent(QResizeEvent* /*event*/) override { arrange(); }

 private:
  static void dress(QToolButton& button, const Chip& chip);
  void arrange();
  void fill_menu();
  void announce(std::size_t place);

  int most_lines_;
  std::vector<Chip> chips_;
  std::vector<QToolButton*> buttons_;  // at least one for each chip; they are reused, so that the focus stays
  std::size_t in_sight_ = 0;
  QToolButton* more_;
  QMenu* menu_;
};

}  // namespace cs::ui
