#include "plots/thread_lanes.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "plots/cause_style.hpp"
#include "plots/wait_style.hpp"
#include "query/span_bars.hpp"
#include "style/lettering.hpp"
#include "style/theme.hpp"

namespace cs::ui {
namespace {

using query::CallBar;
using query::Cause;
using query::ThreadLane;

constexpr int title_height = ThreadRows::title_height;
constexpr int state_height = ThreadRows::state_height;
constexpr int key_width = 300;

QString heading_of(const ThreadLane& lane) {
  return title_of(lane.thread) +
         (lane.deeper == 0 ? ""
                           : shown("  ·  " + format_count_of(lane.deeper, "deeper call") + " not drawn"));
}

bool is_of_turns(const query::Outline& outline, const CallBar& bar) {
  return bar.name && outline.name(*bar.name).kind == NameKind::turn;
}

QColor colour_of_span(std::uint32_t number) {
  const std::uint32_t shade = number / query::plain_colours;
  return blend(colours().nth(number % query::plain_colours), colours().text,
               1 - 1 / static_cast<float>(shade + 1));
}

TimeRange whole_of(const query::WorstCall& call) { return {call.start_ns(), call.outlier.end_ns}; }

QString length_of(TimeRange range) { return shown(format_duration(static_cast<double>(range.length()))); }

}  // namespace

int ThreadLanes::height_with(int spare_height) const {
  const std::vector<ThreadRows> all =
      lay_out_threads(call_lanes(), context().spotlight.thread(), spare_height);
  return 2 + (all.empty() ? 1 : all.back().bottom());
}

Lane::Height ThreadLanes::height() const {
  const int least = height_with(0);
  const int most = height_with(QWIDGETSIZE_MAX);
  return {least, most > least ? 20.0 : 0.0, most};
}

std::vector<ThreadRows> ThreadLanes::rows() const {
  std::vector<ThreadRows> all =
      lay_out_threads(call_lanes(), context().spotlight.thread(), axes().height() - height_with(0));
  for (ThreadRows& one : all) one.top += axes().top();
  return all;
}

std::optional<Lane::Sight> ThreadLanes::sight_of_moment() const {
  const Spotlight& spotlight = context().spotlight;
  const auto has_moment = [&](const std::vector<CallBar>& row) {
    return std::ranges::any_of(row, [&](const CallBar& bar) { return bar.during == spotlight.moment(); });
  };
  const std::vector<ThreadRows> all = rows();
  int chain_end = 0;
  for (const ThreadRows& one : all) {
    if (one.is_in_chain) chain_end = one.bottom();
  }
  for (const ThreadRows& one : all) {
    if (spotlight.visited_thread()) {
      if (one.lane->thread.id != spotlight.visited_thread()) continue;
      return Sight{one.turns_top(), one.is_in_chain ? chain_end : one.bottom()};
    }
    const int last_y = std::max(chain_end, one.bottom());
    if (has_moment(one.lane->turns)) return Sight{one.turns_top(), last_y};
    for (int y = one.calls_top(); const std::vector<CallBar>& row : one.lane->rows) {
      if (has_moment(row)) return Sight{y, last_y};
      y += one.row_height;
    }
  }
  return std::nullopt;
}

TimeRange ThreadLanes::column(const ThreadLane& lane, std::size_t index) const {
  const TimeRange all = call_lanes().range;
  const auto edge = [&](std::size_t place) {
    return all.from + std::llround(static_cast<double>(all.length()) * static_cast<double>(place) /
                                   static_cast<double>(lane.states.size()));
  };
  return {edge(index), edge(index + 1)};
}

void ThreadLanes::paint_bar(QPainter& painter, const CallBar& bar, int top, int height,
                            bool is_stretch) const {
  QRectF area = band(bar.during, top, height - 1);
  if (area.width() > 4) area.setWidth(area.width() - 1);
  // The series' colours include no red, which means blocked in the strip of states.
  const bool of_turns = is_of_turns(outline(), bar);
  const QColor colour = of_turns     ? colours().accent
                        : bar.colour ? colour_of_span(*bar.colour)
                        : bar.name   ? colours().nth(index_of(*bar.name))
                                     : colours().muted;
  painter.fillRect(area, blend(colours().panel, colour,
                               area.width() < 4 ? 0.7F
                               : bar.calls > 1  ? 0.3F
                                                : 0.45F));
  const bool is_opened =
      context().spotlight.moment() == (bar.stretch_of ? whole_of(*bar.stretch_of) : bar.during) &&
      bar.calls == 1;
  if (is_opened || bar.open) {
    painter.setPen(QPen(colours().text, 0, bar.open ? Qt::DashLine : Qt::SolidLine));
    painter.drawRect(area.adjusted(0, 0, -1, -1));
  }
  if (area.width() < 26) return;
  const QString name = of_turns     ? "turn"
                       : bar.name   ? (is_stretch ? "for " : "") + shown(outline().name(*bar.name).text)
                       : is_stretch ? "stretches"
                                    : "calls";
  const QString label =
      bar.calls > 1 ? shown(format_amount(static_cast<double>(bar.calls))) + (bar.name ? " × " : " ") + name
      : !outline().digest.axis.is_time()
          ? name
          : name + "  " + (bar.open ? "open for " : "") + length_of(bar.during);
  const QRectF room = area.adjusted(4, 0, -2, 0);
  painter.setPen(colours().text);
  write_text(painter, room, Qt::AlignLeft, text_width(painter.font(), label) <= room.width() ? label : name);
}

// A thread that is on its CPU has a full strip, and one that is blocked only a thin line.
void ThreadLanes::paint_states(QPainter& painter, const ThreadLane& lane, int top) const {
  for (std::size_t index = 0; index < lane.states.size(); ++index) {
    const query::StateColumn& state = lane.states[index];
    const QRectF area = band(column(lane, index), top, state_height);
    const float running = state.known - state.blocked - state.preempted;
    if (state.blocked > 0)
      painter.fillRect(area.adjusted(0, 2, 0, -2),
                       faded(colours().alarm, std::min(state.blocked, 1.0F) * 0.55F));
    if (running > 1e-4F) painter.fillRect(area, faded(colours().accent, std::min(0.3F + running, 1.0F)));
    if (state.preempted > 0)
      painter.fillRect(area, faded(colours().warning, std::min(0.2F + state.preempted, 1.0F)));
    if (state.faults > 0) painter.fillRect(area.adjusted(0, -1, 0, -2), colours().nth(1));
  }
  for (const query::StallBar& stall : lane.stalls) {
    if (!stall.blocked) fill_with_cause(painter, band(stall.during, top, state_height), Cause::preempted);
  }
}

// An event's text has the room up to the next event, beside the thread's name and the key.
void ThreadLanes::paint_events(QPainter& painter, const ThreadLane& lane, int top) const {
  const int name_end = panel().left() + text_width(painter.font(), heading_of(lane)) + 12;
  const int end = panel().right() - (&lane == call_lanes().lanes.data() ? key_width : 0);
  for (auto event = lane.events.begin(); event != lane.events.end(); ++event) {
    const QColor colour = colours().nth(index_of(event->type));
    const QPointF tip(x_of(event->time_ns), top + title_height);
    painter.setPen(Qt::NoPen);
    painter.setBrush(colour);
    painter.drawPolygon(QPolygonF({tip, tip + QPointF(-5, -8), tip + QPointF(5, -8)}));
    const double limit = event + 1 == lane.events.end() ? end : std::min<double>(x_of(event[1].time_ns), end);
    const QRectF room(tip.x() + 9, top, limit - tip.x() - 18, title_height);
    if (room.left() < name_end || room.width() < 60) continue;
    painter.setPen(colour);
    write_text(painter, room, Qt::AlignLeft,
               shown(event->text.empty() ? outline().name(event->type).text : event->text));
  }
  painter.setBrush(Qt::NoBrush);
}

void ThreadLanes::paint_arrows(QPainter& painter, std::span<const ThreadRows> all) const {
  constexpr double narrowest = 6;
  for (const ThreadRows& waiter : all) {
    for (const Wait& wait : waiter.lane->waits) {
      if (!wait.holder || wait.idle) continue;
      const auto holder = std::ranges::find(all, wait.holder->thread,
                                            [](const ThreadRows& one) { return one.lane->thread.id; });
      const QRectF held = band(wait.holder->during, waiter.waits_top(), waiter.row_height - 1);
      if (holder == all.end() || held.width() < narrowest) continue;
      // Those that point up stand further in, so that the two of a deadlock do not meet.
      const bool points_down = holder->top > waiter.top;
      paint_holder_arrow(painter, held.right() - std::min(held.width() / 2, points_down ? 11.0 : 23.0),
                         held.center().y(), points_down ? holder->turns_top() : holder->bottom() - 3);
    }
  }
}

void ThreadLanes::paint_span_arrows(QPainter& painter, std::span<const ThreadRows> all) const {
  const auto point_of = [&](const query::SpanArrow::End& end) {
    const ThreadRows& one = all[end.lane];
    return QPointF(x_of(end.time_ns),
                   end.row ? one.top_of_row(*end.row) + one.row_height / 2.0 : one.turns_top());
  };
  painter.save();
  painter.setRenderHint(QPainter::Antialiasing);
  for (const query::SpanArrow& arrow : call_lanes().arrows) {
    QLineF line(point_of(arrow.from), point_of(arrow.to));
    if (line.length() < 8 || line.x2() < panel().left() || line.x1() > panel().right()) continue;
    // An end that is far out of sight is brought to the edge, since a painter's coordinates are limited.
    const QLineF whole = line;
    const auto at = [&whole](double x) { return whole.pointAt((x - whole.x1()) / whole.dx()); };
    if (const double left = panel().left() - 10; whole.x1() < left) line.setP1(at(left));
    if (const double right = panel().right() + 10; whole.x2() > right) line.setP2(at(right));
    const bool is_opened = context().spotlight.moment() == whole_of(arrow.span);
    const QColor colour =
        is_opened ? colours().text
                  : faded(colour_of_span(arrow.colour), context().spotlight.moment() ? 0.2F : 0.8F);
    painter.setPen(QPen(colour, 0));
    painter.setBrush(colour);
    painter.drawLine(line);
    painter.drawEllipse(line.p1(), 1.5, 1.5);
    const QPointF along = (line.p2() - line.p1()) / std::max(line.length(), 1.0);
    const QPointF across(-along.y(), along.x());
    painter.drawPolygon(
        QPolygonF({line.p2(), line.p2() - 7 * along + 3 * across, line.p2() - 7 * along - 3 * across}));
  }
  painter.restore();
}

void ThreadLanes::paint_data(QPainter& painter) const {
  painter.setFont(small_font());
  const std::vector<ThreadRows> all = rows();
  for (const ThreadRows& one : all) {
    const ThreadLane& lane = *one.lane;
    if (lane.thread.id == context().spotlight.visited_thread())
      painter.fillRect(panel().left(), one.top, panel().width(), one.bottom() - one.top, colours().selection);
    for (const CallBar& bar : lane.turns) paint_bar(painter, bar, one.turns_top(), one.row_height);
    for (std::size_t row = 0; row < lane.rows.size(); ++row) {
      for (const CallBar& bar : lane.rows[row])
        paint_bar(painter, bar, one.top_of_row(row), one.row_height, row < lane.stretch_rows);
    }
    for (const Wait& wait : one.is_idle ? std::span<const Wait>() : std::span(lane.waits))
      paint_wait(painter,
                 band(wait.during, wait.idle ? one.turns_top() : one.waits_top(), one.row_height - 1), wait);
    paint_states(painter, lane, one.states_top() + 1);
    paint_events(painter, lane, one.top);
  }
  paint_arrows(painter, all);
  paint_span_arrows(painter, all);
}

QRect ThreadLanes::link_to_earlier() const { return {0, axes().top(), lane_left - 7, title_height + 2}; }
QRect ThreadLanes::link_to_later() const { return {0, axes().bottom() - 16, lane_left - 7, 16}; }

void ThreadLanes::paint_heading(QPainter& painter, std::optional<Nanos> /*cursor_ns*/) const {
  const query::CallLanes& all = call_lanes();
  painter.setFont(small_font());
  painter.setPen(all.passed > 0 ? colours().accent : colours().muted);
  write_text(painter, link_to_earlier(), Qt::AlignRight,
             all.passed > 0 ? QString("▴ %1 more").arg(all.passed) : "threads");
  painter.setPen(colours().accent);
  if (all.left_out > 0)
    write_text(painter, link_to_later(), Qt::AlignRight, QString("▾ %1 more").arg(all.left_out));
  for (const ThreadRows& one : rows()) {
    painter.setPen(one.lane->thread.id == context().spotlight.thread() ? colours().text : colours().muted);
    write_text(painter, QRect(panel().left() + 8, one.top, panel().width() - 16, title_height), Qt::AlignLeft,
               heading_of(*one.lane) + (one.is_idle ? "  ·  " + name_of_wait(one.lane->waits.front()) : ""));
  }
  painter.setPen(colours().muted);
  if (std::all_of(all.lanes.begin(), all.lanes.end(),
                  [](const ThreadLane& lane) { return lane.states.empty(); }))
    return;
  QPoint at(panel().right() - key_width, axes().top() + 9);
  for (const auto& [cause, words] : {std::pair{Cause::on_cpu, "on CPU"},
                                     {Cause::preempted, "preempted"},
                                     {Cause::blocked, "blocked"},
                                     {Cause::page_faults, "faults"}})
    at.rx() += paint_key(painter, at, cause, words);
}

std::optional<Lane::Hint> ThreadLanes::hint_for(const std::vector<CallBar>& row, int x,
                                                bool of_stretches) const {
  for (const CallBar& bar : row) {
    if (x < x_of(bar.during.from) - 1 || x > x_of(bar.during.to) + 1) continue;
    const QString name = bar.name ? shown(outline().name(*bar.name).text) : "several scopes";
    if (!outline().digest.axis.is_time()) return Hint{{name, shown(format_count_of(bar.calls, "call"))}};
    if (bar.open) return Hint{{name, "open for " + length_of(bar.during)}};
    if (bar.calls > 1 || !bar.name) {
      return Hint{
          {name,
           (of_stretches ? QString("%1 stretches").arg(bar.calls)
                         : shown(format_count_of(bar.calls, is_of_turns(outline(), bar) ? "turn" : "call"))) +
               " in " + length_of(bar.during)},
          "click to zoom in",
          [&window = window(), range = bar.during] { window.show(range); }};
    }
    const query::WorstCall call = bar.stretch_of.value_or(
        query::WorstCall{*bar.name, {bar.during.length(), bar.during.to, bar.thread}});
    Hint hint{{name + "  " + length_of(whole_of(call))},
              "click to inspect it",
              [&spotlight = context().spotlight, call] { spotlight.open_call(call, true); }};
    if (bar.stretch_of) hint.lines.append("this stretch of it: " + length_of(bar.during));
    if (const std::string brief = context().spotlight.brief_of(call); !brief.empty())
      hint.lines.append(shown(brief));
    return hint;
  }
  return std::nullopt;
}

std::optional<Lane::Hint> ThreadLanes::hint_for_state(const ThreadLane& lane, int x) const {
  for (const query::StallBar& stall : lane.stalls) {
    if (x >= x_of(stall.during.from) && x <= x_of(stall.during.to))
      return Hint{
          {(stall.blocked ? "blocked " : "preempted ") + length_of(stall.during), title_of(lane.thread)}};
  }
  for (std::size_t index = 0; index < lane.states.size(); ++index) {
    const query::StateColumn& state = lane.states[index];
    if (x_of(column(lane, index).to) <= x) continue;
    if (state.known == 0) return std::nullopt;
    Hint hint{
        {shown("on CPU for " +
               format_share(std::clamp(1 - (state.blocked + state.preempted) / state.known, 0.0F, 1.0F)) +
               " of this moment"),
         title_of(lane.thread)}};
    if (state.faults > 0) hint.lines.append(shown(format_count_of(state.faults, "page fault")));
    return hint;
  }
  return std::nullopt;
}

std::optional<Lane::Hint> ThreadLanes::hint_for_wait(const ThreadLane& lane, int x, bool idle) const {
  for (const Wait& wait : lane.waits) {
    if (wait.idle != idle || x < x_of(wait.during.from) || x > x_of(wait.during.to)) continue;
    Hint hint{describe_wait(outline(), wait)};
    if (wait.holder) {
      hint.action = "click to go to that thread";
      hint.click = [&spotlight = context().spotlight, holder = wait.holder->thread] {
        spotlight.visit_thread(holder);
      };
    }
    return hint;
  }
  return std::nullopt;
}

std::optional<Lane::Hint> ThreadLanes::hint_at(QPoint pointer) const {
  const int x = pointer.x();
  const int y = pointer.y();
  for (const ThreadRows& one : rows()) {
    const ThreadLane& lane = *one.lane;
    if (y >= one.bottom()) continue;
    if (y >= one.states_top()) return hint_for_state(lane, x);
    if (y >= one.waits_top()) return hint_for_wait(lane, x, false);
    if (y >= one.calls_top()) {
      const auto row = static_cast<std::size_t>((y - one.calls_top()) / one.row_height);
      return hint_for(lane.rows.at(row), x, row < lane.stretch_rows);
    }
    if (y >= one.turns_top()) {
      const std::optional<Hint> turn = hint_for(lane.turns, x);
      return turn ? turn : hint_for_wait(lane, x, true);
    }
    for (const Event& event : lane.events) {
      if (std::abs(x_of(event.time_ns) - x) <= 5)
        return Hint{{shown(outline().name(event.type).text), shown(event.text)}};
    }
    return one.is_idle ? hint_for_wait(lane, x, true) : std::nullopt;
  }
  return std::nullopt;
}

std::optional<Lane::Hint> ThreadLanes::margin_hint_at(QPoint pointer) const {
  const int pages = link_to_later().contains(pointer) && call_lanes().left_out > 0   ? 1
                    : link_to_earlier().contains(pointer) && call_lanes().passed > 0 ? -1
                                                                                     : 0;
  if (pages == 0) return std::nullopt;
  return Hint{
      {}, {}, [&feed = context().feed, pages] { feed.scroll_threads(pages * TimelineFeed::most_threads); }};
}

bool ThreadLanes::scroll(int steps) {
  if ((steps > 0 ? call_lanes().left_out : call_lanes().passed) == 0) return false;
  context().feed.scroll_threads(steps);
  return true;
}

}  // namespace cs::ui
