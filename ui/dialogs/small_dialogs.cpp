#include "dialogs/small_dialogs.hpp"

#include "base/text.hpp"
#include "base/units.hpp"
#include "core/program_budgets.hpp"
#include "core/text.hpp"
#include "query/turns.hpp"
#include "store/edits.hpp"
#include "widgets/answer_pane.hpp"
#include "widgets/parts.hpp"

#include "style/theme.hpp"

#include <QMessageBox>
#include <QPlainTextEdit>
#include <QPushButton>

namespace cs::ui {
namespace {

constexpr const char* help_text = R"(<h3>cyclescope )" CYCLESCOPE_VERSION R"(</h3>
<table cellspacing="5">
<tr><td>Wheel, W, S</td><td>Zoom. Close up, each thread shows its calls.</td></tr>
<tr><td>Drag, A, D</td><td>Move through time</td></tr>
<tr><td>Shift+drag, or drag the time axis &nbsp;</td><td>Select a range for the tables and the histogram</td></tr>
<tr><td>Esc</td><td>Clear the selection</td></tr>
<tr><td>Double-click, Home</td><td>Show the whole session</td></tr>
<tr><td>Alt+Left, Alt+Right</td><td>Undo and redo a zoom</td></tr>
<tr><td>L</td><td>Follow the live edge</td></tr>
<tr><td>N, Shift+N</td><td>Go through the worst calls</td></tr>
<tr><td>Wheel beside the threads</td><td>Scroll to more of them</td></tr>
<tr><td>Drag over the histogram</td><td>List the calls of those bars</td></tr>
<tr><td>H, P, T</td><td>Heat map, percentiles, call tree or turns by pool</td></tr>
<tr><td>V, U</td><td>Flame graph; turn it bottom-up</td></tr>
<tr><td>Click a frame</td><td>Zoom to it. Esc goes back, the arrows move, and E opens the editor.</td></tr>
<tr><td>Click a tag's value</td><td>Keep only the calls that have it. Shift+G clears the filter.</td></tr>
<tr><td>Shift+T, G</td><td>Show the tags; split the histogram by the next one</td></tr>
<tr><td>B</td><td>Bookmark the moment under the pointer</td></tr>
<tr><td>Ctrl+F</td><td>Filter the table, or search the flame graph</td></tr>
<tr><td>Right-click a table's header</td><td>Choose its columns</td></tr>
</table>)";

// Empty if the session has a scope of that name, or turns that match it.
std::string why_no_scope_is_named(const query::Outline& outline, const std::string& name) {
  if (outline.find(query::Subject::Kind::scope, name)) return "";
  const bool is_of_turns = query::is_turn_pattern(name);
  std::vector<std::string> others;
  for (const Name& known : outline.definitions->names) {
    if (query::Subject::of(known).is_of_turns() && query::turn_pattern_matches(name, known.text)) return "";
    if (known.kind == (is_of_turns ? NameKind::pool : NameKind::scope)) others.push_back(known.text);
  }
  return fmt::format(
      "{} '{}'.{}",
      is_of_turns ? "No thread's turns in this session match" : "This session has no scope named", name,
      suggest(name, others));
}

// Empty if the session has what the budget is on.
std::string why_nothing_is_named(const query::Outline& outline, const formula::Budget& budget) {
  if (budget.scope) return why_no_scope_is_named(outline, *budget.scope);
  const std::string& figure = budget.figure;
  if (outline.find(query::Subject::Kind::counter, figure)) return "";
  if (const std::size_t dot = figure.rfind('.'); dot != std::string::npos)
    return why_no_scope_is_named(outline, figure.substr(0, dot));
  if (why_no_scope_is_named(outline, figure).empty())
    return fmt::format("'{0}' needs a statistic, as in '{0}.p99'.", figure);
  std::vector<std::string> others;
  others.reserve(outline.counters.size());
  for (const Counter& counter : outline.counters) others.push_back(counter.name);
  return fmt::format("This session has no counter or formula named '{}'.{}", figure, suggest(figure, others));
}

QPlainTextEdit* make_text(const QString& name, const QString& text) {
  auto* editor = new QPlainTextEdit(text);
  editor->setAccessibleName(name);
  editor->setFont(code_font());
  editor->setTabChangesFocus(true);
  return editor;
}

}  // namespace

void show_diagnosis(QWidget* parent, const Machine& machine) {
  QDialog dialog(parent);
  QPlainTextEdit* findings = make_text("Findings", "");
  findings->setReadOnly(true);
  findings->setLineWrapMode(QPlainTextEdit::NoWrap);
  auto* pane = new AnswerPane(findings);
  pane->ask(machine,
            [findings](const Machine& asked, const remote::CancelCheck& cancelled) -> Errand::Delivery {
              QStringList lines;
              for (const Row& row : asked.ask(remote::Question::diagnosis, {}, cancelled).rows)
                lines.append(shown(plain_text(row.at(0))));
              return [findings, lines] { findings->setPlainText(lines.join('\n')); };
            });
  lay_out_dialog(
      dialog, machine ? "What works on " + machine.name() : "What works here",
      {new Label("This is about " + machine.name() + ", as 'cyclescope doctor' is. It changes nothing.", "",
                 "muted"),
       pane},
      "OK");
  dialog.resize(1040, 400);
  dialog.exec();
}

void show_help(QWidget* parent) { QMessageBox::about(parent, "Mouse and keys", help_text); }

void edit_budgets(QWidget* parent, OutlineFeed& feed) {
  QStringList lines;
  for (const formula::Budget& budget : feed.outline().budgets)
    lines.append(QString::fromStdString(budget.text));
  QDialog dialog(parent);
  QPlainTextEdit* editor = make_text("Budgets", lines.join('\n'));
  editor->setPlaceholderText("step.p99<2ms\nturn: worker*.max<10ms");
  auto* problem = new Label("", "", "alarm");
  problem->setObjectName("budget_problem");
  problem->setWordWrap(true);
  QPushButton* save = lay_out_dialog(
      dialog, "Budgets",
      {new Label("One to a line. They are saved in the session, and follow the program to its next runs.", "",
                 "muted"),
       editor, problem},
      "&Save");
  std::vector<std::string> texts;
  const auto check = [&] {
    texts.clear();
    problem->clear();
    save->setEnabled(true);
    try {
      QStringList warnings;
      for (const QString& line : editor->toPlainText().split('\n')) {
        if (line.trimmed().isEmpty()) continue;
        const formula::Budget budget = formula::parse_budget(line.toStdString());
        texts.push_back(budget.text);
        // An unknown scope is only a warning, since a program that still runs may yet reach it.
        if (const std::string why = why_nothing_is_named(feed.outline(), budget); !why.empty())
          warnings.append(shown(why));
      }
      warnings.removeDuplicates();
      problem->setText(warnings.mid(0, 4).join('\n'));
    } catch (const Error& error) {
      problem->setText(sentence(error.what()));
      save->setEnabled(false);
    }
    set_tone(problem, save->isEnabled() ? "warning" : "alarm");
  };
  QObject::connect(editor, &QPlainTextEdit::textChanged, &dialog, check);
  check();
  dialog.resize(600, 280);
  if (dialog.exec() != QDialog::Accepted) return;
  store::set_budgets(feed.path(), texts);
  remember_budgets(feed.outline(), texts);
  feed.reload();
}

void edit_bookmark(QWidget* parent, OutlineFeed& feed, Nanos time_ns) {
  QDialog dialog(parent);
  QLineEdit* note = make_filter("Note");
  for (const Bookmark& bookmark : feed.outline().bookmarks) {
    if (bookmark.time_ns == time_ns) note->setText(QString::fromStdString(bookmark.note));
  }
  lay_out_dialog(dialog, "Bookmark",
                 {new Label(shown("At " + feed.outline().digest.axis.format(time_ns, microsecond) +
                                  ". It is saved in the session."),
                            "", "muted"),
                  note},
                 "Save");
  dialog.resize(440, 0);
  if (dialog.exec() != QDialog::Accepted) return;
  store::save_bookmark(feed.path(), {time_ns, note->text().toStdString()});
  feed.reload();
}

}  // namespace cs::ui
