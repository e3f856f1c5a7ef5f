#include "plots/plot.hpp"

#include "style/lettering.hpp"
#include "style/theme.hpp"

namespace cs::ui {
namespace {

class Painting : public QCPLayerable {
 public:
  Painting(QCustomPlot* plot, const QString& layer, std::function<void(QPainter&)> paint)
      : QCPLayerable(plot, layer), paint_(std::move(paint)) {}

 protected:
  void applyDefaultAntialiasingHint(QCPPainter* painter) const override { painter->setAntialiasing(false); }
  void draw(QCPPainter* painter) override { paint_(*painter); }

 private:
  std::function<void(QPainter&)> paint_;
};

}  // namespace

Plot::Plot(const QString& name) {
  setAccessibleName(name);
  plotLayout()->clear();
  setAutoAddPlottableToLegend(false);
  mReplotting = true;  // QCustomPlot has queued a replot, which would fill buffers that we never use.
  setAttribute(Qt::WA_OpaquePaintEvent);
}

void Plot::paint_on(const QString& layer, std::function<void(QPainter&)> paint) {
  new Painting(this, layer, std::move(paint));  // The plot owns it.
}

QCPAxisRect* Plot::make_axes(QMargins margins) {
  auto* axes = new QCPAxisRect(this, false);
  axes->setAutoMargins(QCP::msNone);
  axes->setMargins(margins);
  axes->setMinimumSize(1, 1);
  for (const QCPAxis::AxisType side : {QCPAxis::atBottom, QCPAxis::atLeft}) {
    QCPAxis* axis = axes->addAxis(side);
    axis->setLayer("axes");
    axis->grid()->setLayer("grid");
    axis->grid()->setVisible(side == QCPAxis::atLeft);
    axis->grid()->setZeroLinePen(Qt::NoPen);
    axis->setTicker(QSharedPointer<QCPAxisTickerText>::create());
    axis->setBasePen(Qt::NoPen);
    axis->setTickPen(Qt::NoPen);
    axis->setSubTicks(false);
    axis->setTickLabelFont(small_font());
    axis->setTickLabelPadding(side == QCPAxis::atLeft ? 7 : 4);
  }
  return axes;
}

// QCustomPlot would clear a buffer, draw into it, and blend that in, which costs more than the drawing
// itself.
void Plot::paintEvent(QPaintEvent* /*event*/) { draw_layers(*this); }

void Plot::draw_layers(QPaintDevice& device) {
  QCPPainter painter(&device);
  painter.fillRect(rect(), mBackgroundBrush);
  draw(&painter);
}

void Plot::resizeEvent(QResizeEvent* /*event*/) {
  setViewport(rect());
  updateLayout();
}

void Plot::mouseMoveEvent(QMouseEvent* event) {
  pointer_ = event->pos();
  update();
}

void Plot::leaveEvent(QEvent* /*event*/) {
  pointer_.reset();
  update();
}

void set_ticks(QCPAxis& axis, const Ticks& ticks) {
  const auto ticker = axis.ticker().staticCast<QCPAxisTickerText>();
  ticker->clear();
  for (const auto& [position, label] : ticks) ticker->addTick(position, label);
  axis.setTickLabelColor(colours().muted);
  axis.grid()->setPen(QPen(colours().grid, 0));
}

double nice_at_least(double value) {
  const double power = std::pow(10, std::floor(std::log10(value)));
  const double mantissa = value / power;
  return power * (mantissa <= 1 ? 1 : mantissa <= 2 ? 2 : mantissa <= 5 ? 5 : 10);
}

std::vector<double> linear_ticks(QCPRange range, int most) {
  std::vector<double> ticks;
  const double spacing = nice_at_least(range.size() / std::max(most, 1));
  const double first = std::ceil(range.lower / spacing - 1e-9);
  for (int i = 0; i <= most + 1 && (first + i) * spacing <= range.upper + spacing * 1e-9; ++i)
    ticks.push_back((first + i) * spacing);
  return ticks;
}

std::vector<double> log_ticks(QCPRange range, int most) {
  const double decades = std::log10(range.upper / range.lower);
  if (decades < 0.7) return linear_ticks(range, std::min(most, 4));
  const std::vector<double> mantissas = decades * 3.4 <= most ? std::vector<double>{1, 2, 5}
                                        : decades < 1.5       ? std::vector<double>{1, 3}
                                                              : std::vector<double>{1};
  const int stride = static_cast<int>(std::ceil(decades / std::max(most, 1)));
  std::vector<double> ticks;
  for (auto power = static_cast<int>(std::floor(std::log10(range.lower))); std::pow(10, power) <= range.upper;
       ++power) {
    for (const double mantissa : mantissas) {
      if (power % stride == 0 && range.contains(mantissa * std::pow(10, power)))
        ticks.push_back(mantissa * std::pow(10, power));
    }
  }
  return ticks;
}

void paint_budget(QPainter& painter, const QCPAxisRect& axes, QCPAxis::AxisType side, double value,
                  const QString& label, QRegion& labelled) {
  const QCPAxis& axis = *axes.axis(side);
  if (!axis.range().contains(value)) return;
  const int at = qRound(axis.coordToPixel(value));
  const int width = text_width(small_font(), label);
  painter.setFont(small_font());
  painter.setPen(QPen(colours().text, 0, Qt::DashDotLine));
  if (side == QCPAxis::atLeft) {
    painter.drawLine(axes.left(), at, axes.right(), at);
    QRect badge(axes.left() + 4, std::max(at - 7, axes.top()), width + 8, 14);
    while (labelled.intersects(badge.adjusted(-4, 0, 0, 0))) badge.translate(4, 0);
    labelled += badge;
    painter.fillRect(badge, colours().selection);
    write_text(painter, badge, Qt::AlignHCenter, label);
  } else {
    painter.drawLine(at, axes.top(), at, axes.bottom());
    QRect badge(at + width + 6 > axes.right() ? at - width - 5 : at + 3, axes.top() + 1, width + 2, 14);
    while (labelled.intersects(badge)) badge.translate(0, badge.height());
    labelled += badge;
    painter.drawText(badge, Qt::AlignCenter, label);
  }
}

QStringList in_pairs(const QStringList& items) {
  QStringList lines;
  for (qsizetype item = 0; item < items.size(); item += 2) lines.append(items.mid(item, 2).join("   ·   "));
  return lines;
}

QRect paint_hint(QPainter& painter, QPoint pointer, const QRect& within, const QStringList& lines,
                 const QString& action) {
  constexpr int padding = 9;
  constexpr int line_height = 16;
  constexpr int widest = 380;
  const QStringList all = action.isEmpty() ? lines : lines + QStringList{action};
  const auto font_of = [](qsizetype line) { return line == 0 ? strong_font() : small_font(); };
  int width = 0;
  for (qsizetype line = 0; line < all.size(); ++line)
    width = std::max(width, text_width(font_of(line), all[line]) + 2);
  width = std::min(width, widest);

  QRect box(pointer + QPoint(14, 12),
            QSize(width + 2 * padding, static_cast<int>(all.size()) * line_height + 12));
  if (box.right() > within.right()) box.moveRight(pointer.x() - 14);
  box.moveLeft(std::max(box.left(), within.left()));
  box.moveBottom(std::min(box.bottom(), within.bottom() - 1));
  painter.save();
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(colours().border);
  painter.setBrush(colours().window);
  painter.drawRoundedRect(QRectF(box).translated(0.5, 0.5), 5, 5);
  for (int line = 0; line < all.size(); ++line) {
    painter.setFont(font_of(line));
    painter.setPen(line == 0 ? colours().text : line < lines.size() ? colours().muted : colours().accent);
    write_text(painter, QRect(box.left() + padding, box.top() + 6 + line * line_height, width, line_height),
               Qt::AlignLeft, all[line]);
  }
  painter.restore();
  return box;
}

}  // namespace cs::ui
