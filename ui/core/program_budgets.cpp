#include "core/program_budgets.hpp"

#include "base/shell_words.hpp"
#include "query/earlier_run.hpp"

#include <QDateTime>
#include <QSettings>

namespace cs::ui {
namespace {

QString key_of_program(std::span<const std::string> command) {
  return "budgets/" + QByteArray::fromStdString(query::program_of(command)).toPercentEncoding();
}

// The setting is the time, in ISO 8601, and then the budgets.
void remember_budgets(const query::Outline& outline, std::span<const std::string> budgets,
                      const QString& time, bool unless_newer) {
  if (!outline.launched) return;
  try {
    const QString key = key_of_program(split_words(outline.digest.title));
    QSettings settings;
    if (unless_newer && settings.value(key).toStringList().value(0) >= time) return;
    QStringList setting{time};
    for (const std::string& budget : budgets) setting.append(QString::fromStdString(budget));
    settings.setValue(key, setting);
  } catch (const Error&) {
    // A command that is damaged names no program.
  }
}

QString time_now() { return QDateTime::currentDateTimeUtc().toString(Qt::ISODate); }

}  // namespace

void remember_edited_budgets(const query::Outline& outline, std::span<const std::string> budgets) {
  remember_budgets(outline, budgets, time_now(), false);
}

void remember_budgets_of(const query::Outline& outline) {
  std::vector<std::string> texts;
  texts.reserve(outline.budgets.size());
  for (const formula::Budget& budget : outline.budgets) texts.push_back(budget.text);
  if (!texts.empty())
    remember_budgets(outline, texts, std::min(QString::fromStdString(outline.digest.start_time), time_now()),
                     true);
}

std::vector<std::string> budgets_of_program(std::span<const std::string> command) {
  const QStringList texts = QSettings().value(key_of_program(command)).toStringList().mid(1);
  std::vector<std::string> budgets;
  budgets.reserve(static_cast<std::size_t>(texts.size()));
  for (const QString& text : texts) budgets.push_back(text.toStdString());
  return budgets;
}

}  // namespace cs::ui
