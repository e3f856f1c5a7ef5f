#include "plots/counter_lane.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "style/theme.hpp"

namespace cs::ui {

using query::ValuePoint;

namespace {

// An axis limit that is a round number, yet close enough to `value` for the curve to fill a thin lane.
double limit_for(double value) {
  const double nice = nice_at_least(value);
  const double spacing = nice_at_least(nice / 5.5);
  return std::ceil(value / spacing) * spacing;
}

}  // namespace

const query::Curve<ValuePoint>& CounterLane::curve() const {
  static const query::Curve<ValuePoint> none;
  const auto found = curves().values.find(id_);
  return found == curves().values.end() ? none : found->second;
}

// Close up on a call, a counter that is read at intervals has at most one step in view, and the heading says
// as much as its line.
bool CounterLane::gives_way() const {
  if (!context().spotlight.thread() || call_lanes().lanes.empty()) return false;
  const TimeRange visible = window().visible();
  std::vector<const ValuePoint*> in_view;
  for (const ValuePoint& point : curve().points) {
    if (point.during.to >= visible.from && point.during.from < visible.to) in_view.push_back(&point);
  }
  const auto is_as_first = [&](const ValuePoint* point) {
    return point->min == point->max && point->mean == in_view.front()->mean;
  };
  return (in_view.size() <= 2 && counter().origin != CounterOrigin::value) ||
         std::ranges::all_of(in_view, is_as_first);
}

void CounterLane::refresh() {
  if (gives_way()) {
    line_.show(Qt::transparent);
    return set_ticks(y_axis(), {});
  }
  const bool is_gauge = counter().kind == CounterKind::gauge;
  const TimeRange visible = window().visible();
  // Points far outside the view are brought nearer, or rounding would bend the line when it is clipped.
  const auto near_view = [&](Nanos time_ns) {
    return std::clamp(time_ns, visible.from - 8 * visible.length(), visible.to + 8 * visible.length());
  };
  const auto has_pause = [this](TimeRange between) {
    const std::vector<TimeRange>& pauses = outline().pauses;
    return std::any_of(pauses.begin(), pauses.end(),
                       [&](TimeRange pause) { return !pause.within(between).empty(); });
  };
  bool estimated = false;
  const ValuePoint* previous = nullptr;
  for (const ValuePoint& point : curve().points) {
    const bool after_a_pause =
        previous != nullptr && (counter().origin == CounterOrigin::value
                                    ? has_pause({previous->during.to, point.during.from})
                                    : point.during.from > previous->during.to + curve().column_ns);
    if (!point.mean || after_a_pause) line_.add_gap();
    const ValuePoint* before = std::exchange(previous, &point);
    if (!point.mean) continue;
    estimated |= point.estimated;
    if (is_gauge) {
      // A gauge keeps its value until its next reading, as far as anyone knows.
      if (before != nullptr && before->mean && !after_a_pause &&
          point.during.to - before->during.to > 6 * ns_per_pixel())
        line_.add(near_view(point.during.to), *before->mean);
      line_.add(near_view(point.during.to), *point.mean);
    } else if (point.during.length() > 6 * ns_per_pixel()) {
      line_.add(near_view(point.during.from), *point.mean);
      line_.add(near_view(point.during.to), *point.mean);
    } else {
      line_.add(point.during.from + point.during.length() / 2, *point.mean);
    }
  }
  line_.show(colours().nth(outline().rank_of(id_)), estimated ? Qt::DashLine : Qt::SolidLine);
  fit_axis();
}

void CounterLane::fit_axis() {
  QCPRange range(0, 0);
  bool any = false;
  for (const ValuePoint& point : curve().points) {
    any |= point.mean.has_value();
    if (point.mean) range.expand(QCPRange(std::max(point.min, -1e240), std::min(point.max, 1e240)));
  }
  for (const formula::Budget& budget : outline().budgets_of(query::Subject::of(counter())))
    range.expand(budget.limit);
  const bool all_zero = range.size() == 0;
  range = {range.lower < 0 ? -limit_for(-range.lower) : 0, range.upper > 0 ? limit_for(range.upper)
                                                           : all_zero      ? 1
                                                                           : 0};
  Ticks ticks;
  const bool is_thin = room_for_ticks() < 3;
  for (const double tick : all_zero  ? std::vector<double>{0}
                           : is_thin ? std::vector{range.lower, range.upper}
                                     : linear_ticks(range, std::min(room_for_ticks(), 4))) {
    if (any && (tick != 0 || all_zero || range.lower < 0))
      ticks.emplace_back(tick, format_tick(counter(), tick));
  }
  set_ticks(y_axis(), ticks);
  // A pixel of room keeps a line at the very top or bottom from being clipped.
  const double pixel = range.size() / std::max(axes().height(), 10);
  y_axis().setRange(range.lower - pixel, range.upper + 2 * pixel);
}

void CounterLane::paint_data(QPainter& painter) const {
  if (gives_way()) return;
  const QColor colour = faded(colours().nth(outline().rank_of(id_)), 0.45F);
  for (const ValuePoint& point : curve().points) {
    if (!point.mean || point.min == point.max) continue;
    const int left = qRound(x_of(point.during.from));
    const int top = qRound(y_axis().coordToPixel(point.max));
    painter.fillRect(left, top, std::max(qRound(x_of(point.during.to)) - left, 1),
                     qRound(y_axis().coordToPixel(point.min)) - top + 1, colour);
  }
}

const ValuePoint* CounterLane::point_at(Nanos time_ns) const {
  const std::vector<ValuePoint>& points = curve().points;
  const auto next = std::partition_point(points.begin(), points.end(),
                                         [&](const ValuePoint& point) { return point.during.to < time_ns; });
  if (counter().kind == CounterKind::gauge) return next == points.begin() ? nullptr : &*std::prev(next);
  return next != points.end() && next->during.from <= time_ns ? &*next : nullptr;
}

void CounterLane::paint_limits(QPainter& painter) const {
  if (!gives_way()) paint_budgets(painter, query::Subject::of(counter()));
}

void CounterLane::paint_heading(QPainter& painter, std::optional<Nanos> cursor_ns) const {
  // Close up on one call, the mean of the range that the tables are for would mislead.
  const std::optional<TimeRange>& moment = context().spotlight.moment();
  const bool at_moment = !cursor_ns && moment && window().visible().contains(moment->from);
  if (at_moment) cursor_ns = moment->from + moment->length() / 2;
  const ValuePoint* point = cursor_ns ? point_at(*cursor_ns) : context().readings.of(id_);
  std::vector<std::pair<QString, QColor>> figures;
  if (point == nullptr || !point->mean) {
    figures.emplace_back(point != nullptr && cursor_ns ? "not counted" : "–", colours().muted);
  } else {
    if (point->estimated)
      figures.emplace_back(shown("counted " + format_share(point->coverage) + " of the time"),
                           colours().warning);
    if (cursor_ns && point->max > point->min)
      figures.emplace_back("up to " + format_reading(counter(), point->max), colours().muted);
    const bool is_mean = !cursor_ns && !window().following();
    if (at_moment && counter().kind == CounterKind::count)
      figures.emplace_back(
          shown("in the " + format_duration(static_cast<double>(point->during.length())) + " around it"),
          colours().muted);
    figures.emplace_back((!is_mean               ? ""
                          : window().selection() ? "mean of the selection "
                                                 : "mean ") +
                             format_reading(counter(), *point->mean, point->estimated),
                         cursor_ns ? colours().text : colours().muted);
  }
  const bool has_instances = outline().definitions->with_instances.contains(id_);
  write_heading(painter,
                (!has_instances                                ? ""
                 : context().lanes.by_instance().contains(id_) ? "▾ "
                                                               : "▸ ") +
                    title_of(counter()),
                figures);
}

std::optional<Lane::Hint> CounterLane::hint_at(QPoint pointer) const {
  const bool on_title = pointer.y() < axes().top() && pointer.x() < panel().left() + 160;
  if (!on_title || !outline().definitions->with_instances.contains(id_)) return std::nullopt;
  const bool expanded = context().lanes.by_instance().contains(id_);
  return Hint{{title_of(counter())},
              expanded ? "click to fold it up" : "click to see each thread or CPU",
              [&lanes = context().lanes, id = id_, expanded] { lanes.show_instances(id, !expanded); }};
}

}  // namespace cs::ui
