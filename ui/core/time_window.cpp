#include "core/time_window.hpp"

#include "base/units.hpp"
#include "core/text.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

namespace cs::ui {
namespace {

Nanos scaled(Nanos length_ns, double factor) {
  return std::llround(std::clamp(static_cast<double>(length_ns) * factor, -static_cast<double>(end_of_time),
                                 static_cast<double>(end_of_time)));
}

std::string length_of(TimeRange range) {
  return without_trailing_zeros(format_duration(static_cast<double>(range.length()))).toStdString();
}

}  // namespace

TimeRange TimeWindow::figures() const {
  if (selection_) return *selection_;
  if (following() && statistics_start_ns_) return {*statistics_start_ns_, end_of_time};
  return {visible_.from, following() || visible_.to >= whole().to ? end_of_time : visible_.to};
}

QString TimeWindow::describe_figures() const {
  const TimeRange range = figures().within(whole());
  const auto time = [&](Nanos time_ns) {
    return format_time(time_ns, std::max<Nanos>(range.length() / 20, 1));
  };
  if (selection_) return shown(fmt::format("selected {} from {}", length_of(range), time(range.from)));
  if (range == whole()) return "whole session";
  if (following())
    return shown(statistics_start_ns_ ? "since " + format_time(range.from, second)
                                      : "last " + length_of(visible_));
  return shown(fmt::format("{} from {}", length_of(range), time(range.from)));
}

void TimeWindow::set_end(Nanos now_ns, bool live) {
  end_ns_ = now_ns;
  live_ = live;
  if (following_) keep_up();
  Q_EMIT advanced();
}

void TimeWindow::keep_up() {
  if (!live_) {
    visible_ = whole();
    following_ = false;
    return;
  }
  // The view grows with a young session until it reaches its full length, and slides from then on.
  const Nanos to = std::max(end_ns_, std::min(live_length_ns_, 2 * second));
  visible_ = {std::max<Nanos>(to - live_length_ns_, 0), to};
}

void TimeWindow::remember(Move move) {
  // A run of wheel notches, or one drag, is undone as one.
  const auto now = std::chrono::steady_clock::now();
  const auto previous =
      std::exchange(last_glide_, move == Move::glide ? now : std::chrono::steady_clock::time_point());
  if (move == Move::glide && now - previous < std::chrono::milliseconds(700)) return;
  constexpr std::size_t longest_history = 200;
  if (back_.size() == longest_history) back_.erase(back_.begin());
  back_.push_back({visible_, following()});
  forward_.clear();
}

void TimeWindow::travel(std::vector<Place>& from, std::vector<Place>& to) {
  if (from.empty()) return;
  to.push_back({visible_, following()});
  visible_ = from.back().visible;
  following_ = from.back().following;
  from.pop_back();
  last_glide_ = {};
  if (following_) keep_up();
  Q_EMIT changed();
}

void TimeWindow::move_to(TimeRange range) {
  const Nanos length_ns = std::clamp(range.length(), shortest_ns, whole().length());
  const Nanos from = std::clamp<Nanos>(range.from, 0, whole().to - length_ns);
  visible_ = {from, from + length_ns};
  following_ = false;
  Q_EMIT changed();
}

void TimeWindow::show(TimeRange range) {
  remember(Move::jump);
  move_to(range);
}

void TimeWindow::show_all() {
  remember(Move::jump);
  live_length_ns_ = end_of_time;
  following_ = true;
  keep_up();
  Q_EMIT changed();
}

void TimeWindow::follow(bool on) {
  if (!live_ || on == following_) return;
  remember(Move::jump);
  following_ = on;
  if (on) {
    selection_.reset();
    live_length_ns_ = usual_live_ns;
    keep_up();
  }
  Q_EMIT changed();
}

void TimeWindow::zoom(double factor, Nanos around_ns) {
  remember(Move::glide);
  const Nanos length_ns = std::max(scaled(visible_.length(), factor), shortest_ns);
  const bool at_live_edge = around_ns >= visible_.to - visible_.length() / 20;
  if (following() && (factor > 1 || (at_live_edge && length_ns >= second))) {
    live_length_ns_ = factor > 1 ? std::max(length_ns, live_length_ns_) : length_ns;
    keep_up();
    Q_EMIT changed();
    return;
  }
  const Nanos from =
      around_ns - scaled(around_ns - visible_.from,
                         static_cast<double>(length_ns) / static_cast<double>(visible_.length()));
  move_to({from, from + length_ns});
}

void TimeWindow::zoom(double factor) {
  zoom(factor, following() ? visible_.to : visible_.from + visible_.length() / 2);
}

void TimeWindow::pan(Nanos by_ns) {
  if (following() && by_ns >= 0) return;
  remember(Move::glide);
  move_to({visible_.from + by_ns, visible_.to + by_ns});
}

void TimeWindow::hold_figures() {
  select(figures());
  holds_figures_ = true;
}

void TimeWindow::select(std::optional<TimeRange> range) {
  holds_figures_ = false;
  if (range) range = range->within(whole());
  if (range && range->empty()) range.reset();
  if (range) following_ = false;
  selection_ = range;
  if (!range) statistics_start_ns_.reset();
  Q_EMIT changed();
}

void TimeWindow::reset_statistics() {
  if (!live_) return;
  selection_.reset();
  statistics_start_ns_ = end_ns_;
  follow(true);
  Q_EMIT changed();
}

}  // namespace cs::ui
