#include "plots/time_overlays.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "plots/plot.hpp"
#include "style/lettering.hpp"
#include "style/theme.hpp"

namespace cs::ui {
namespace {

// Round in seconds, minutes and hours.
Nanos tick_spacing(Nanos at_least_ns) {
  if (at_least_ns <= 10 * second)
    return std::llround(nice_at_least(static_cast<double>(std::max<Nanos>(at_least_ns, 1))));
  for (const Nanos seconds : {15, 30, 60, 120, 300, 600, 900, 1800}) {
    if (seconds * second >= at_least_ns) return seconds * second;
  }
  return std::llround(nice_at_least(std::max(to_seconds(at_least_ns) / 3600, 1.0))) * 3600 * second;
}

QRect band(const TimeScale& scale, TimeRange range) {
  const auto x = [&](Nanos time_ns) {
    return qRound(std::clamp(scale.x_of(time_ns), scale.area.left() - 4.0, scale.area.right() + 4.0));
  };
  return {x(range.from), scale.area.top(), std::max(x(range.to) - x(range.from), 1), scale.area.height()};
}

void paint_edges(QPainter& painter, const QRect& stretch, const QColor& colour) {
  painter.fillRect(stretch.left(), stretch.top(), 1, stretch.height(), colour);
  painter.fillRect(stretch.right(), stretch.top(), 1, stretch.height(), colour);
}

void paint_badge(QPainter& painter, const TimeScale& scale, QPoint at, const QString& text,
                 const QColor& colour) {
  QRect badge(at, QSize(std::min(text_width(painter.font(), text), 420) + 10, 16));
  badge.moveLeft(std::max(std::min(badge.left(), scale.area.right() - badge.width()), scale.area.left()));
  painter.fillRect(badge, colour);
  painter.setPen(colours().panel);
  write_text(painter, badge.adjusted(5, 0, -5, 0), Qt::AlignLeft, text);
}

void paint_absences(QPainter& painter, const TimeScale& scale, const query::Outline& outline) {
  for (const auto& [ranges, words] :
       {std::pair{&outline.pauses, "paused"}, {&outline.thinned, "summaries only: the detail was dropped"}}) {
    for (const TimeRange range : *ranges) {
      if (range.within(scale.range).empty()) continue;
      const QRect stretch = band(scale, range);
      painter.fillRect(stretch, QBrush(faded(colours().muted, 0.22F), Qt::BDiagPattern));
      if (const int width = text_width(painter.font(), words) + 10; width < stretch.width())
        paint_badge(painter, scale, {stretch.center().x() - width / 2, stretch.top() + 2}, words,
                    colours().muted);
    }
  }
}

}  // namespace

void paint_ruler(QPainter& painter, const TimeScale& scale, const query::Axis& axis) {
  painter.fillRect(QRect(0, scale.area.top(), scale.area.right() + 4, scale.area.height()), colours().window);
  painter.setFont(small_font());
  painter.setPen(colours().muted);
  const bool is_order = !axis.is_time();
  if (is_order)
    painter.drawText(QRect(0, scale.area.top(), scale.area.left() + 60, scale.area.height()),
                     Qt::AlignVCenter, shown(axis.title()));
  const Nanos spacing_ns =
      std::max(tick_spacing(scale.range.length() / std::max(scale.area.width() / 110, 2)),
               is_order ? axis.spacing_ns() : 1);
  for (Nanos time_ns = (scale.range.from + spacing_ns - 1) / spacing_ns * spacing_ns;
       time_ns <= scale.range.to; time_ns += spacing_ns) {
    const QString label = shown(axis.format(time_ns, spacing_ns));
    const double x = scale.x_of(time_ns);
    if (x + 3.5 * static_cast<double>(label.size()) > scale.area.right() ||
        (is_order && x < scale.area.left() + 40))
      continue;
    write_text(painter, QRectF(std::round(x) - 80, scale.area.top(), 160, scale.area.height()),
               Qt::AlignHCenter, label);
  }
}

QString describe_hang(const query::Outline& outline, const OpenCalls& call) {
  return shown(outline.name(call.name).text + " has been running for " +
               format_duration(static_cast<double>(outline.digest.progress.end_ns - call.start_ns))) +
         " on " + title_of(outline.thread(call.thread));
}

void paint_time_overlays(QPainter& painter, const TimeScale& scale, const query::Outline& outline,
                         const std::optional<TimeRange>& selection, const std::optional<TimeRange>& moment) {
  painter.setClipRect(scale.area);
  painter.setFont(small_font());
  paint_absences(painter, scale, outline);
  if (selection) {
    const QRect selected = band(scale, *selection);
    for (const QRect& outside : (QRegion(scale.area) - selected))
      painter.fillRect(outside, faded(colours().window, 0.6F));
    paint_edges(painter, selected, colours().warning);
  }
  if (moment) {
    painter.fillRect(band(scale, *moment), faded(colours().accent, 0.06F));
    paint_edges(painter, band(scale, *moment), faded(colours().accent, 0.7F));
  }
  for (const Bookmark& bookmark : outline.bookmarks) {
    if (!scale.range.contains(bookmark.time_ns)) continue;
    const QRect line = band(scale, {bookmark.time_ns, bookmark.time_ns});
    painter.fillRect(line, colours().nth(0));
    paint_badge(painter, scale, line.topLeft() + QPoint(0, 21), "⚑ " + shown(bookmark.note),
                colours().nth(0));
  }
  int top = scale.area.top() + 21;
  for (const OpenCalls& call :
       std::span(outline.hanging).first(std::min<std::size_t>(outline.hanging.size(), 3))) {
    const QRect running = band(scale, {call.start_ns, outline.digest.progress.end_ns});
    if (call.start_ns >= scale.range.to) continue;
    painter.fillRect(QRect(running.left(), top, running.width(), 16), faded(colours().alarm, 0.35F));
    paint_badge(painter, scale, {running.left(), top}, describe_hang(outline, call), colours().alarm);
    top += 18;
  }
}

}  // namespace cs::ui
