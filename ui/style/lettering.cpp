#include "style/lettering.hpp"

#include <QCache>
#include <QCoreApplication>
#include <QStaticText>

namespace cs::ui {
namespace {

using Shapes = QCache<std::pair<QFont, QString>, QStaticText>;

// Shapes hold on to fonts, which must not outlive the application.
Shapes& shapes() {
  constexpr qsizetype most = 3000;
  static Shapes all(most);
  if (all.isEmpty()) qAddPostRoutine([] { all.clear(); });
  return all;
}

QStaticText shape_of(const QFont& font, const QString& text) {
  if (const QStaticText* known = shapes().object({font, text})) return *known;
  QStaticText shape(text);
  shape.setTextFormat(Qt::PlainText);
  shape.prepare({}, font);
  shapes().insert({font, text}, new QStaticText(shape));
  return shape;
}

}  // namespace

int text_width(const QFont& font, const QString& text) { return qCeil(shape_of(font, text).size().width()); }

int write_text(QPainter& painter, const QRectF& room, Qt::Alignment alignment, const QString& text,
               Qt::TextElideMode cut) {
  QStaticText shape = shape_of(painter.font(), text);
  if (shape.size().width() > room.width())
    shape =
        shape_of(painter.font(), painter.fontMetrics().elidedText(text, cut, static_cast<int>(room.width())));
  const double spare = room.width() - shape.size().width();
  const double indent = alignment.testFlag(Qt::AlignRight)     ? spare
                        : alignment.testFlag(Qt::AlignHCenter) ? spare / 2
                                                               : 0;
  painter.drawStaticText(qRound(room.left() + indent), qRound(room.center().y() - shape.size().height() / 2),
                         shape);
  return qCeil(shape.size().width());
}

}  // namespace cs::ui
