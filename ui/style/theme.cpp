#include "style/theme.hpp"

#include <QApplication>
#include <QFile>
#include <QFontDatabase>
#include <QPalette>
#include <QSettings>

// The macro has to be used outside any namespace.
static void load_resources() { Q_INIT_RESOURCE(resources); }

namespace cs::ui {
namespace {

QPalette palette_of(const Colours& colours) {
  QPalette palette(colours.panel, colours.window);
  for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText,
                          QPalette::HighlightedText, QPalette::ToolTipText}) {
    palette.setColor(role, colours.text);
    palette.setColor(QPalette::Disabled, role, colours.muted);
  }
  palette.setColor(QPalette::Base, colours.window);
  palette.setColor(QPalette::AlternateBase, colours.panel);
  palette.setColor(QPalette::ToolTipBase, colours.panel);
  palette.setColor(QPalette::Highlight, colours.bar);
  palette.setColor(QPalette::PlaceholderText, colours.muted);
  palette.setColor(QPalette::Link, colours.accent);
  return palette;
}

QFont base_font() {
  QFont font = QApplication::font();
  if (QFontDatabase::hasFamily("Inter")) font.setFamily("Inter");
  font.setPixelSize(13);
  font.setStyleStrategy(
      QFont::NoSubpixelAntialias);  // Plots are exported, and must look right on any screen.
  return font;
}

}  // namespace

Theme& Theme::instance() {
  static Theme theme;
  return theme;
}

Theme::Mode Theme::remembered() { return QSettings().value("theme") == "light" ? Mode::light : Mode::dark; }

void Theme::choose(Mode mode) {
  QSettings().setValue("theme", mode == Mode::light ? "light" : "dark");
  apply(mode);
}

void Theme::apply(Mode mode) {
  if (colours_.series.isEmpty()) {
    load_resources();
    QApplication::setStyle("Fusion");
    QApplication::setFont(base_font());
  }
  mode_ = mode;
  const QSettings names(mode == Mode::dark ? ":/dark.ini" : ":/light.ini", QSettings::IniFormat);
  const auto colour = [&](const char* name) { return QColor(names.value(name).toString()); };
  colours_ = {colour("window"),
              colour("panel"),
              colour("border"),
              colour("grid"),
              colour("text"),
              colour("muted"),
              colour("selection"),
              colour("bar"),
              colour("accent"),
              colour("good"),
              colour("warning"),
              colour("alarm"),
              {}};
  for (const QString& name : names.value("series").toStringList()) colours_.series.append(QColor(name));

  QFile file(":/style.qss");
  QString sheet = file.open(QIODevice::ReadOnly) ? QString::fromUtf8(file.readAll()) : QString();
  for (const QString& name : names.allKeys()) sheet.replace('@' + name, names.value(name).toString());
  QApplication::setPalette(palette_of(colours_));
  qobject_cast<QApplication*>(QApplication::instance())->setStyleSheet(sheet);
  Q_EMIT changed();
}

QColor faded(QColor colour, float opacity) {
  colour.setAlphaF(opacity);
  return colour;
}

QColor blend(const QColor& from, const QColor& to, float share) {
  const auto mix = [share](float a, float b) { return a + (b - a) * share; };
  return QColor::fromRgbF(mix(from.redF(), to.redF()), mix(from.greenF(), to.greenF()),
                          mix(from.blueF(), to.blueF()));
}

QFont small_font() {
  QFont font = QApplication::font();
  font.setPixelSize(11);
  return font;
}

QFont strong_font() {
  QFont font = QApplication::font();
  font.setPixelSize(12);
  font.setWeight(QFont::DemiBold);
  return font;
}

QFont code_font() {
  QFont font = QFontDatabase::systemFont(QFontDatabase::FixedFont);
  font.setPixelSize(12);
  font.setStyleStrategy(QFont::NoSubpixelAntialias);
  return font;
}

}  // namespace cs::ui
