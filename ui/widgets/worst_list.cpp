#include "widgets/worst_list.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "plots/cause_style.hpp"
#include "style/lettering.hpp"
#include "style/theme.hpp"

#include <QPainter>
#include <QScopedValueRollback>
#include <QStyledItemDelegate>

namespace cs::ui {
namespace {

const char* words_before_scope(query::Cause cause) {
  switch (cause) {
    case query::Cause::blocked: return "blocked in ";
    case query::Cause::preempted: return "preempted in ";
    case query::Cause::page_faults: return "faults in ";
    case query::Cause::on_cpu: return "on CPU in ";
    case query::Cause::queued:
    case query::Cause::unknown: break;
  }
  return "in ";
}

// What a wait was for and who is to blame, or else the function that holds the excess. Empty if neither is
// known.
std::string culprit_in_short(const query::Explanation& call, const query::Outline& outline) {
  const query::Culprit& culprit = call.culprit;
  const Frame* function = culprit.activity.function();
  const std::optional<Awaited>& awaited = culprit.activity.awaited;
  if (!awaited && function == nullptr) return "";
  // Being preempted is no function's doing.
  if (!awaited)
    return (call.cause == query::Cause::preempted ? "preempted, and on CPU in "
                                                  : words_before_scope(call.cause)) +
           function->function;
  const std::string place = function == nullptr ? "" : " in " + function->function;
  if (culprit.holders.empty()) return awaited->word() + place;
  const std::string& holder = outline.thread(culprit.holders.front().thread).name;
  return awaited->word() + (awaited->kind == WaitKind::join ? " of " : " held by ") + holder + "," + place;
}

class WorstDelegate : public QStyledItemDelegate {
 public:
  WorstDelegate(const TableModel& rows, const DistributionFeed& feed, const TimeWindow& window,
                const query::Outline& outline, QObject* parent)
      : QStyledItemDelegate(parent), rows_(rows), feed_(feed), window_(window), outline_(outline) {}

  [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem& /*option*/,
                               const QModelIndex& /*index*/) const override {
    return {0, 26};
  }

  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    const int row = index.row();
    const char* measure = feed_.distribution().is_timed() ? "duration_ns" : "value";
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
    const Nanos resolution_ns = window_.whole().to < second ? microsecond : millisecond;
    const int time_width =
        text_width(option.font, shown(format_time(window_.whole().to, resolution_ns)).replace('1', '0')) + 6;
    write(take(time_width), Qt::AlignLeft, colours().muted,
          start_ns ? shown(outline_.digest.axis.format(static_cast<Nanos>(*start_ns), resolution_ns))
                   : "folded");
    write(take(58), Qt::AlignRight, colours().text, rows_.display(row, measure));
    QRect bar = take(std::clamp(room.width() / 4 - 28, 20, 110)).adjusted(0, 7, 0, -7);
    if (size > 0) bar.setWidth(std::max(qRound(bar.width() * size / std::max(largest, size)), 2));
    const std::vector<query::Explanation>& calls = feed_.distribution().calls;
    const query::Explanation* call =
        row < std::ssize(calls) ? &calls[static_cast<std::size_t>(row)] : nullptr;
    if (size > 0)
      call != nullptr ? paint_breakdown(*painter, bar, *call) : painter->fillRect(bar, colours().accent);
    const bool has_cause = call != nullptr && !call->brief.empty();
    if (call != nullptr && call->suspect) {
      const QString suspect =
          QFontMetrics(small_font())
              .elidedText(shown(call->suspect->condition.text()), Qt::ElideMiddle, room.width() / 2);
      painter->setFont(small_font());
      write(room, Qt::AlignRight, colours().alarm, suspect);
      painter->setFont(option.font);
      room.setRight(room.right() - text_width(small_font(), suspect) - 10);
    }
    write(room, Qt::AlignLeft, has_cause ? colours().text : colours().muted,
          has_cause ? cause_to_fit(*call, option.font, room.width()) : describe(row, size));
    painter->restore();
  }

 private:
  // The place matters more than the amount, which the bar shows too.
  [[nodiscard]] QString cause_to_fit(const query::Explanation& call, const QFont& font, int width) const {
    if (text_width(font, shown(call.brief)) <= width) return shown(call.brief);
    if (call.cause == query::Cause::queued) {
      if (call.meanwhile.empty()) return "queued";
      const auto& scopes = call.meanwhile.front().calls;
      return shown("queued behind " +
                   outline_.name(std::ranges::max(scopes, {}, &query::InnerScope::total_ns).name).text);
    }
    if (!call.meanwhile.empty()) return shown(call.brief);
    if (const std::string culprit = culprit_in_short(call, outline_); !culprit.empty()) return shown(culprit);
    return shown(call.where ? words_before_scope(call.cause) + outline_.name(*call.where).text : call.brief);
  }

  [[nodiscard]] QString describe(int row, double size) const {
    QStringList parts;
    if (const double median = feed_.distribution().overall.p50.value_or(0); median > 0 && size > 0) {
      parts.append(QString("%1× the median").arg(size / median, 0, 'f', size / median < 10 ? 1 : 0));
    }
    if (!is_missing(rows_.at(row, "thread_name"))) parts.append("on " + rows_.display(row, "thread_name"));
    return parts.join(", ");
  }

  const TableModel& rows_;
  const DistributionFeed& feed_;
  const TimeWindow& window_;
  const query::Outline& outline_;
};

}  // namespace

WorstList::WorstList(const DistributionFeed& feed, Spotlight& spotlight, const TimeWindow& window,
                     const query::Outline& outline)
    : feed_(feed), spotlight_(spotlight) {
  setObjectName("worst_list");
  setAccessibleName("Worst calls");
  setModel(&model_);
  setItemDelegate(new WorstDelegate(model_, feed, window, outline, this));
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setUniformItemSizes(true);
  viewport()->setCursor(Qt::PointingHandCursor);
  connect(&feed, &DistributionFeed::changed, this, &WorstList::refresh);
  connect(&spotlight, &Spotlight::inspection_changed, this, [this] {
    if (!spotlight_.inspection()) clearSelection();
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
  model_.set_table(feed_.distribution().worst_rows);
  // What a screen reader says, and a tooltip shows, is the whole line.
  setModelColumn(static_cast<int>(
      model_.table().find_column("explanation").value_or(model_.table().find_column("value").value_or(0))));
}

void WorstList::go_by(int rows) {
  if (model_.rowCount() == 0) return;
  setCurrentIndex(model_.index(
      selectedIndexes().isEmpty() ? 0 : std::clamp(currentIndex().row() + rows, 0, model_.rowCount() - 1),
      modelColumn()));
}

void WorstList::go_to(int row) {
  const query::Distribution& distribution = feed_.distribution();
  const auto place = static_cast<std::size_t>(row);
  if (place < distribution.calls.size()) return spotlight_.open_call(distribution.calls[place].call);
  if (place >= distribution.highest.size()) return;
  const Sample& sample = distribution.highest[place];
  spotlight_.show_moment({sample.time_ns - sample.interval_ns, sample.time_ns});
}

}  // namespace cs::ui
