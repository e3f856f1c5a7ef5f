#include "plots/percentile_plot.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "style/theme.hpp"

namespace cs::ui {
namespace {

// The axis counts nines: p90 is at 1, and p99.999 at 5.
constexpr double most_nines = 5;

QString percentile_name(double nines) {
  return "p" + without_trailing_zeros(fmt::format("{:.{}f}", 100 - std::pow(10, 2 - nines),
                                                  std::max(0, static_cast<int>(nines))));
}

}  // namespace

std::optional<double> PercentilePlot::Curve::value_at(double nines) const {
  const std::int64_t count = histogram.count();
  const double above = static_cast<double>(count) * std::pow(10, -nines);
  if (count == 0 || above < 0.5) return std::nullopt;
  const std::int64_t rank = std::max<std::int64_t>(count - static_cast<std::int64_t>(above + 1e-9), 1);
  const Histogram::Bin bin = histogram.bin_at_rank(rank).value_or(0);
  const double middle = Histogram::low_edge(bin) / 2 + Histogram::high_edge(bin) / 2;
  return std::clamp(rank == count ? worst.value_or(middle) : middle, -1e240, 1e240);
}

PercentilePlot::PercentilePlot() : Plot("Percentiles"), axes_(make_axes({58, 10, 26, 22})) {
  setObjectName("percentiles");
  setMinimumHeight(84);
  plotLayout()->addElement(axes_);
  axes_->axis(QCPAxis::atBottom)->setRange(0, most_nines);
  axes_->axis(QCPAxis::atBottom)->grid()->setVisible(true);
  paint_on("main", [this](QPainter& painter) { paint_overlays(painter); });
  connect(&Theme::instance(), &Theme::changed, this, &PercentilePlot::refresh);
  refresh();
}

void PercentilePlot::show_shapes(Shapes shapes) {
  shapes_ = std::move(shapes);
  refresh();
}

void PercentilePlot::choose_curves() {
  curves_.clear();
  const auto add = [this](const QString& label, const query::Distribution& whole, const QPen& pen) {
    curves_.push_back({label, whole.histogram, whole.folded == 0 ? whole.worst : std::nullopt, pen});
  };
  const std::vector<query::SplitPart>& parts = shapes_.main.parts;
  if (shapes_.before) add("before: ", *shapes_.before, QPen(colours().warning, 0, Qt::DashLine));
  if (parts.empty()) return add(shapes_.before ? "after: " : "", shapes_.main, QPen(colours().accent, 0));
  for (std::size_t part = 0; part < parts.size(); ++part) {
    const DurationSummary& calls = parts[part].calls;
    if (calls.count > 0)
      curves_.push_back({shown(parts[part].label()) + ": ", calls.histogram, calls.max(),
                         QPen(shapes_.colour_of(part), 0)});
  }
}

void PercentilePlot::refresh() {
  constexpr int points = 250;
  const bool logarithmic = shapes_.main.is_timed();
  std::optional<QCPRange> span;
  const auto include = [&](double value) {
    value = logarithmic ? std::max(value * shapes_.scale(), 1.0) : value;
    span = span.value_or(QCPRange(value, value)).expanded(QCPRange(value, value));
    return value;
  };
  choose_curves();
  clearGraphs();
  for (const Curve& curve : curves_) {
    QCPGraph& line = *addGraph(axes_->axis(QCPAxis::atBottom), axes_->axis(QCPAxis::atLeft));
    line.setPen(curve.pen);
    for (int point = 0; point <= points; ++point) {
      const double nines = most_nines * point / points;
      if (const std::optional<double> value = curve.value_at(nines)) line.addData(nines, include(*value));
    }
  }

  QCPAxis& y_axis = *axes_->axis(QCPAxis::atLeft);
  Ticks x_ticks;
  Ticks y_ticks;
  if (span) {
    for (const formula::Budget& budget : shapes_.budgets) include(budget.limit);
    const double margin = std::max(span->size() / 10, 0.5);
    y_axis.setScaleType(logarithmic ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
    y_axis.setRange(logarithmic ? QCPRange(span->lower / 1.3, span->upper * 1.4)
                                : QCPRange(span->lower - margin, span->upper + margin));
    const int most = std::clamp(axes_->height() / 24, 2, 7);
    for (const double tick :
         logarithmic ? log_ticks(y_axis.range(), most) : linear_ticks(y_axis.range(), most))
      y_ticks.emplace_back(tick, without_trailing_zeros(format_in_unit(tick, shapes_.unit())));
    for (const double nines : {std::log10(2), 1.0, 2.0, 3.0, 4.0, 5.0})
      x_ticks.emplace_back(nines, percentile_name(nines));
  }
  set_ticks(*axes_->axis(QCPAxis::atBottom), x_ticks);
  set_ticks(y_axis, y_ticks);
  setBackground(colours().panel);
  update();
}

void PercentilePlot::paint_overlays(QPainter& painter) const {
  const auto reaches = [this](double nines) {
    return std::ranges::any_of(curves_,
                               [nines](const Curve& curve) { return curve.value_at(nines).has_value(); });
  };
  const bool any = reaches(0);
  QRegion labelled;
  for (const formula::Budget& budget : any ? shapes_.budgets : std::vector<formula::Budget>())
    paint_budget(painter, *axes_, QCPAxis::atLeft, budget.limit * shapes_.scale(), shown(budget.text),
                 labelled);
  painter.setFont(any ? small_font() : font());
  painter.setPen(colours().muted);
  if (!any)
    return painter.drawText(rect(), Qt::AlignCenter | Qt::TextWordWrap, shown(shapes_.main.why_empty));
  if (!reaches(most_nines - 1))
    painter.drawText(axes_->rect().adjusted(0, 0, -4, -3), Qt::AlignRight | Qt::AlignBottom,
                     "too few for the rest");
}

void PercentilePlot::paintEvent(QPaintEvent* event) {
  Plot::paintEvent(event);
  if (!pointer_ || !axes_->rect().contains(*pointer_)) return;
  const double nines = axes_->axis(QCPAxis::atBottom)->pixelToCoord(pointer_->x());
  QStringList values;
  for (const Curve& curve : curves_) {
    const std::optional<double> value = curve.value_at(nines);
    values.append(curve.label + (value ? shown(format_in_unit(*value * shapes_.scale(), shapes_.unit()))
                                       : "too few to tell"));
  }
  QPainter painter(this);
  painter.setPen(QPen(colours().muted, 0, Qt::DashLine));
  painter.drawLine(pointer_->x(), axes_->top(), pointer_->x(), axes_->bottom());
  paint_hint(painter, *pointer_, rect(),
             QStringList{percentile_name(nines)} + (values.size() > 2 ? in_pairs(values) : values));
}

void PercentilePlot::resizeEvent(QResizeEvent* event) {
  Plot::resizeEvent(event);
  refresh();
}

}  // namespace cs::ui
