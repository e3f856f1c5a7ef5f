#include "plots/lane.hpp"

#include "core/text.hpp"
#include "style/lettering.hpp"

#include "style/theme.hpp"

namespace cs::ui {

Lane::Lane(Plot& plot, const TimelineContext& context, int heading_height)
    : context_(context),
      axes_(plot.make_axes({lane_left, heading_height, lane_right, heading_height == 0 ? 0 : 3})) {}

Lane::~Lane() { delete axes_; }  // It takes itself out of the plot's layout.

QRect Lane::panel() const { return axes_->outerRect().adjusted(lane_left, 0, -lane_right, 0); }

QRect Lane::heading_row() const {
  return {panel().topLeft(), QSize(panel().width(), axes_->margins().top())};
}

void Lane::write_heading(QPainter& painter, const QString& title,
                         std::vector<std::pair<QString, QColor>> figures) const {
  QRect room = panel().adjusted(8, 1, -8, 0);
  room.setHeight(19);
  painter.setFont(small_font());
  std::reverse(figures.begin(), figures.end());
  for (const auto& [words, colour] : figures) {
    painter.setPen(colour);
    room.setRight(room.right() - write_text(painter, room, Qt::AlignRight, words) - 18);
  }
  painter.setFont(strong_font());
  painter.setPen(colours().text);
  write_text(painter, room, Qt::AlignLeft, title, Qt::ElideMiddle);
}

void Lane::paint_budgets(QPainter& painter, const query::Subject& subject) const {
  QRegion labelled;
  for (const formula::Budget& budget : outline().budgets_of(subject)) {
    paint_budget(painter, *axes_, QCPAxis::atLeft, budget.limit, shown(budget.text), labelled);
  }
}

QRectF Lane::band(TimeRange range, double top, double height) const {
  const auto x = [this](Nanos time_ns) {
    return std::clamp(x_of(time_ns), axes_->left() - 2.0, axes_->right() + 3.0);
  };
  return {x(range.from), top, std::max(x(range.to) - x(range.from), 1.0), height};
}

void Lane::write_side_label(QPainter& painter, const QString& text) const {
  painter.setFont(small_font());
  painter.setPen(colours().muted);
  write_text(painter, QRect(0, panel().top(), lane_left - 7, panel().height()), Qt::AlignRight, text);
}

}  // namespace cs::ui
