#include "widgets/flame_changes.hpp"

#include "core/text.hpp"
#include "query/turns.hpp"
#include "widgets/extent_chooser.hpp"

namespace cs::ui {

FlameChanges::FlameChanges(ComparisonView& view, QWidget* chooser)
    : FlameView(chooser),
      view_(view),
      per_call_(make_segment("per_call")),
      by_share_(make_segment("by_share")) {
  QBoxLayout* layout = row_in(chooser, {4, 0, 0, 0}, 4);
  layout->addWidget(new Label("Flame graph of the change", "heading"));
  layout->addSpacing(8);
  per_call_->setText("Per call");
  per_call_->setToolTip("The time inside what is chosen above, for each of its calls or turns");
  by_share_->setText("By share");
  by_share_->setToolTip("Each function's share of all the stacks' time");
  for (QToolButton* segment : {per_call_, by_share_}) {
    layout->addWidget(segment);
    connect(segment, &QToolButton::clicked, this, [this, segment] {
      wants_shares_ = segment == by_share_;
      ask();
    });
  }
  // A difference has no lines, since those of two builds do not match.
  forgo_source();
  connect(this, &FlameView::direction_changed, this, &FlameChanges::ask);
  connect(this, &FlameView::idle_changed, this, &FlameChanges::ask);
  connect(&view, &ComparisonView::differed, this, &FlameChanges::take);
}

void FlameChanges::follow(std::optional<std::string> scope) {
  scope_ = std::move(scope);
  has_sides_ = true;
  ask();
}

void FlameChanges::clear() {
  has_sides_ = false;
  view_.forget_difference();
  show_content({.why_empty = {"Nothing to compare"}});
}

void FlameChanges::showEvent(QShowEvent* /*event*/) {
  if (is_stale_) ask();
}

void FlameChanges::ask() {
  const bool is_per_call = scope_ && !wants_shares_;
  per_call_->setEnabled(scope_.has_value());
  per_call_->setText(scope_ && query::is_turn_pattern(*scope_) ? "Per turn" : "Per call");
  per_call_->setChecked(is_per_call);
  by_share_->setChecked(!is_per_call);
  is_stale_ = !isVisible();
  if (is_stale_) await_content();
  if (has_sides_ && !is_stale_) view_.differ({is_per_call ? scope_ : std::nullopt, with_idle(), direction()});
}

void FlameChanges::take(const query::DifferenceQuestion& question,
                        const std::shared_ptr<const query::FlameTree>& tree, const query::Notices& notices) {
  QStringList why;
  for (const std::string& notice : notices) why.append(sentence(notice));
  plot().set_unit(question.name ? FlameUnit::per_call : FlameUnit::share);
  const QString what = !question.name ? "Share of the stacks' time"
                                      : (query::is_turn_pattern(*question.name) ? "Time for each "
                                                                                : "Time for each call of ") +
                                            shown(*question.name);
  show_content(
      {tree,
       false,
       what + ", before → after. A frame is as wide as both together.",
       notices,
       {"No stacks to compare", why.mid(0, 2).join(' ') + " To compare all the time, record both with:",
        "cyclescope record -F 997 -- COMMAND"}});
}

}  // namespace cs::ui
