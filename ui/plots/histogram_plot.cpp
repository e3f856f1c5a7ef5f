#include "plots/histogram_plot.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "style/theme.hpp"

namespace cs::ui {
namespace {

constexpr int bar_pixels = 6;

// QCustomPlot's axes take nothing beyond about 1e250.
double bounded(double value) { return std::clamp(value, -1e240, 1e240); }

}  // namespace

HistogramPlot::HistogramPlot() : Plot("Histogram"), axes_(make_axes({48, 21, 18, 22})) {
  setObjectName("histogram");
  setMinimumHeight(84);
  setFocusPolicy(Qt::TabFocus);
  plotLayout()->addElement(axes_);
  axes_->axis(QCPAxis::atLeft)->setScaleType(QCPAxis::stLogarithmic);
  paint_on("main", [this](QPainter& painter) {
    paint_bars(painter);
    paint_percentiles(painter);
  });
  connect(&Theme::instance(), &Theme::changed, this, &HistogramPlot::refresh);
  refresh();
}

void HistogramPlot::show_shapes(Shapes shapes) {
  shapes_ = std::move(shapes);
  refresh();
}

void HistogramPlot::refresh() {
  bars_.clear();
  place_of_zero_.reset();
  Histogram both = shapes_.main.histogram;
  if (shapes_.before) both.merge(shapes_.before->histogram);
  const std::vector<Histogram::Entry>& entries = both.entries();
  const bool logarithmic = !entries.empty() && entries.front().bin >= 0 && entries.back().bin > 0;
  if (!entries.empty()) logarithmic ? make_log_bars(both) : make_linear_bars(shapes_.main.histogram);
  setBackground(colours().panel);
  fit_axes(logarithmic);
  update();
}

void HistogramPlot::make_log_bars(const Histogram& both) {
  const std::vector<Histogram::Entry>& entries = both.entries();
  const Histogram::Bin lowest = entries.front().bin == 0 ? entries[1].bin : entries.front().bin;
  const int room = std::max(axes_->width() / bar_pixels, 20);
  const int doublings = (entries.back().bin - lowest) / Histogram::bins_per_doubling + 2;
  // Bins are linear within a doubling, and bars have to be alike on a log axis, so bins are dealt out by
  // their middles.
  const double bars_per_doubling =
      std::min(std::exp2(std::floor(std::log2(static_cast<double>(room) / doublings))), 16.0);
  const auto place_of = [&](Histogram::Bin bin) {
    return bin == 0 ? -HUGE_VAL
                    : std::floor(std::log2(bounded(Histogram::low_edge(bin)) * 1.005) * bars_per_doubling);
  };
  const auto edge = [&](double place) {
    return std::isinf(place) ? 0 : std::max(std::exp2(place / bars_per_doubling), 1e-240) * shapes_.scale();
  };

  std::map<double, Bar> bars;
  const auto add = [&](const Histogram& histogram, std::int64_t Bar::*field) {
    for (const auto& [bin, count] : histogram.entries()) {
      Bar& bar =
          bars.try_emplace(place_of(bin), Bar{edge(place_of(bin)), edge(place_of(bin) + 1)}).first->second;
      bar.*field += count;
      bar.bins = {std::min(bar.bins.first, bin), std::max(bar.bins.last, bin)};
    }
  };
  add(shapes_.main.histogram, &Bar::count);
  if (shapes_.before) {
    add(shapes_.before->histogram, &Bar::before);
    const auto calls_before = static_cast<double>(shapes_.before->histogram.count());
    const auto calls_after = static_cast<double>(shapes_.main.histogram.count());
    const double scale = calls_after > 0 && calls_before > 0 ? calls_after / calls_before : 1;
    for (auto& [place, bar] : bars) bar.before_scaled = static_cast<double>(bar.before) * scale;
  }
  const std::vector<query::SplitPart>& parts = shapes_.main.parts;
  for (auto& [place, bar] : bars) bar.parts.resize(parts.size());
  for (std::size_t part = 0; part < parts.size(); ++part) {
    for (const auto& [bin, count] : parts[part].calls.histogram.entries())
      bars.at(place_of(bin)).parts[part] += count;
  }
  if (entries.front().bin == 0) place_of_zero_ = edge(place_of(lowest) - room / 12.0);
  for (const auto& [place, bar] : bars) bars_.push_back(bar);
}

void HistogramPlot::make_linear_bars(const Histogram& histogram) {
  const double lowest = bounded(Histogram::low_edge(histogram.entries().front().bin));
  const double span = bounded(Histogram::high_edge(histogram.entries().back().bin)) - lowest;
  const double bar_width =
      span > 1e-200 ? nice_at_least(span / std::max(axes_->width() / (2 * bar_pixels), 10)) : 0.05;
  std::map<double, std::int64_t> counts;
  for (const auto& [bin, count] : histogram.entries())
    counts[std::floor(bounded(bin < 0 ? Histogram::high_edge(bin) : Histogram::low_edge(bin)) / bar_width)] +=
        count;
  for (const auto& [index, count] : counts)
    bars_.push_back({index * bar_width, (index + 1) * bar_width, count});
}

void HistogramPlot::fit_axes(bool logarithmic) {
  QCPAxis& x_axis = *axes_->axis(QCPAxis::atBottom);
  QCPAxis& y_axis = *axes_->axis(QCPAxis::atLeft);
  Ticks x_ticks;
  Ticks y_ticks;
  if (!bars_.empty()) {
    const int most = std::max(axes_->width() / 58, 2);
    QCPRange span(place_of_zero_.value_or(bars_.front().low), bars_.back().high);
    for (const formula::Budget& budget : shapes_.budgets) {
      if (!logarithmic || budget.limit > 0) span.expand(budget.limit * shapes_.scale());
    }
    const double margin = std::max(span.size() / 20, bars_.size() == 1 ? 1.0 : 0.0);
    x_axis.setScaleType(logarithmic ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
    x_axis.setRange(logarithmic ? QCPRange(span.lower / 1.4, span.upper * 1.4)
                                : QCPRange(span.lower - margin, span.upper + margin));
    if (place_of_zero_) x_ticks.emplace_back(*place_of_zero_, "0");
    for (const double tick :
         logarithmic ? log_ticks(x_axis.range(), most) : linear_ticks(x_axis.range(), most)) {
      if (!place_of_zero_ || x_axis.coordToPixel(tick) > x_axis.coordToPixel(*place_of_zero_) + 28)
        x_ticks.emplace_back(tick, without_trailing_zeros(format_in_unit(tick, shapes_.unit())));
    }
    double tallest = 0;
    for (const Bar& bar : bars_)
      tallest = std::max({tallest, static_cast<double>(bar.count), bar.before_scaled});
    const double top = std::max(nice_at_least(tallest), 10.0);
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
  return shown(format_in_unit(shapes_.unit() == "ns" ? std::round(value) : value, shapes_.unit()));
}

QRect HistogramPlot::rect_of(const Bar& bar, double count) const {
  const bool is_zero = bar.low == bar.high;
  const int left = qRound(x_of(bar.low)) - (is_zero ? bar_pixels / 2 : 0);
  const int top = std::min(qRound(axes_->axis(QCPAxis::atLeft)->coordToPixel(std::max(count, 0.01))),
                           axes_->bottom() - 2);
  return {left, top, is_zero ? bar_pixels : std::max(qRound(x_of(bar.high)) - left - 1, 2),
          axes_->bottom() - top + 1};
}

void HistogramPlot::paint_bars(QPainter& painter) const {
  const query::Distribution& distribution = shapes_.main;
  // With few calls p99.9 is the worst call itself, so the red bars start at ten times the median at the
  // latest.
  const double tail =
      std::min(distribution.p999.value_or(0), 10 * std::abs(distribution.p50.value_or(0))) * shapes_.scale();
  const std::optional<query::Bins> picked =
      pressed_x_ && pointer_ ? bins_between(*pressed_x_, pointer_->x()) : distribution.picked;
  for (const Bar& bar : bars_) {
    const bool is_outside = picked && (bar.bins.last < picked->first || bar.bins.first > picked->last);
    const bool is_far =
        can_pick() && bar.low > std::max(tail, 3 * distribution.p50.value_or(0) * shapes_.scale());
    const float opacity = is_outside ? 0.25F : shapes_.before ? 0.7F : 1;
    if (!bar.parts.empty()) {
      paint_parts(painter, bar, opacity);
    } else if (bar.count > 0) {
      painter.fillRect(rect_of(bar), faded(is_far ? colours().alarm : colours().accent, opacity));
    }
    painter.setPen(QPen(colours().warning, 0));
    if (bar.before > 0) painter.drawRect(rect_of(bar, bar.before_scaled).adjusted(0, 0, -1, 0));
  }
  QRegion labelled;
  for (const formula::Budget& budget : shapes_.budgets)
    paint_budget(painter, *axes_, QCPAxis::atBottom, budget.limit * shapes_.scale(), shown(budget.text),
                 labelled);
  if (!bars_.empty()) return;
  painter.setFont(font());
  painter.setPen(colours().muted);
  painter.drawText(
      rect().adjusted(20, 0, -20, 0), Qt::AlignCenter | Qt::TextWordWrap,
      distribution.subject ? shown(distribution.why_empty) : "Choose a scope, an event type or a counter");
}

// Counts stacked on a log axis would give most of the height to the lowest part, so each takes its share
// instead.
void HistogramPlot::paint_parts(QPainter& painter, const Bar& bar, float opacity) const {
  const QRect area = rect_of(bar);
  std::int64_t so_far = 0;
  int below = 0;
  for (std::size_t part = 0; part < bar.parts.size(); ++part) {
    so_far += bar.parts[part];
    const int height = qRound(area.height() * static_cast<double>(so_far) / static_cast<double>(bar.count));
    const QColor colour = shapes_.colour_of(part);
    painter.fillRect(area.left(), area.bottom() + 1 - height, area.width(), height - below,
                     faded(colour, opacity * colour.alphaF()));
    below = height;
  }
}

void HistogramPlot::paint_percentiles(QPainter& painter) const {
  if (bars_.empty() || shapes_.before) return;
  const query::Distribution& distribution = shapes_.main;
  const std::array<std::tuple<QString, std::optional<double>, QColor>, 4> lines{
      {{distribution.is_timed() ? "worst" : "max", distribution.worst, colours().alarm},
       {"p99.9", distribution.p999, colours().warning},
       {"p99", distribution.p99, colours().warning},
       {"p50", distribution.p50, colours().accent}}};
  painter.setFont(small_font());
  // From the right, each label gives way to the one before it, and a stroke leads from it to its line.
  int limit = width() - 4;
  std::optional<double> previous;
  for (const auto& line : lines) {
    const auto& [label, value, colour] = line;
    const bool is_median = &line == &lines.back();
    if (!value || (std::exchange(previous, value) == value && !is_median)) continue;
    const int x = qRound(std::clamp<double>(x_of(*value * shapes_.scale()), axes_->left(), axes_->right()));
    const int label_width = painter.fontMetrics().horizontalAdvance(label);
    const int left = std::min(x - label_width / 2, limit - label_width);
    painter.setPen(QPen(colour, 0, Qt::DashLine));
    painter.drawLine(x, axes_->top(), x, axes_->bottom());
    painter.setPen(QPen(colour, 0));
    painter.drawLine(x, axes_->top(), left + label_width / 2, axes_->top() - 5);
    painter.drawText(left, axes_->top() - 8, label);
    limit = left - 7;
  }
}

std::optional<query::Bins> HistogramPlot::bins_between(int x, int other_x) const {
  std::optional<query::Bins> bins;
  for (const Bar& bar : bars_) {
    if (rect_of(bar).right() + 1 >= std::min(x, other_x) && rect_of(bar).left() <= std::max(x, other_x))
      bins = {bins.value_or(bar.bins).first, bar.bins.last};
  }
  return bins;
}

void HistogramPlot::paintEvent(QPaintEvent* event) {
  Plot::paintEvent(event);
  if (!pointer_) return;
  for (const Bar& bar : bars_) {
    const QRect place = rect_of(bar);
    if (pointer_->x() < place.left() || pointer_->x() > place.right() + 1) continue;
    QPainter painter(this);
    painter.fillRect(place, colours().text);
    const auto words = [](std::int64_t count, const query::Distribution& of) {
      return QString("%L1, or %2%")
          .arg(count)
          .arg(100 * static_cast<double>(count) /
                   static_cast<double>(std::max<std::int64_t>(of.histogram.count(), 1)),
               0, 'g', 3);
    };
    QStringList lines{bar.low == bar.high ? format(0) : format(bar.low) + " to " + format(bar.high),
                      words(bar.count, shapes_.main)};
    if (shapes_.before)
      lines = {lines[0], "before: " + words(bar.before, *shapes_.before), "after: " + lines[1]};
    QStringList parts;
    for (std::size_t part = 0; part < bar.parts.size(); ++part) {
      if (bar.parts[part] > 0)
        parts.append(shown(shapes_.main.parts[part].label()) + ": " + QString("%L1").arg(bar.parts[part]));
    }
    paint_hint(painter, *pointer_, rect(), lines + in_pairs(parts),
               can_pick() ? "click or drag to list them" : "");
    return;
  }
}

void HistogramPlot::resizeEvent(QResizeEvent* event) {
  Plot::resizeEvent(event);
  refresh();
}

void HistogramPlot::mousePressEvent(QMouseEvent* event) {
  if (event->button() != Qt::LeftButton || !can_pick()) return event->ignore();
  pressed_x_ = event->pos().x();
}

void HistogramPlot::mouseReleaseEvent(QMouseEvent* event) {
  if (const std::optional<int> x = std::exchange(pressed_x_, std::nullopt))
    Q_EMIT bars_picked(bins_between(*x, event->pos().x()));
}

// The first press takes the slowest bar, and Shift widens the choice.
void HistogramPlot::keyPressEvent(QKeyEvent* event) {
  const bool left = event->key() == Qt::Key_Left;
  if ((!left && event->key() != Qt::Key_Right) || !can_pick() || bars_.empty()) return event->ignore();
  const std::optional<query::Bins>& picked = shapes_.main.picked;
  if (!picked) return Q_EMIT bars_picked(bars_.back().bins);
  const auto next = std::find_if(bars_.begin(), bars_.end(), [&](const Bar& bar) {
    return left ? bar.bins.last >= picked->first : bar.bins.first > picked->last;
  });
  if (next == (left ? bars_.begin() : bars_.end())) return;
  const query::Bins bins = (left ? next - 1 : next)->bins;
  Q_EMIT bars_picked(event->modifiers().testFlag(Qt::ShiftModifier)
                         ? query::Bins{std::min(bins.first, picked->first), std::max(bins.last, picked->last)}
                         : bins);
}

}  // namespace cs::ui
