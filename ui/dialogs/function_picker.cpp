#include "dialogs/function_picker.hpp"

#include "base/error.hpp"
#include "base/units.hpp"
#include "core/text.hpp"
#include "model/function_pattern.hpp"
#include "timed/listing.hpp"
#include "widgets/parts.hpp"
#include "widgets/search_table.hpp"

namespace cs::ui {
namespace {

Table table_to_pick_from(std::vector<timed::ListedFunction> functions) {
  std::ranges::stable_sort(functions, {}, &timed::ListedFunction::name);
  Table table({{"name", Style::text, "Function"},
               {"module", Style::text, "Module"},
               {"size", Style::exact, "Bytes"},
               {"why_not", Style::text, "Why it cannot be timed"},
               {"pattern"}});
  for (const timed::ListedFunction& function : functions) {
    table.add({function.name, function.module,
               function.size == 0 ? Cell() : Cell(static_cast<std::int64_t>(function.size)), function.why_not,
               function.pattern});
  }
  return table;
}

class FunctionPicker final : public QDialog {
 public:
  FunctionPicker(QWidget* parent, const QString& title, timed::Command command, Machine machine)
      : QDialog(parent),
        command_(std::move(command)),
        machine_(std::move(machine)),
        rows_(new SearchTable("Symbols", "Search, or type a pattern such as Cache::* or libc:fsync")),
        libraries_(make_link("List its &libraries too")),
        about_(new Label("", "", "muted")),
        add_(lay_out_dialog(*this, title, {rows_, libraries_, about_}, "Add")) {
    libraries_->setObjectName("libraries");
    libraries_->setCheckable(true);
    about_->setObjectName("about_function");
    about_->setWordWrap(true);
    about_->setAlignment(Qt::AlignTop);
    about_->setFixedHeight(40);
    connect(rows_, &SearchTable::choice_changed, this, &FunctionPicker::describe);
    connect(rows_, &SearchTable::activated, add_, &QPushButton::click);
    connect(libraries_, &QToolButton::toggled, this, &FunctionPicker::list);
    resize(900, 540);
    rows_->setFocus();
    list();
  }

  // The selected row's pattern, or else what was typed.
  [[nodiscard]] std::string chosen() const {
    const Cell& pattern = rows_->chosen("pattern");
    return is_missing(pattern) ? rows_->search().text().trimmed().toStdString() : plain_text(pattern);
  }

 private:
  struct Verdict {
    std::string text;
    const char* tone = "muted";
    bool can_add = false;
  };

  void list() {
    state_ = {fmt::format("reading the functions of {}", command_.program)};
    describe();
    const auto pattern = libraries_->isChecked() ? std::optional<std::string>("*") : std::nullopt;
    rows_->pane().ask(machine_,
                      [this, command = command_, pattern](
                          const Machine& machine, const remote::CancelCheck& cancelled) -> Errand::Delivery {
                        std::vector<timed::ListedFunction> functions;
                        std::optional<Verdict> failure;
                        try {
                          functions = machine.list_functions(command, pattern, cancelled);
                        } catch (const Error& error) {
                          failure = {error.what(), "alarm"};
                        }
                        Table table = table_to_pick_from(functions);
                        return [this, failure, functions = std::move(functions),
                                table = std::move(table)]() mutable {
                          state_ = failure;
                          functions_ = std::move(functions);
                          rows_->show_table(std::move(table));
                          describe();
                        };
                      });
  }

  [[nodiscard]] Verdict judge_typed(const FunctionPattern& pattern) const {
    std::int64_t matching = 0;
    std::int64_t timeable = 0;
    for (const timed::ListedFunction& function : functions_) {
      if (!pattern.matches_module(function.module) || !pattern.matches_name(function.name)) continue;
      ++matching;
      timeable += function.why_not.empty() ? 1 : 0;
    }
    if (matching == 0)
      return {"nothing in the list matches this pattern. It can be added as typed", "warning", true};
    return {fmt::format("this pattern matches {} in the list, of which {} can be timed",
                        format_count_of(matching, "function"), timeable),
            "muted", true};
  }

  [[nodiscard]] Verdict judge() const {
    if (!is_missing(rows_->chosen("pattern"))) {
      const std::string why_not = plain_text(rows_->chosen("why_not"));
      if (!why_not.empty()) return {"it cannot be timed: " + why_not, "warning"};
      return state_ ? Verdict{state_->text, state_->tone, true}
                    : Verdict{"its pattern is " + chosen(), "muted", true};
    }
    if (chosen().empty()) return state_.value_or(Verdict{"choose a function"});
    try {
      const FunctionPattern pattern(chosen());
      return state_ ? Verdict{state_->text, state_->tone, true} : judge_typed(pattern);
    } catch (const Error& error) {
      return {error.what(), "alarm"};
    }
  }

  void describe() {
    const Verdict verdict = judge();
    about_->setText(sentence(verdict.text));
    set_tone(about_, verdict.tone);
    add_->setEnabled(verdict.can_add);
  }

  timed::Command command_;
  Machine machine_;
  std::vector<timed::ListedFunction> functions_;
  std::optional<Verdict> state_;  // why the list is not there
  SearchTable* rows_;
  QToolButton* libraries_;
  Label* about_;
  QPushButton* add_;
};

}  // namespace

std::string ask_for_function(QWidget* parent, const QString& title, const timed::Command& command,
                             const Machine& machine) {
  FunctionPicker picker(parent, title, command, machine);
  return picker.exec() == QDialog::Accepted ? picker.chosen() : "";
}

}  // namespace cs::ui
