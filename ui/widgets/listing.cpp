#include "widgets/listing.hpp"

#include "widgets/parts.hpp"

#include <QHeaderView>
#include <QKeyEvent>

namespace cs::ui {

Listing::Listing(CostTable* table) : table_(table), bar_(new QScrollBar(Qt::Vertical)) {
  QBoxLayout* layout = row_in(this);
  layout->addWidget(table_, 1);
  layout->addWidget(bar_);
  bar_->setObjectName(table->objectName() + "_bar");
  bar_->setAccessibleName("Position in the listing");
  bar_->hide();
  setFocusProxy(table_);
  table_->installEventFilter(this);
  table_->viewport()->installEventFilter(this);
  connect(bar_, &QScrollBar::valueChanged, this,
          [this](int value) { scroll_to(value == bar_->maximum() ? all_rows_ : value * rows_per_notch()); });
}

std::int64_t Listing::rows_in_sight() const {
  return std::max(table_->viewport()->height() / table_->verticalHeader()->defaultSectionSize(), 1);
}

query::PageWanted Listing::wanted() const { return {first_row_, rows_in_sight(), longest_whole}; }

void Listing::show_page(const query::ListingPage& page) {
  all_rows_ = page.all_rows;
  const bool paged = all_rows_ > longest_whole;
  if (paged != is_paged()) {
    table_->sortByColumn(-1, Qt::AscendingOrder);
    table_->setSortingEnabled(!paged);
    table_->setVerticalScrollBarPolicy(paged ? Qt::ScrollBarAlwaysOff : Qt::ScrollBarAsNeeded);
    bar_->setVisible(paged);
  }
  const QSignalBlocker quiet(bar_);
  bar_->setRange(0, static_cast<int>(last_start() / rows_per_notch()));
  bar_->setPageStep(static_cast<int>(rows_in_sight()));
  if (!bar_->isSliderDown())
    bar_->setValue(static_cast<int>(first_row_.value_or(last_start()) / rows_per_notch()));
}

void Listing::scroll_to(std::int64_t row) {
  first_row_ = row >= last_start() ? std::nullopt : std::optional(std::max<std::int64_t>(row, 0));
  Q_EMIT wanted_changed();
}

bool Listing::take_key(int key) {
  const int row = table_->currentIndex().row();
  const std::int64_t by = key == Qt::Key_PageUp                                         ? -rows_in_sight()
                          : key == Qt::Key_PageDown                                     ? rows_in_sight()
                          : key == Qt::Key_Up && row <= 0                               ? -1
                          : key == Qt::Key_Down && row == table_->rows().rowCount() - 1 ? 1
                                                                                        : 0;
  if (by != 0) scroll_to(first_row_.value_or(last_start()) + by);
  return by != 0;
}

bool Listing::eventFilter(QObject* watched, QEvent* event) {
  if (!is_paged()) return false;
  if (event->type() == QEvent::Resize && watched == table_) Q_EMIT wanted_changed();
  if (event->type() == QEvent::KeyPress) return take_key(static_cast<QKeyEvent*>(event)->key());
  const int turn = event->type() == QEvent::Wheel ? static_cast<QWheelEvent*>(event)->angleDelta().y() : 0;
  if (turn != 0) scroll_to(first_row_.value_or(last_start()) - (turn + (turn < 0 ? -39 : 39)) / 40);
  return turn != 0;
}

}  // namespace cs::ui
