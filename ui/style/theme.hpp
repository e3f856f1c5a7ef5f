// The colours and the style of the whole application.
#pragma once

#include <QColor>
#include <QFont>
#include <QList>
#include <QObject>

namespace cs::ui {

struct Colours {
  QColor window;
  QColor panel;
  QColor border;
  QColor grid;
  QColor text;
  QColor muted;
  QColor selection;
  QColor bar;
  QColor accent;
  QColor good;
  QColor warning;
  QColor alarm;
  QList<QColor> series;

  [[nodiscard]] QColor nth(std::size_t index) const {
    return series.at(static_cast<qsizetype>(index) % series.size());
  }
};

class Theme : public QObject {
  Q_OBJECT

 public:
  enum class Mode : std::uint8_t { dark, light };

  static Theme& instance();

  // The mode that the user chose last.
  static Mode remembered();
  void choose(Mode mode);
  void apply(Mode mode);

  [[nodiscard]] Mode mode() const { return mode_; }
  [[nodiscard]] const Colours& colours() const { return colours_; }

 Q_SIGNALS:
  void changed();

 private:
  Mode mode_ = Mode::dark;
  Colours colours_;
};

inline const Colours& colours() { return Theme::instance().colours(); }

QColor faded(QColor colour, float opacity);
QColor blend(const QColor& from, const QColor& to, float share);
QFont small_font();
QFont strong_font();
QFont code_font();

}  // namespace cs::ui
