// The look that every table shares: whole rows, no grid, a cost bar inside its cell.
#pragma once

#include <QStyledItemDelegate>
#include <QTableView>

namespace cs::ui {

class CellDelegate : public QStyledItemDelegate {
 public:
  using QStyledItemDelegate::QStyledItemDelegate;

  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
  [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;

 protected:
  static void paint_background(QPainter& painter, const QStyleOptionViewItem& option);
  static void paint_text(QPainter& painter, const QStyleOptionViewItem& option, const QModelIndex& index,
                         const QColor& colour);
};

class PlainTable : public QTableView {
 public:
  explicit PlainTable(const QString& name);
};

}  // namespace cs::ui
