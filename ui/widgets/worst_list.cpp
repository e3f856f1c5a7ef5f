#include "widgets/worst_list.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "plots/cause_style.hpp"
#include "widgets/lettering.hpp"
#include "widgets/theme.hpp"

#include <QPainter>
#include <QScopedValueRollback>
#include <QStyledItemDelegate>

namespace cs::ui {
namespace {

class WorstDelegate : public QStyledItemDelegate {
 public:
  WorstDelegate(const TableModel& rows, const SessionView& view, QObject* parent)
      : QStyledItemDelegate(parent), rows_(rows), view_(view) {}

  [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem& /*option*/,
                               const QModelIndex& /*index*/) const override {
    return {0, 26};
  }

  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    const int row = index.row();
    const char* measure = rows_.table().find_column("value") ? "value" : "duration_ns";
    const double size = number_in(rows_.at(row, measure)).value_or(0);
    const double largest = number_in(rows_.at(0, measure)).value_or(0);
    const std::optional<double> start_ns = number_in(rows_.at(row, "start_ns"));

    painter->save();
    if (option.state.testFlag(QStyle::State_Selected)) painter->fillRect(option.rect, colours().selection);
    QRect room = option.rect.adjusted(14, 0, -12, 0);
    const auto take = [&room](int width) {
      const QRect part(room.left(), room.top(), width, room.height());
      room.setLeft(room.left() + width + 10);
      return part;
    };
    const auto write = [&](const QRect& place, Qt::Alignment alignment, const QColor& colour,
                           const QString& text) {
      painter->setPen(colour);
      write_text(*painter, place, alignment, text);
    };
    painter->setFont(option.font);
    const Nanos resolution_ns = view_.window().whole().to < second ? microsecond : millisecond;
    const int time_width =
        text_width(option.font,
                   shown(format_time(view_.window().whole().to, resolution_ns)).replace('1', '0')) +
        6;
    write(take(time_width), Qt::AlignLeft, colours().muted,
          start_ns ? shown(view_.outline().digest.axis.format(static_cast<Nanos>(*start_ns), resolution_ns))
                   : "folded");
    write(take(58), Qt::AlignRight, colours().text, rows_.display(row, measure));
    QRect bar = take(std::clamp(room.width() / 4 - 28, 20, 110)).adjusted(0, 7, 0, -7);
    if (size > 0) bar.setWidth(std::max(qRound(bar.width() * size / std::max(largest, size)), 2));
    const std::vector<query::Explanation>& calls = view_.distribution().calls;
    const query::Explanation* call =
        row < std::ssize(calls) ? &calls[static_cast<std::size_t>(row)] : nullptr;
    if (size > 0)
      call != nullptr ? paint_breakdown(*painter, bar, *call) : painter->fillRect(bar, colours().accent);
    const bool has_cause = call != nullptr && !call->brief.empty();
    write(room, Qt::AlignLeft, has_cause ? colours().text : colours().muted,
          has_cause ? cause_to_fit(*call, option.font, room.width()) : describe(row, size));
    painter->restore();
  }

 private:
  // The scope matters more than the amount, which the bar shows too.
  [[nodiscard]] QString cause_to_fit(const query::Explanation& call, const QFont& font, int width) const {
    if (!call.where || text_width(font, shown(call.brief)) <= width) return shown(call.brief);
    constexpr std::array<const char*, query::cause_names.size()> words{"blocked in ", "preempted in ",
                                                                       "faults in ", "on CPU in ", "in "};
    return words.at(index_of(call.cause)) + shown(view_.outline().name(*call.where).text);
  }

  [[nodiscard]] QString describe(int row, double size) const {
    QStringList parts;
    if (const double median = view_.distribution().p50.value_or(0); median > 0 && size > 0) {
      parts.append(QString("%1× the median").arg(size / median, 0, 'f', size / median < 10 ? 1 : 0));
    }
    if (!is_missing(rows_.at(row, "thread_name"))) parts.append("on " + rows_.display(row, "thread_name"));
    return parts.join(", ");
  }

  const TableModel& rows_;
  const SessionView& view_;
};

}  // namespace

WorstList::WorstList(SessionView& view) : view_(view) {
  setObjectName("worst_list");
  setAccessibleName("Worst calls");
  setModel(&model_);
  setItemDelegate(new WorstDelegate(model_, view, this));
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setUniformItemSizes(true);
  viewport()->setCursor(Qt::PointingHandCursor);
  connect(&view, &SessionView::distribution_changed, this, &WorstList::refresh);
  connect(&view, &SessionView::inspection_changed, this, [this] {
    if (!view_.inspection()) clearSelection();
  });
  connect(this, &QListView::clicked, this, [this](const QModelIndex& index) { go_to(index.row()); });
  connect(selectionModel(), &QItemSelectionModel::selectionChanged, this,
          [this](const QItemSelection& selected) {
            if (!updating_ && !selected.isEmpty()) go_to(selected.front().top());
          });
  refresh();
}

void WorstList::refresh() {
  const QScopedValueRollback guard(updating_, true);
  model_.set_table(view_.distribution().worst_rows);
  // What a screen reader says, and a tooltip shows, is the whole line.
  setModelColumn(static_cast<int>(
      model_.table().find_column("explanation").value_or(model_.table().find_column("value").value_or(0))));
}

void WorstList::step(int by) {
  if (model_.rowCount() == 0) return;
  setCurrentIndex(model_.index(
      selectedIndexes().isEmpty() ? 0 : std::clamp(currentIndex().row() + by, 0, model_.rowCount() - 1),
      modelColumn()));
}

void WorstList::go_to(int row) {
  if (const std::vector<query::Explanation>& calls = view_.distribution().calls; row < std::ssize(calls))
    return view_.open_call(calls[static_cast<std::size_t>(row)].call);
  const auto* start_ns = std::get_if<std::int64_t>(&model_.at(row, "start_ns"));
  const auto* duration_ns = std::get_if<std::int64_t>(&model_.at(row, "duration_ns"));
  if (start_ns != nullptr && duration_ns != nullptr) view_.show_moment({*start_ns, *start_ns + *duration_ns});
}

}  // namespace cs::ui
