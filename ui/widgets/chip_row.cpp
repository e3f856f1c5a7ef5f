#include "widgets/chip_row.hpp"

#include "core/text.hpp"
#include "style/theme.hpp"
#include "widgets/parts.hpp"

namespace cs::ui {
namespace {

constexpr int chip_height = 20;
constexpr int chip_gap = 4;
constexpr int widest_chip_text = 200;

QString label_of(const ChipRow::Chip& chip) {
  const int widest = chip.hint.isEmpty() ? widest_chip_text : 2 * widest_chip_text;
  const QString text = QFontMetrics(small_font()).elidedText(chip.text, Qt::ElideMiddle, widest);
  return without_mnemonics(text) + (chip.is_active ? "  ✕" : "");
}

QIcon icon_of(const ChipRow::Chip& chip) {
  if (!chip.swatch) return {};
  QPixmap square(20, 20);
  square.fill(*chip.swatch);
  QIcon icon(square);
  icon.addPixmap(square, QIcon::Disabled);
  return icon;
}

QToolButton* make_chip(QWidget* parent) {
  auto* button = new QToolButton(parent);
  button->setProperty("type", "chip");
  button->setIconSize({9, 9});
  button->setCursor(Qt::PointingHandCursor);
  button->hide();
  return button;
}

}  // namespace

ChipRow::ChipRow(const char* name, int most_lines)
    : most_lines_(most_lines), more_(make_chip(this)), menu_(new QMenu(this)) {
  setObjectName(name);
  setFixedHeight(chip_height);
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
  more_->setAccessibleName("More");
  more_->setMenu(menu_);
  more_->setPopupMode(QToolButton::InstantPopup);
  connect(menu_, &QMenu::aboutToShow, this, &ChipRow::fill_menu);
  hide();
}

void ChipRow::show_chips(std::vector<Chip> chips) {
  if (chips == chips_) return;
  chips_ = std::move(chips);
  for (std::size_t place = 0; place < chips_.size(); ++place) {
    if (place == buttons_.size())
      connect(buttons_.emplace_back(make_chip(this)), &QToolButton::clicked, this,
              [this, place] { announce(place); });
    dress(*buttons_[place], chips_[place]);
  }
  arrange();
  setVisible(!chips_.empty());
}

void ChipRow::announce(std::size_t place) {
  if (place >= chips_.size()) return;  // The chips have changed under an open menu.
  // A receiver may replace the chips, so it is given a copy.
  if (const std::optional<TagCondition> condition = chips_[place].condition) {
    Q_EMIT clicked(*condition);
  } else {
    Q_EMIT picked(place);
  }
}

void ChipRow::dress(QToolButton& button, const Chip& chip) {
  const QString whole = chip.condition ? shown(chip.condition->text()) : chip.text;
  const QString action = chip.is_active ? "Stop filtering by " : chip.condition ? "Filter by " : "";
  button.setText(label_of(chip));
  button.setIcon(icon_of(chip));
  button.setToolButtonStyle(chip.swatch ? Qt::ToolButtonTextBesideIcon : Qt::ToolButtonTextOnly);
  button.setEnabled(chip.condition || !chip.hint.isEmpty());
  button.setAccessibleName(action + whole);
  if (!chip.hint.isEmpty()) {
    button.setToolTip(as_tooltip(chip.hint));
    return set_tone(&button, chip.tone.c_str());
  }
  button.setToolTip(as_tooltip(action + whole +
                               (chip.is_suspect ? "\nIt is far more common in the tail than overall." : "")));
  set_tone(&button, chip.is_active ? "accent" : chip.is_suspect ? "alarm" : "");
}

void ChipRow::arrange() {
  constexpr int more_width = 50;
  QPoint next;
  int lines = 1;
  for (in_sight_ = 0; in_sight_ < chips_.size(); ++in_sight_) {
    // Qt leaves more room after an icon's text than a legend can spare.
    const int chip_width = buttons_[in_sight_]->sizeHint().width() - (chips_[in_sight_].swatch ? 8 : 0);
    if (next.x() > 0 && next.x() + chip_width > width() && lines < most_lines_)
      next = {0, lines++ * (chip_height + chip_gap)};
    const bool may_need_menu = lines == most_lines_ && in_sight_ + 1 < chips_.size();
    if (next.x() + chip_width + (may_need_menu ? chip_gap + more_width : 0) > width()) break;
    buttons_[in_sight_]->setGeometry({next, QSize(chip_width, chip_height)});
    next.rx() += chip_width + chip_gap;
  }
  for (std::size_t place = 0; place < buttons_.size(); ++place)
    buttons_[place]->setVisible(place < in_sight_);
  more_->setText(QString("+%1 ▾").arg(chips_.size() - in_sight_));
  more_->setGeometry({next, QSize(more_width, chip_height)});
  more_->setVisible(in_sight_ < chips_.size());
  setFixedHeight(next.y() + chip_height);
}

void ChipRow::fill_menu() {
  menu_->clear();
  for (std::size_t place = in_sight_; place < chips_.size(); ++place) {
    const Chip& chip = chips_[place];
    QAction* action = menu_->addAction(icon_of(chip), label_of(chip));
    action->setEnabled(chip.condition || !chip.hint.isEmpty());
    connect(action, &QAction::triggered, this, [this, place, condition = chip.condition] {
      // A tag's chip keeps its meaning even if the chips change under the open menu.
      if (!condition) return announce(place);
      Q_EMIT clicked(*condition);
    });
  }
}

}  // namespace cs::ui
