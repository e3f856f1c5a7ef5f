// Text that is drawn again and again. Shaping it costs far more than drawing it, so its shape is kept.
#pragma once

#include <QPainter>

namespace cs::ui {

int text_width(const QFont& font, const QString& text);

// One line in the painter's font and pen, in the middle of the room's height, and cut short if it does not
// fit. Returns the width that it took.
int write_text(QPainter& painter, const QRectF& room, Qt::Alignment alignment, const QString& text,
               Qt::TextElideMode cut = Qt::ElideRight);

}  // namespace cs::ui
