#include "plots/histogram_plot.hpp"

#include "core/text.hpp"
#include "model/units.hpp"
#include "widgets/theme.hpp"

namespace cs::ui {
namespace {

constexpr int bar_pixels = 6;

// QCustomPlot's axes take nothing beyond about 1e250.
double bounded(double value) { return std::clamp(value, -1e240, 1e240); }

}  // namespace

HistogramPlot::HistogramPlot(SessionView& view)
    : Plot("Histogram"), view_(view), axes_(make_axes({48, 21, 18, 22})) {
  setObjectName("histogram");
  setMinimumHeight(100);
  plotLayout()->addElement(axes_);
  axes_->axis(QCPAxis::atLeft)->setScaleType(QCPAxis::stLogarithmic);
  paint_on("main", [this](QPainter& painter) {
    paint_bars(painter);
    paint_percentiles(painter);
  });
  connect(&view, &SessionView::distribution_changed, this, &HistogramPlot::refresh);
  connect(&Theme::instance(), &Theme::changed, this, &HistogramPlot::refresh);
  refresh();
}

void HistogramPlot::use_clock_cycles(bool on) {
  wants_cycles_ = on;
  refresh();
}

void HistogramPlot::refresh() {
  const Distribution& distribution = view_.distribution();
  const std::optional<double> hz = view_.outline().digest.clock_hz;
  const bool in_cycles = wants_cycles_ && hz > 0.0 && distribution.subject &&
                         distribution.subject->kind != Subject::Kind::counter;
  scale_ = in_cycles ? hz.value_or(0) / second : 1;
  unit_ = in_cycles ? "" : distribution.unit;
  bars_.clear();
  place_of_zero_.reset();
  const std::vector<Histogram::Entry>& entries = distribution.histogram.entries();
  const bool logarithmic = !entries.empty() && entries.front().bin >= 0 && entries.back().bin > 0;
  if (!entries.empty())
    logarithmic ? make_log_bars(distribution.histogram) : make_linear_bars(distribution.histogram);
  setBackground(colours().panel);
  fit_axes(logarithmic);
  replot(rpQueuedReplot);
}

void HistogramPlot::make_log_bars(const Histogram& histogram) {
  const std::vector<Histogram::Entry>& entries = histogram.entries();
  const Histogram::Bin lowest = entries.front().bin == 0 ? entries[1].bin : entries.front().bin;
  const int room = std::max(axes_->width() / bar_pixels, 20);
  const int doublings = (entries.back().bin - lowest) / Histogram::bins_per_doubling + 2;
  // Bins are linear within a doubling, and bars have to be alike on a log axis, so bins are dealt out by
  // their middles.
  const double bars_per_doubling =
      std::min(std::exp2(std::floor(std::log2(static_cast<double>(room) / doublings))), 16.0);
  std::map<double, std::int64_t> counts;
  for (const auto& [bin, count] : entries) {
    if (bin > 0)
      counts[std::floor(std::log2(bounded(Histogram::low_edge(bin)) * 1.005) * bars_per_doubling)] += count;
  }
  const auto edge = [&](double step) {
    return std::max(std::exp2(step / bars_per_doubling), 1e-240) * scale_;
  };
  if (entries.front().bin == 0) {
    place_of_zero_ = edge(counts.begin()->first - room / 12.0);
    bars_.push_back({0, 0, entries.front().count});
  }
  for (const auto& [step, count] : counts) bars_.push_back({edge(step), edge(step + 1), count});
}

void HistogramPlot::make_linear_bars(const Histogram& histogram) {
  const double lowest = bounded(Histogram::low_edge(histogram.entries().front().bin));
  const double span = bounded(Histogram::high_edge(histogram.entries().back().bin)) - lowest;
  const double step =
      span > 1e-200 ? nice_at_least(span / std::max(axes_->width() / (2 * bar_pixels), 10)) : 0.05;
  std::map<double, std::int64_t> counts;
  for (const auto& [bin, count] : histogram.entries())
    counts[std::floor(bounded(bin < 0 ? Histogram::high_edge(bin) : Histogram::low_edge(bin)) / step)] +=
        count;
  for (const auto& [index, count] : counts) bars_.push_back({index * step, (index + 1) * step, count});
}

void HistogramPlot::fit_axes(bool logarithmic) {
  QCPAxis& x_axis = *axes_->axis(QCPAxis::atBottom);
  QCPAxis& y_axis = *axes_->axis(QCPAxis::atLeft);
  Ticks x_ticks;
  Ticks y_ticks;
  if (!bars_.empty()) {
    const int most = std::max(axes_->width() / 58, 2);
    const QCPRange span(place_of_zero_.value_or(bars_.front().low), bars_.back().high);
    const double margin = std::max(span.size() / 20, bars_.size() == 1 ? 1.0 : 0.0);
    x_axis.setScaleType(logarithmic ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
    x_axis.setRange(logarithmic ? QCPRange(span.lower / 1.4, span.upper * 1.4)
                                : QCPRange(span.lower - margin, span.upper + margin));
    if (place_of_zero_) x_ticks.emplace_back(*place_of_zero_, "0");
    for (const double tick :
         logarithmic ? log_ticks(x_axis.range(), most) : linear_ticks(x_axis.range(), most)) {
      if (!place_of_zero_ || x_axis.coordToPixel(tick) > x_axis.coordToPixel(*place_of_zero_) + 28)
        x_ticks.emplace_back(tick, without_trailing_zeros(format_in_unit(tick, unit_)));
    }
    const auto tallest = std::max_element(bars_.begin(), bars_.end(), [](const Bar& a, const Bar& b) {
                           return a.count < b.count;
                         })->count;
    const double top = std::max(nice_at_least(static_cast<double>(tallest)), 10.0);
    y_axis.setRange(std::pow(top, -0.1), top);
    for (const double tick : log_ticks({1, top}, std::clamp(axes_->height() / 26, 2, 5)))
      y_ticks.emplace_back(tick, without_trailing_zeros(format_amount(tick)));
  }
  set_ticks(x_axis, x_ticks);
  set_ticks(y_axis, y_ticks);
}

double HistogramPlot::x_of(double value) const {
  return axes_->axis(QCPAxis::atBottom)
      ->coordToPixel(value == 0 ? place_of_zero_.value_or(0) : bounded(value));
}

QString HistogramPlot::format(double value) const {
  return shown(format_in_unit(unit_ == "ns" ? std::round(value) : value, unit_));
}

QRect HistogramPlot::rect_of(const Bar& bar) const {
  const bool is_zero = bar.low == bar.high;
  const int left = qRound(x_of(bar.low)) - (is_zero ? bar_pixels / 2 : 0);
  const int top = qRound(axes_->axis(QCPAxis::atLeft)->coordToPixel(static_cast<double>(bar.count)));
  return {left, top, is_zero ? bar_pixels : std::max(qRound(x_of(bar.high)) - left - 1, 2),
          axes_->bottom() - top + 1};
}

void HistogramPlot::paint_bars(QPainter& painter) const {
  const Distribution& distribution = view_.distribution();
  // With few calls, p99.9 is the worst itself.
  const double tail =
      std::min(distribution.p999.value_or(0), 10 * std::abs(distribution.p50.value_or(0))) * scale_;
  const bool timed = distribution.subject && distribution.subject->kind != Subject::Kind::counter;
  for (const Bar& bar : bars_)
    painter.fillRect(rect_of(bar), timed && bar.low > tail ? colours().alarm : colours().accent);
  if (!bars_.empty()) return;
  painter.setFont(font());
  painter.setPen(colours().muted);
  painter.drawText(
      rect().adjusted(20, 0, -20, 0), Qt::AlignCenter | Qt::TextWordWrap,
      distribution.subject ? shown(distribution.why_empty) : "Choose a scope, an event type or a counter");
}

void HistogramPlot::paint_percentiles(QPainter& painter) const {
  if (bars_.empty()) return;
  const Distribution& distribution = view_.distribution();
  const bool timed = distribution.subject && distribution.subject->kind != Subject::Kind::counter;
  const std::array<std::tuple<QString, std::optional<double>, QColor>, 4> marks{
      {{timed ? "worst" : "max", distribution.worst, colours().alarm},
       {"p99.9", distribution.p999, colours().warning},
       {"p99", distribution.p99, colours().warning},
       {"p50", distribution.p50, colours().accent}}};
  painter.setFont(small_font());
  // From the right, each label gives way to the one before it.
  int limit = width() - 4;
  for (const auto& [label, value, colour] : marks) {
    if (!value) continue;
    const int x = qRound(std::clamp<double>(x_of(*value * scale_), axes_->left(), axes_->right()));
    painter.setPen(QPen(colour, 0, Qt::DashLine));
    painter.drawLine(x, axes_->top() - 3, x, axes_->bottom());
    const int label_width = painter.fontMetrics().horizontalAdvance(label);
    const int left = std::min(x - label_width / 2, limit - label_width);
    painter.drawText(left, axes_->top() - 7, label);
    limit = left - 7;
  }
}

void HistogramPlot::paintEvent(QPaintEvent* event) {
  Plot::paintEvent(event);
  if (!pointer_) return;
  for (const Bar& bar : bars_) {
    const QRect place = rect_of(bar);
    if (pointer_->x() < place.left() || pointer_->x() > place.right() + 1) continue;
    QPainter painter(this);
    painter.fillRect(place, colours().text);
    const double share =
        static_cast<double>(bar.count) / static_cast<double>(view_.distribution().histogram.count());
    paint_hint(painter, *pointer_, rect(),
               {bar.low == bar.high ? format(0) : format(bar.low) + " to " + format(bar.high),
                QString("%L1, or %2%").arg(bar.count).arg(share * 100, 0, 'g', 3)});
    return;
  }
}

void HistogramPlot::resizeEvent(QResizeEvent* event) {
  Plot::resizeEvent(event);
  refresh();
}

void HistogramPlot::mouseMoveEvent(QMouseEvent* event) {
  pointer_ = event->pos();
  update();
}

void HistogramPlot::leaveEvent(QEvent* /*event*/) {
  pointer_.reset();
  update();
}

}  // namespace cs::ui
