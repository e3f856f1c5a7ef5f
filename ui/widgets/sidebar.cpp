#include "widgets/sidebar.hpp"

#include "style/lettering.hpp"
#include "style/theme.hpp"

#include <QMouseEvent>
#include <QPainter>
#include <QStyledItemDelegate>

namespace cs::ui {
namespace {

constexpr int margin = 14;
constexpr int box_side = 13;
constexpr int name_start = margin + box_side + 8;

class CounterDelegate : public QStyledItemDelegate {
 public:
  using QStyledItemDelegate::QStyledItemDelegate;

  [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem& /*option*/,
                               const QModelIndex& index) const override {
    return {0, !index.data(CounterListModel::heading_role).toBool() ? 25 : index.row() == 0 ? 26 : 38};
  }

  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    painter->save();
    const QRect room = option.rect.adjusted(margin, 0, -margin + 2, 0);
    painter->setFont(small_font());
    painter->setPen(colours().muted);
    if (index.data(CounterListModel::heading_role).toBool()) {
      painter->drawText(room.adjusted(0, 0, 0, -4), Qt::AlignBottom, index.data().toString());
      painter->restore();
      return;
    }
    if (option.state.testFlag(QStyle::State_Selected)) painter->fillRect(option.rect, colours().selection);
    const int reading_width =
        write_text(*painter, room, Qt::AlignRight, index.data(CounterListModel::reading_role).toString());

    const bool available = index.flags().testFlag(Qt::ItemIsUserCheckable);
    const QRect name(name_start, room.top(), room.right() - reading_width - name_start - 6, room.height());
    painter->setFont(option.font);
    painter->setPen(available ? colours().text : colours().muted);
    write_text(*painter, name, Qt::AlignLeft, index.data().toString());

    const bool checked = index.data(Qt::CheckStateRole).toInt() == Qt::Checked;
    const QColor colour = colours().nth(index.data(CounterListModel::colour_role).toUInt());
    painter->setRenderHint(QPainter::Antialiasing);
    painter->setPen(checked ? colour : available ? colours().muted : colours().border);
    painter->setBrush(checked ? QBrush(colour) : QBrush());
    painter->drawRoundedRect(QRectF(margin + 0.5, room.center().y() - 5.5, box_side - 1, box_side - 1), 3, 3);
    painter->restore();
  }

  static bool is_on_box(const QPoint& position) { return position.x() < name_start - 2; }

 protected:
  bool editorEvent(QEvent* event, QAbstractItemModel* model, const QStyleOptionViewItem& /*option*/,
                   const QModelIndex& index) override {
    const auto* mouse = dynamic_cast<QMouseEvent*>(event);
    const auto* key = dynamic_cast<QKeyEvent*>(event);
    if (mouse != nullptr ? !is_on_box(mouse->pos()) : key == nullptr || key->key() != Qt::Key_Space)
      return false;
    if (event->type() == QEvent::MouseButtonRelease || event->type() == QEvent::KeyPress) {
      model->setData(index,
                     index.data(Qt::CheckStateRole).toInt() == Qt::Checked ? Qt::Unchecked : Qt::Checked,
                     Qt::CheckStateRole);
    }
    return true;
  }
};

}  // namespace

Sidebar::Sidebar(const OutlineFeed& feed, const ReadingsFeed& readings, SubjectChoice& subjects,
                 LaneChoice& lanes)
    : subjects_(subjects),
      model_(feed, readings, lanes),
      list_(new QListView),
      add_(make_link("+  Add counter or formula", "accent")),
      footnotes_(new Label("", "small", "muted")),
      why_(make_link("What would fix it?", "accent")) {
  setObjectName("sidebar");
  setMinimumWidth(190);
  QLineEdit* filter = make_filter("Filter counters");
  list_->setObjectName("counter_list");
  list_->setAccessibleName("Counters");
  list_->setModel(&model_);
  list_->setItemDelegate(new CounterDelegate(list_));
  list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  footnotes_->setObjectName("footnotes");
  footnotes_->setWordWrap(true);
  footnotes_->setContentsMargins(margin, 0, margin, 0);

  QBoxLayout* layout = column_in(this, {0, 10, 1, 10}, 4);
  QBoxLayout* head = row_in(nullptr, {11, 0, 11, 0});
  head->addWidget(filter);
  layout->addLayout(head);
  layout->addWidget(list_, 1);
  const auto add_link = [&](QToolButton* link, const char* name, void (Sidebar::*signal)()) {
    link->setObjectName(name);
    QBoxLayout* row = row_in(nullptr, {9, 0, 0, 0});
    row->addWidget(link, 0, Qt::AlignLeft);
    layout->addLayout(row);
    connect(link, &QToolButton::clicked, this, signal);
  };
  add_link(add_, "add_link", &Sidebar::add_wanted);
  layout->addWidget(footnotes_);
  add_link(why_, "why_link", &Sidebar::diagnosis_wanted);
  why_->setProperty("scale", "small");
  why_->hide();

  connect(filter, &QLineEdit::textChanged, &model_, &CounterListModel::set_filter);
  connect(&readings, &ReadingsFeed::changed, this, [this, &outline = feed.outline()] {
    footnotes_->setText(model_.footnotes().join("\n\n"));
    why_->setVisible(!outline.digest.imported &&
                     std::any_of(outline.counters.begin(), outline.counters.end(),
                                 [](const Counter& counter) { return !counter.problem.empty(); }));
  });
  connect(&subjects, &SubjectChoice::changed, this, &Sidebar::highlight_subject);
  connect(&model_, &QAbstractItemModel::modelReset, this, &Sidebar::highlight_subject);
  connect(list_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
          [this](const QItemSelection& selected) {
            if (selected.isEmpty()) return;
            if (const Counter* counter = model_.counter_at(selected.front().topLeft()))
              subjects_.choose(query::Subject::of(*counter));
          });
  highlight_subject();
}

void Sidebar::hide_links() {
  add_->hide();
  why_->setFixedHeight(0);
}

void Sidebar::highlight_subject() {
  const QSignalBlocker quiet(list_->selectionModel());
  list_->clearSelection();
  if (const std::optional<CounterId> counter = subjects_.counter())
    list_->selectionModel()->select(model_.index_for(*counter), QItemSelectionModel::Select);
  list_->viewport()->update();
}

}  // namespace cs::ui
