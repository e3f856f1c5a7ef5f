#include "dialogs/formula_editor.hpp"

#include "core/text.hpp"
#include "counters/catalogue.hpp"
#include "formula/formula_set.hpp"
#include "record/requests.hpp"
#include "style/theme.hpp"

#include <fmt/ranges.h>

#include <QStringListModel>

namespace cs::ui {
namespace {

QStringList words_for(const query::Outline& outline, bool may_add_counters) {
  QStringList words;
  for (const Counter& counter : outline.counters) words.append(shown(formula::quote_if_needed(counter.name)));
  words += QStringList{"duration", "sum(", "avr(", "min(", "max(", "pow(", "xor("};
  for (const std::string& name : may_add_counters ? counters::catalogue_names() : std::vector<std::string>())
    words.append(shown(formula::quote_if_needed(name)));
  words.removeDuplicates();
  return words;
}

}  // namespace

FormulaEditor::FormulaEditor(const query::Outline& outline, FormulaPreview& preview, bool may_add_counters,
                             const Formula& start)
    : outline_(outline),
      preview_(preview),
      may_add_counters_(may_add_counters),
      name_(make_filter("Name")),
      text_(make_filter("page-faults / duration")),
      caret_(new Label("", "", "alarm")),
      result_(new Label),
      presets_(new CostTable("Presets", {}, CostTable::Kind::listing)),
      completer_(new QCompleter(words_for(outline, may_add_counters), this)) {
  name_->setObjectName("formula_name");
  name_->setFixedWidth(160);
  name_->setText(shown(start.name));
  text_->setObjectName("formula_text");
  text_->setAccessibleName("Formula");
  text_->setMaxLength(static_cast<int>(formula::max_bytes) + 1);
  text_->setText(QString::fromStdString(start.text));
  for (QWidget* part : std::initializer_list<QWidget*>{name_, text_, caret_}) part->setFont(code_font());
  caret_->setObjectName("formula_caret");
  result_->setObjectName("formula_result");
  result_->setWordWrap(true);
  result_->setAlignment(Qt::AlignTop);
  result_->setFixedHeight(40);
  completer_->setWidget(text_);
  completer_->setCaseSensitivity(Qt::CaseInsensitive);
  completer_->setFilterMode(Qt::MatchContains);
  completer_->popup()->setObjectName("completions");
  setFocusProxy(name_);

  auto* grid = new QGridLayout;
  grid->setSpacing(6);
  grid->setVerticalSpacing(0);
  grid->addWidget(name_, 0, 0);
  grid->addWidget(new Label("="), 0, 1);
  grid->addWidget(text_, 0, 2);
  grid->addWidget(caret_, 1, 2);
  QBoxLayout* layout = column_in(this, {}, 4);
  layout->addLayout(grid);
  layout->addWidget(result_);
  layout->addWidget(presets_, 1);
  add_presets();

  // People type NAME=FORMULA into the name's field, as they would for -m, so it is split between the fields.
  connect(name_, &QLineEdit::textEdited, this, [this](const QString& typed) {
    if (!typed.contains('=')) return;
    name_->setText(typed.section('=', 0, 0).trimmed());
    text_->setText(typed.section('=', 1).trimmed());
    text_->setFocus();
  });
  for (const QLineEdit* field : {name_, text_})
    connect(field, &QLineEdit::textChanged, this, &FormulaEditor::check);
  connect(text_, &QLineEdit::textEdited, this, &FormulaEditor::offer_completions);
  connect(completer_, qOverload<const QString&>(&QCompleter::activated), this, &FormulaEditor::complete);
  check();
}

void FormulaEditor::add_presets() {
  Table table({{"name", Style::text, "Preset"},
               {"text", Style::text, "Formula"},
               {"description", Style::text, "What it is"}});
  std::vector<Formula> formulas;
  try {
    for (const formula::Preset& preset : formula::presets()) {
      table.add({preset.formula.name, preset.formula.text, preset.description});
      formulas.push_back(preset.formula);
    }
  } catch (const Error& error) {
    table.add({"", "", error.what()});
    formulas.emplace_back();
  }
  presets_->setObjectName("presets");
  presets_->show_table(std::move(table));
  connect(presets_, &CostTable::row_chosen, this, [this, formulas](int row) {
    const Formula& chosen = formulas.at(presets_->rows().table_row_at(row).value());
    name_->setText(QString::fromStdString(chosen.name));
    text_->setText(QString::fromStdString(chosen.text));
  });
}

Formula FormulaEditor::checked(const Formula& typed) {
  std::vector<Formula> formulas;
  std::vector<std::string> known;
  for (const Counter& counter : outline_.counters) {
    counter.kind == CounterKind::formula ? formulas.push_back({counter.name, counter.note})
                                         : known.push_back(counter.name);
  }
  for (const std::string& name :
       may_add_counters_ ? record::counters_named_in(typed) : std::vector<std::string>()) {
    if (outline_.find(query::Subject::Kind::counter, name)) continue;
    new_counters_.push_back(name);
    known.push_back(name);
  }
  formulas.push_back(typed);
  const formula::FormulaSet set(formulas, known);
  if (const auto& problem = set.problem(set.find(typed.name).value())) throw formula::FormulaError(*problem);
  if (!name_->text().trimmed().isEmpty()) formula::split_definition("`" + typed.name + "`=0");
  return typed;
}

void FormulaEditor::check() {
  const QString name = name_->text().trimmed();
  const auto say = [this](const QString& words, const char* tone) {
    result_->setText(words);
    set_tone(result_, tone);
  };
  formula_.reset();
  new_counters_.clear();
  point_at_error(std::nullopt);
  try {
    if (text_->text().trimmed().isEmpty()) {
      say("Type a formula, or choose a preset. Names complete as you type.", "muted");
    } else {
      const Formula typed =
          checked({name.isEmpty() ? "this formula" : name.toStdString(), text_->text().toStdString()});
      if (!name.isEmpty()) formula_ = typed;
      const QString needs_name = name.isEmpty() ? ". It needs a name." : "";
      say(new_counters_.empty()
              ? "…"
              : shown(fmt::format("It turns on {}", fmt::join(new_counters_, ", "))) + needs_name,
          "");
      if (new_counters_.empty()) {
        preview_.ask(typed, *this, [this, say, needs_name, text = text_->text(), name](const QString& words) {
          if (text == text_->text() && name == name_->text().trimmed()) say(words + needs_name, "");
        });
      }
    }
  } catch (const formula::FormulaError& error) {
    say(sentence(fmt::format("at position {}: {}", error.position(), error.problem())), "alarm");
    point_at_error(static_cast<int>(error.position()) - 1);
  } catch (const Error& error) {
    say(sentence(error.what()), "alarm");
  }
  Q_EMIT changed();
}

void FormulaEditor::point_at_error(std::optional<int> character) {
  constexpr int text_margin = 10;
  const int x = text_->fontMetrics().horizontalAdvance(text_->text().left(character.value_or(0)));
  // Text that has scrolled has no fixed place to point at.
  const bool fits = text_->fontMetrics().horizontalAdvance(text_->text()) < text_->width() - 5 * text_margin;
  caret_->setIndent(fits ? x + text_margin : 0);
  caret_->setText(character && fits ? "▲" : " ");
}

int FormulaEditor::start_of_word() const {
  static const QRegularExpression last_word("(?:`[^`]*|[A-Za-z_][\\w.:-]*)$");
  const QString before = text_->text().left(text_->cursorPosition());
  const bool in_backticks = before.count('`') % 2 == 1;
  const QRegularExpressionMatch match =
      last_word.match(before, in_backticks ? before.lastIndexOf('`') : before.lastIndexOf('`') + 1);
  return match.hasMatch() ? static_cast<int>(match.capturedStart()) : text_->cursorPosition();
}

void FormulaEditor::offer_completions() {
  const QString word = text_->text().mid(start_of_word(), text_->cursorPosition() - start_of_word());
  completer_->setCompletionPrefix(word);
  if (word.isEmpty() || completer_->currentCompletion() == word) return completer_->popup()->hide();
  completer_->complete(
      QRect(text_->fontMetrics().horizontalAdvance(text_->text().left(start_of_word())) % text_->width(), 0,
            280, text_->height()));
  completer_->popup()->setCurrentIndex(completer_->completionModel()->index(0, 0));
}

void FormulaEditor::complete(const QString& name) {
  const int start = start_of_word();
  text_->setSelection(start, text_->cursorPosition() - start);
  text_->insert(name);
  completer_->popup()->hide();
}

}  // namespace cs::ui
