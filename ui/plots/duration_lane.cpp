#include "plots/duration_lane.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "style/theme.hpp"

namespace cs::ui {
namespace {

using query::DurationPoint;

// A log axis has no place for 0.
double duration_height_of(Nanos duration_ns) { return static_cast<double>(std::max<Nanos>(duration_ns, 1)); }

QColor heat_colour(float strength) {
  return strength < 0.5F
             ? blend(blend(colours().panel, colours().accent, 0.6F), colours().accent, 2 * strength)
             : blend(colours().accent, colours().warning, 2 * strength - 1);
}

QString labelled(const char* label, std::optional<double> duration_ns) {
  return label + (duration_ns ? shown(format_duration(*duration_ns)) : "–");
}

}  // namespace

DurationLane::DurationLane(Plot& plot, const TimelineContext& context) : Lane(plot, context, 21) {
  y_axis().setScaleType(QCPAxis::stLogarithmic);
}

void DurationLane::refresh() {
  const auto& [points, column_ns, coarse] = curves().durations;
  std::int64_t calls = 0;
  std::int64_t stretches = 0;
  for (Nanos end_ns = -end_of_time; const DurationPoint& point : points) {
    calls += point.count;
    stretches += point.during.from - std::exchange(end_ns, point.during.to) > 3 * column_ns ? 1 : 0;
  }
  // Sparse calls are drawn as dots, since a line through them would suggest calls that are not there.
  const bool as_dots = calls < 3 * std::ssize(points) || 4 * stretches > std::ssize(points);
  const bool heat = context().lanes.shows_heat_map();
  Nanos lowest_ns = end_of_time;
  Nanos highest_ns = 0;
  Nanos previous_ns = 0;
  for (const DurationPoint& point : points) {
    const bool after_a_gap = point.during.from - std::exchange(previous_ns, point.during.to) > 3 * column_ns;
    // The three lines bend at the same times, so that they never cross.
    for (const auto& [line, value] : {std::pair{&p50_, as_dots ? std::nullopt : point.p50_ns},
                                      {&p99_, as_dots ? std::nullopt : point.p99_ns},
                                      {&worst_, point.worst.duration_ns}}) {
      if (as_dots || after_a_gap || !value) line->add_gap();
      if (value && !heat) line->add(point.worst.end_ns, duration_height_of(*value));
    }
    if (heat && !point.heat.empty())
      lowest_ns =
          std::min(lowest_ns, 2 * static_cast<Nanos>(Histogram::low_edge(point.heat.front().first_bin)));
    lowest_ns = std::min(lowest_ns, point.p50_ns.value_or(point.worst.duration_ns));
    highest_ns = std::max(highest_ns, point.worst.duration_ns);
  }
  for (const formula::Budget& budget :
       outline().budgets_of(context().subjects.timed_subject().value_or(query::Subject())))
    highest_ns = std::max(highest_ns, points.empty() ? 0 : static_cast<Nanos>(std::min(budget.limit, 1e17)));
  p50_.show(colours().accent);
  p99_.show(colours().warning);
  worst_.show(colours().alarm);
  fit_axis(lowest_ns, highest_ns);
}

void DurationLane::fit_axis(Nanos lowest_ns, Nanos highest_ns) {
  if (lowest_ns > highest_ns) return set_ticks(y_axis(), {});
  // The limits are round numbers, so that the axis holds still while the data moves.
  const QCPRange range(nice_at_least(duration_height_of(lowest_ns) / 4),
                       nice_at_least(duration_height_of(highest_ns) * 1.15));
  y_axis().setRange(range);
  Ticks ticks;
  for (const double tick : log_ticks(range, std::max(room_for_ticks(), 2)))
    ticks.emplace_back(tick, without_trailing_zeros(format_duration(tick)));
  set_ticks(y_axis(), ticks);
}

// Strength follows the logarithm of the count, so that one call still shows beside a million.
void DurationLane::paint_heat(QPainter& painter) const {
  const std::vector<DurationPoint>& points = curves().durations.points;
  const auto weight = [&](const DurationPoint& point, const query::HeatCell& cell) {
    return std::log(std::max(cell.count * static_cast<float>(curves().durations.column_ns) /
                                 static_cast<float>(point.during.length()),
                             1.0F));
  };
  float most = 1;
  for (const DurationPoint& point : points) {
    for (const query::HeatCell& cell : point.heat) most = std::max(most, weight(point, cell));
  }
  const auto y_of = [this](Histogram::Bin bin) {
    return qRound(y_axis().coordToPixel(std::max(Histogram::low_edge(bin), 1.0)));
  };
  for (const DurationPoint& point : points) {
    const int left = qRound(x_of(point.during.from));
    const int width = std::max(qRound(x_of(point.during.to)) - left, 2);
    for (const query::HeatCell& cell : point.heat) {
      const int top = y_of(cell.first_bin + query::HeatCell::bins);
      painter.fillRect(left, top, width, std::max(y_of(cell.first_bin) - top, 2),
                       heat_colour(weight(point, cell) / most));
    }
  }
}

void DurationLane::paint_data(QPainter& painter) const {
  if (context().lanes.shows_heat_map()) paint_heat(painter);

  const std::vector<DurationPoint>& points = curves().durations.points;
  for (const DurationPoint& point : points) {
    if (point.folded)
      painter.fillRect(QRectF(QPointF(x_of(point.during.from), axes().top()),
                              QPointF(x_of(point.during.to) + 1, axes().bottom())),
                       faded(colours().warning, 0.15F));
  }
  if (!points.empty() || context().feed.busy()) return;
  painter.setFont(small_font());
  painter.setPen(colours().muted);
  painter.drawText(panel(), Qt::AlignCenter, "None ended in this range");
}

const DurationPoint* DurationLane::point_near(double x) const {
  const auto& [points, column_ns, coarse] = curves().durations;
  const double reach =
      std::max(5.0, static_cast<double>(column_ns) / static_cast<double>(ns_per_pixel()) / 2);
  const DurationPoint* slowest = nullptr;
  for (const DurationPoint& point : points) {
    if (std::abs(x_of(point.worst.end_ns) - x) <= reach &&
        (slowest == nullptr || slower(point.worst, slowest->worst)))
      slowest = &point;
  }
  return slowest;
}

void DurationLane::paint_limits(QPainter& painter) const {
  if (const std::optional<query::Subject>& subject = context().subjects.timed_subject())
    paint_budgets(painter, *subject);
}

void DurationLane::paint_heading(QPainter& painter, std::optional<Nanos> cursor_ns) const {
  const std::optional<query::Subject>& subject = context().subjects.timed_subject();
  if (!subject) return;
  const query::Distribution& all = context().distribution_feed.distribution();
  std::array<std::optional<double>, 3> figures;
  if (const DurationPoint* point = cursor_ns ? point_near(x_of(*cursor_ns)) : nullptr) {
    figures = {point->p50_ns, point->p99_ns, point->worst.duration_ns};
  } else if (!cursor_ns && all.subject == subject) {
    figures = {all.overall.p50, all.overall.p99, all.overall.worst};
  }
  const bool any = figures[2].has_value();
  const bool heat = context().lanes.shows_heat_map();
  std::vector<std::pair<QString, QColor>> words{
      {any ? labelled("p50 ", figures[0]) : "p50", heat ? colours().muted : colours().accent},
      {any ? labelled("p99 ", figures[1]) : "p99", heat ? colours().muted : colours().warning},
      {any ? labelled("worst ", figures[2]) : "worst", heat ? colours().muted : colours().alarm}};
  if (any && !cursor_ns && window().selection())
    words.insert(words.begin(), {window().describe_figures() + ":", colours().muted});
  write_heading(painter,
                shown(subject->name) +
                    (subject->kind == query::Subject::Kind::event_type ? "  ·  cost" : "  ·  duration") +
                    (all.tags.empty() ? "" : " of all calls") + (heat ? "  ·  heat map" : "") + " ▾",
                words);
}

// At the live edge, calls slide past the pointer too fast to be worth explaining one by one.
std::string DurationLane::brief_of(const query::WorstCall& call) const {
  const std::vector<query::Explanation>& listed = context().distribution_feed.distribution().calls;
  const auto known = std::ranges::find(listed, call, &query::Explanation::call);
  if (known != listed.end()) return known->brief;
  return window().following() ? "" : context().spotlight.brief_of(call);
}

std::optional<Lane::Hint> DurationLane::hint_at(QPoint pointer) const {
  if (pointer.y() < axes().top() && pointer.x() < panel().left() + 200) {
    const bool heat = context().lanes.shows_heat_map();
    return Hint{{heat ? "Heat map" : "Percentiles and worst"},
                heat ? "click for the lines (H)" : "click for the heat map (H)",
                [&lanes = context().lanes, heat] { lanes.show_heat_map(!heat); }};
  }
  const DurationPoint* point = point_near(pointer.x());
  const std::optional<query::Subject>& subject = context().subjects.timed_subject();
  if (point == nullptr || !subject) return std::nullopt;
  const TimeRange call{point->worst.end_ns - point->worst.duration_ns, point->worst.end_ns};
  Hint hint{{shown(format_time(call.from, std::min(ns_per_pixel(), millisecond)) + "   " + subject->name +
                   "  " + format_duration(static_cast<double>(call.length())))}};
  const query::WorstCall worst{subject->name_id(), point->worst};
  if (const std::string brief = point->folded ? "" : brief_of(worst); !brief.empty())
    hint.lines.append(shown(brief));
  if (point->count > 1)
    hint.lines.append(shown("the worst of " + format_amount(static_cast<double>(point->count)) + " here"));
  if (point->folded) {
    hint.lines.append("a full ring folded calls here, so the time is approximate");
  } else {
    hint.action = "click to open it";
    hint.click = [&spotlight = context().spotlight, worst] { spotlight.open_call(worst); };
  }
  return hint;
}

}  // namespace cs::ui
