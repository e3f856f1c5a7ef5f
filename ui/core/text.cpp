#include "core/text.hpp"

#include "base/text.hpp"
#include "base/units.hpp"

#include <fmt/format.h>

#include <QFile>

namespace cs::ui {
namespace {

bool is_in_cores(const Counter& counter) {
  const std::string_view name = std::string_view(counter.name).substr(0, counter.name.find(':'));
  return counter.kind == CounterKind::count &&
         (name == "task-clock" || name == "cpu-clock" || name == "machine-cpu");
}

}  // namespace

QString shown(std::string_view text) { return QString::fromStdString(escape_controls(text)); }

QString sentence(std::string_view message) {
  QString text = shown(message);
  if (!text.isEmpty() && !text.startsWith("cyclescope")) text[0] = text[0].toUpper();
  return text.endsWith('?') || text.endsWith('.') ? text : text + '.';
}

QString as_tooltip(const QString& plain) {
  return plain.isEmpty() ? plain : "<p style='white-space:pre-wrap'>" + plain.toHtmlEscaped() + "</p>";
}

QString without_mnemonics(QString plain) { return plain.replace("&", "&&"); }

std::filesystem::path to_path(const QString& text) { return QFile::encodeName(text).toStdString(); }

QString from_path(const std::filesystem::path& path) { return QFile::decodeName(path.c_str()); }

QString short_title(std::string_view command) {
  const QString whole = shown(command);
  return whole.startsWith('/') ? whole.mid(whole.left(whole.indexOf(' ')).lastIndexOf('/') + 1) : whole;
}

QString title_of(const Thread& thread) {
  // Some traces put the id in the name.
  if (thread.name.starts_with(fmt::format("thread {} ", thread.tid))) return shown(thread.name);
  return shown(fmt::format("{} ({})", thread.name.empty() ? "thread" : thread.name, thread.tid));
}

QString title_of(const Counter& counter) {
  return counter.name == "task-clock" && is_in_cores(counter) ? "CPU (task-clock)" : shown(counter.name);
}

QString format_reading(const Counter& counter, double value, bool estimated) {
  std::string text = format_in_unit(value, counter.unit);
  if (is_in_cores(counter)) {
    text = QString::number(value / second, 'f', 2).toStdString() + " cores";
  } else if (counter.kind == CounterKind::count) {
    text += text.find(' ') == std::string::npos ? " /s" : "/s";
  }
  return shown(estimated ? "~ " + text : text);
}

QString format_tick(const Counter& counter, double value) {
  return without_trailing_zeros(is_in_cores(counter) ? format_amount(value / second)
                                                     : format_in_unit(value, counter.unit));
}

QString without_trailing_zeros(std::string text) {
  const std::size_t point = text.find('.');
  if (point != std::string::npos) {
    const std::size_t end = std::min(text.find_first_not_of("0123456789", point + 1), text.size());
    const std::size_t last = text.find_last_not_of('0', end - 1);
    const std::size_t from = last == point ? point : last + 1;
    text.erase(from, end - from);
  }
  return shown(text);
}

}  // namespace cs::ui
