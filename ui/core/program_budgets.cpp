#include "core/program_budgets.hpp"

#include "base/shell_words.hpp"
#include "query/program.hpp"

#include <QSettings>

namespace cs::ui {
namespace {

QString key_of_program(const std::string& program) {
  return "budgets/" + QByteArray::fromStdString(program).toPercentEncoding();
}

// They are kept under the program's name alone too, since another machine's folder is not known before a run.
void keep_budgets(const query::Outline& outline, std::span<const std::string> budgets, bool replaces) {
  if (!outline.launched) return;
  QStringList texts;
  for (const std::string& budget : budgets) texts.append(QString::fromStdString(budget));
  try {
    const query::Program program = query::program_of(split_words(outline.digest.title));
    QSettings settings;
    for (const QString& key :
         {key_of_program(program.in(outline.digest.folder)), key_of_program(program.name)}) {
      if (replaces || !settings.contains(key)) settings.setValue(key, texts);
    }
  } catch (const Error&) {
    // A command that is damaged names no program.
  }
}

}  // namespace

void remember_budgets(const query::Outline& outline, std::span<const std::string> budgets) {
  keep_budgets(outline, budgets, true);
}

void remember_budgets_of(const query::Outline& outline, bool is_own_recording) {
  std::vector<std::string> texts;
  texts.reserve(outline.budgets.size());
  for (const formula::Budget& budget : outline.budgets) texts.push_back(budget.text);
  if (!texts.empty()) keep_budgets(outline, texts, is_own_recording);
}

std::vector<std::string> budgets_of_program(const record::Options& options) {
  const query::Program program = query::program_of(options.command);
  std::error_code ignored;
  const std::filesystem::path folder = std::filesystem::current_path(ignored) / options.directory;
  const QStringList texts =
      QSettings().value(key_of_program(options.host ? program.name : program.in(folder))).toStringList();
  std::vector<std::string> budgets;
  budgets.reserve(static_cast<std::size_t>(texts.size()));
  for (const QString& text : texts) budgets.push_back(text.toStdString());
  return budgets;
}

}  // namespace cs::ui
