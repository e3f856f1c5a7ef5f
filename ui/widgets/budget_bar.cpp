#include "widgets/budget_bar.hpp"

#include "core/text.hpp"

namespace cs::ui {
namespace {

using BudgetOutcome = query::CheckResult::Outcome;

// No single call breaks a limit on a count, or one from below.
bool is_broken_by_a_call(const formula::Budget& budget, const query::CheckResult& result) {
  return result.outcome == BudgetOutcome::failed && budget.is_time && budget.statistic &&
         (budget.relation == formula::Relation::below || budget.relation == formula::Relation::at_most);
}

}  // namespace

BudgetBar::BudgetBar(SessionReader& reader, const OutlineFeed& feed, SubjectChoice& subjects,
                     Spotlight& spotlight)
    : reader_(reader),
      outline_(feed.outline()),
      subjects_(subjects),
      spotlight_(spotlight),
      verdict_(new Label("", "heading")),
      chips_(new ChipRow("budget_chips", 1)),
      edit_(make_link("Edit (Ctrl+B)")) {
  verdict_->setObjectName("budget_verdict");
  verdict_->setToolTip("Budgets are judged over the whole session, as 'cyclescope check' judges them.");
  edit_->setObjectName("edit_budgets");
  edit_->setProperty("scale", "small");
  QBoxLayout* layout = row_in(this, {4, 0, 0, 0}, 10);
  layout->addWidget(verdict_);
  layout->addWidget(chips_, 1);
  layout->addWidget(edit_);
  hide();

  connect(edit_, &QToolButton::clicked, this, &BudgetBar::edit_wanted);
  connect(chips_, &ChipRow::picked, this, &BudgetBar::go_to);
  connect(&feed, &OutlineFeed::reloaded, this, [this] { refresh(Worker::Earlier::cancel); });
  connect(&feed, &OutlineFeed::changed, this, [this] {
    constexpr int refresh_ms = 1000;
    if (!is_live() || since_refresh_.hasExpired(refresh_ms)) refresh(Worker::Earlier::let_finish);
  });
  refresh(Worker::Earlier::cancel);
}

bool BudgetBar::is_live() const { return outline_.digest.progress.state == store::SessionState::recording; }

void BudgetBar::refresh(Worker::Earlier earlier) {
  since_refresh_.start();
  if (outline_.budgets.empty()) {
    reader_.cancel(Topic::budgets);
    return show_results({});
  }
  reader_.ask(
      Topic::budgets, earlier,
      [budgets = outline_.budgets](SessionReader& reader) {
        std::vector<std::string> texts;
        texts.reserve(budgets.size());
        for (const formula::Budget& budget : budgets) texts.push_back(budget.text);
        std::vector<Judged> judged;
        judged.reserve(budgets.size());
        for (query::CheckResult& result : query::glance_at_budgets(reader.session, texts))
          judged.push_back({budgets.at(judged.size()), std::move(result)});
        return judged;
      },
      [this](std::vector<Judged> judged) { show_results(std::move(judged)); });
}

void BudgetBar::show_results(std::vector<Judged> judged) {
  judged_ = std::move(judged);
  if (judged_.empty()) return hide();
  std::ranges::stable_sort(judged_, {}, [](const Judged& one) {
    return std::pair(one.result.outcome != BudgetOutcome::failed,
                     one.result.outcome == BudgetOutcome::passed);
  });
  std::vector<ChipRow::Chip> chips;
  chips.reserve(judged_.size());
  std::map<BudgetOutcome, int> counts;
  for (const Judged& one : judged_) {
    chips.push_back(chip_for(one));
    ++counts[one.result.outcome];
  }
  const int failed = counts[BudgetOutcome::failed];
  const int unchecked = counts[BudgetOutcome::unchecked];
  const QString of_all = QString(" of %1").arg(judged_.size());
  verdict_->setText((is_live() ? "Budgets so far: " : "Budgets: ") +
                    (failed > 0      ? QString::number(failed) + of_all + " broken"
                     : unchecked > 0 ? QString::number(unchecked) + of_all + " not checked"
                                     : "all pass"));
  set_tone(verdict_, failed > 0 ? "alarm" : unchecked > 0 ? "warning" : "good");
  chips_->show_chips(std::move(chips));
  show();
}

ChipRow::Chip BudgetBar::chip_for(const Judged& judged) const {
  const auto& [budget, result] = judged;
  const QString text = shown(budget.text);
  if (result.outcome == BudgetOutcome::unchecked)
    return {.text = "? " + text,
            .hint = sentence(result.message) + (is_live() ? "\nThe program may yet reach it." : "") +
                    "\nClick to edit the budgets.",
            .tone = "warning"};
  const bool passed = result.outcome == BudgetOutcome::passed;
  return {.text = (passed ? "✓ " : "✗ ") + text + "  is " +
                  (result.value ? shown(result.value_text) : QString("missing")),
          .hint = shown(result.message) + "." +
                  (is_broken_by_a_call(budget, result) && result.worst
                       ? "\n" + sentence(result.worst_call) + " Click to go to it."
                       : QString()),
          .tone = passed ? "good" : "alarm"};
}

void BudgetBar::go_to(std::size_t place) {
  const Judged judged = judged_.at(place);
  const query::CheckResult& result = judged.result;
  if (result.outcome == BudgetOutcome::unchecked) {
    Q_EMIT edit_wanted();
    return;
  }
  const std::optional<query::Subject> subject =
      result.worst   ? query::Subject::of(outline_.name(result.worst->name))
      : result.scope ? outline_.find(query::Subject::Kind::scope, *result.scope)
                     : outline_.find(query::Subject::Kind::counter, result.figure);
  if (subject) subjects_.choose(*subject);
  if (!is_broken_by_a_call(judged.budget, result)) return;
  if (result.worst) return spotlight_.open_call(*result.worst);
  for (const OpenCalls& hang : outline_.hanging) {
    if (outline_.name(hang.name).text == result.scope)
      return spotlight_.show_thread(hang.thread, {hang.start_ns, hang.start_ns + 100 * millisecond});
  }
}

}  // namespace cs::ui
