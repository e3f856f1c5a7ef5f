#include "widgets/source_view.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "plots/flame_style.hpp"
#include "style/lettering.hpp"
#include "style/theme.hpp"
#include "widgets/editor.hpp"

#include <QScrollBar>
#include <QStyledItemDelegate>

namespace cs::ui {
namespace {

// A line's time over its bar, its number, and its text.
class SourceLineDelegate : public QStyledItemDelegate {
 public:
  SourceLineDelegate(const SourceModel& model, QObject* parent)
      : QStyledItemDelegate(parent), model_(model) {}

  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    const query::FlameTime time = model_.time_at(index.row());
    const auto time_ns = static_cast<double>(time.total_ns());
    const QRectF row = option.rect;
    const QRectF gutter(row.left(), row.top() + 1, 58, row.height() - 2);
    painter->save();
    if (option.state.testFlag(QStyle::State_Selected)) painter->fillRect(row, colours().selection);
    painter->setFont(small_font());
    if (time_ns > 0) {
      QRectF bar = gutter;
      bar.setWidth(std::max(gutter.width() * time_ns / static_cast<double>(model_.most_ns()), 1.0));
      fill_with_time(*painter, bar, time, FrameLook::plain);
      painter->setPen(colours().text);
      write_text(*painter, gutter.adjusted(0, 0, -4, 0), Qt::AlignRight, shown(format_duration(time_ns)));
    }
    const QString last = QString::number(model_.line_at(model_.rowCount() - 1));
    const QRectF number(gutter.right(), row.top(), 8 + 7 * static_cast<double>(last.size()), row.height());
    painter->setPen(colours().muted);
    write_text(*painter, number, Qt::AlignRight, QString::number(model_.line_at(index.row())));
    painter->setFont(font_);
    painter->setPen(time_ns > 0 ? colours().text : colours().muted);
    write_text(*painter, QRectF(QPointF(number.right() + 8, row.top()), row.bottomRight()), Qt::AlignLeft,
               index.data().toString());
    painter->restore();
  }

  [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem& /*option*/,
                               const QModelIndex& /*index*/) const override {
    return {100, 18};
  }

 private:
  const SourceModel& model_;
  QFont font_ = code_font();
};

}  // namespace

SourceView::SourceView()
    : title_(new Label("", "heading")),
      open_(make_link("Open in editor", "accent")),
      note_(new Label("", "small", "warning")),
      lines_(new QListView) {
  setObjectName("source");
  setMinimumWidth(220);
  title_->setObjectName("source_title");
  open_->setObjectName("open_in_editor");
  open_->setProperty("scale", "small");
  note_->setObjectName("source_note");
  note_->setWordWrap(true);
  lines_->setObjectName("source_lines");
  lines_->setAccessibleName("Source lines");
  lines_->setUniformItemSizes(true);
  lines_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  lines_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
  lines_->setItemDelegate(new SourceLineDelegate(model_, this));
  lines_->setModel(&model_);
  QBoxLayout* head = row_in(nullptr, {1, 0, 0, 0}, 6);
  head->addWidget(title_, 1);
  head->addWidget(open_);
  head->addStrut(18);
  QBoxLayout* layout = column_in(this, {}, 3);
  layout->addLayout(head);
  layout->addWidget(note_);
  layout->addWidget(lines_, 1);
  connect(&model_, &SourceModel::modelReset, this, &SourceView::show_lines);
  connect(open_, &QToolButton::clicked, this, [this] { open_row(lines_->currentIndex().row()); });
  connect(lines_, &QListView::doubleClicked, this, [this](const QModelIndex& line) { open_row(line.row()); });
}

void SourceView::show_node(const query::FlameNode& node) {
  frame_ = node.frame;
  scroll_position_ = lines_->verticalScrollBar()->value();
  current_row_ = lines_->currentIndex().row();
  model_.show_node(node);
}

void SourceView::open_row(int row) {
  open_in_editor(this, frame_->file, row < 0 ? frame_->line : model_.line_at(row));
}

void SourceView::show_lines() {
  const SourceFile& file = model_.file();
  const QString name = shown(std::filesystem::path(file.path).filename().string());
  title_->setText(frame_->function.empty() ? "Source"
                  : name.isEmpty()         ? shown(frame_->function)
                                           : name + "  ·  " + shown(frame_->function));
  title_->setToolTip(as_tooltip(shown(file.path)));
  open_->setVisible(!file.lines.isEmpty());
  const bool has_changed = recorded_.isValid() && file.modified > recorded_;
  note_->setText(frame_->function.empty() ? "Click a frame to see its lines."
                 : file.path.empty()      ? "This frame has no line information."
                 : !file.problem.empty()  ? sentence(file.problem)
                 : has_changed ? "This file is newer than the recording, so its lines may have moved."
                 : model_.is_too_short()
                     ? "This file is shorter than the one that the program was built from."
                     : "");
  set_tone(note_, file.lines.isEmpty() ? "muted" : "warning");
  note_->setVisible(!note_->text().isEmpty());

  layout()->activate();
  lines_->doItemsLayout();
  const std::pair now{frame_->function, file.path};
  const bool stays = std::exchange(in_view_, now) == now && model_.time_at(current_row_).total_ns() > 0;
  lines_->setCurrentIndex(model_.index(stays ? current_row_ : model_.hottest_row()));
  if (stays) return lines_->verticalScrollBar()->setValue(scroll_position_);
  lines_->scrollTo(lines_->currentIndex(), QAbstractItemView::PositionAtCenter);
}

}  // namespace cs::ui
