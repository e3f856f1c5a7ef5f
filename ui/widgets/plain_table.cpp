#include "widgets/plain_table.hpp"

#include "core/table_model.hpp"
#include "style/lettering.hpp"
#include "style/theme.hpp"

#include <QHeaderView>
#include <QPainter>

namespace cs::ui {
namespace {

constexpr int padding = 8;
constexpr int row_height = 26;

// Only a TableModel has indents. Other models give that role's number another meaning.
int indent_of(const QModelIndex& index) {
  return qobject_cast<const TableModel*>(index.model()) == nullptr
             ? 0
             : 14 * index.data(TableModel::indent_role).toInt();
}

// The arrow is part of the title, so that titles stay in line with their numbers.
class Header : public QHeaderView {
 public:
  Header() : QHeaderView(Qt::Horizontal) { setSectionsClickable(true); }

 protected:
  void initStyleOptionForIndex(QStyleOptionHeader* option, int section) const override {
    QHeaderView::initStyleOptionForIndex(option, section);
    if (option->sortIndicator != QStyleOptionHeader::None)
      option->text += sortIndicatorOrder() == Qt::AscendingOrder ? " ▴" : " ▾";
    option->sortIndicator = QStyleOptionHeader::None;
  }

  [[nodiscard]] QSize sectionSizeFromContents(int section) const override {
    const QString title = model()->headerData(section, Qt::Horizontal).toString();
    return {text_width(font(), title + " ▾") + 2 * padding, row_height + 2};
  }
};

}  // namespace

void CellDelegate::paint_background(QPainter& painter, const QStyleOptionViewItem& option) {
  if (option.state.testFlag(QStyle::State_Selected)) painter.fillRect(option.rect, colours().selection);
}

void CellDelegate::paint_text(QPainter& painter, const QStyleOptionViewItem& option, const QModelIndex& index,
                              const QColor& colour) {
  const QRect room = option.rect.adjusted(padding + indent_of(index), 0, -padding, 0);
  QFont font = option.font;
  if (qobject_cast<const TableModel*>(index.model()) != nullptr &&
      (index.data(TableModel::alarm_role).toBool() || index.data(TableModel::good_role).toBool()))
    font.setWeight(QFont::DemiBold);
  painter.setPen(colour);
  painter.setFont(font);
  write_text(painter, room, Qt::Alignment(index.data(Qt::TextAlignmentRole).toInt()),
             index.data().toString());
}

void CellDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option,
                         const QModelIndex& index) const {
  painter->save();
  paint_background(*painter, option);
  if (const QVariant share = index.data(TableModel::bar_role); share.toDouble() > 0) {
    QRectF bar = option.rect.adjusted(padding, 4, -3, -4);
    bar.setWidth(std::max(bar.width() * share.toDouble(), 1.0));
    painter->setRenderHint(QPainter::Antialiasing);
    painter->setPen(Qt::NoPen);
    painter->setBrush(index.data(TableModel::alarm_role).toBool()  ? faded(colours().alarm, 0.25F)
                      : index.data(TableModel::good_role).toBool() ? faded(colours().good, 0.25F)
                                                                   : colours().bar);
    painter->drawRoundedRect(bar, 2, 2);
  }
  paint_text(*painter, option, index,
             index.data(TableModel::alarm_role).toBool()   ? colours().alarm
             : index.data(TableModel::good_role).toBool()  ? colours().good
             : index.data(TableModel::faint_role).toBool() ? colours().muted
                                                           : colours().text);
  painter->restore();
}

QSize CellDelegate::sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const {
  return {text_width(option.font, index.data().toString()) + 2 * padding + indent_of(index) + 4, row_height};
}

PlainTable::PlainTable(const QString& name) {
  setAccessibleName(name);
  setHorizontalHeader(new Header);
  setItemDelegate(new CellDelegate(this));
  setShowGrid(false);
  setWordWrap(false);
  setTabKeyNavigation(false);
  setSelectionBehavior(SelectRows);
  setSelectionMode(SingleSelection);
  setEditTriggers(NoEditTriggers);
  setHorizontalScrollMode(ScrollPerPixel);
  verticalHeader()->hide();
  verticalHeader()->setSectionResizeMode(QHeaderView::Fixed);
  verticalHeader()->setDefaultSectionSize(row_height);
  horizontalHeader()->setHighlightSections(false);
  horizontalHeader()->setResizeContentsPrecision(40);
}

}  // namespace cs::ui
