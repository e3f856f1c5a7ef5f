#include "widgets/flame_panel.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "widgets/empty_reasons.hpp"
#include "widgets/extent_chooser.hpp"

namespace cs::ui {

FlamePanel::FlamePanel(FlameFeed& feed, ProfileChoice& choice, const TimeWindow& window,
                       const query::Outline& outline)
    : FlameView(make_extent_row(choice)), feed_(feed), choice_(choice), window_(window), outline_(outline) {
  connect(&feed, &FlameFeed::changed, this, &FlamePanel::take);
  connect(this, &FlameView::direction_changed, this, [this] {
    if (isVisible()) feed_.watch(direction());
  });
  connect(this, &FlameView::idle_changed, &choice, &ProfileChoice::show_idle);
  connect(&choice, &ProfileChoice::changed, this, [this] {
    set_idle(choice_.with_idle());
    if (!isVisible()) await_content();
  });
}

void FlamePanel::showEvent(QShowEvent* /*event*/) { feed_.watch(direction()); }
void FlamePanel::hideEvent(QHideEvent* /*event*/) { feed_.watch(std::nullopt); }

QString FlamePanel::summary_of(const FlameData& answer) const {
  const auto seen_ns = static_cast<double>((*answer.tree)[query::FlameTree::root].time.total_ns());
  const auto whole_ns = static_cast<double>(answer.whole_ns.value_or(0));
  QString words = "Stacks cover " + shown(format_duration(seen_ns));
  // Samples are weighed by estimate, so they can add up to a little more than the calls.
  if (whole_ns > 0) {
    words += " (" + shown(format_share(std::min(seen_ns / whole_ns, 1.0))) + ") of the " +
             shown(format_duration(whole_ns)) + " in " + choice_.describe(answer.extent);
  }
  if (answer.extent == Extent::call) return words;
  if (const query::ThreadFilter& threads = choice_.threads(); threads.any())
    words += threads.tid ? QString(", on thread %1").arg(*threads.tid)
                         : QString(", in process %1").arg(*threads.pid);
  return words + "  ·  " + window_.describe_figures();
}

void FlamePanel::take(const FlameData& answer, bool is_update) {
  source().set_recording_time(QDateTime::fromString(shown(outline_.digest.start_time), Qt::ISODate));
  show_content({answer.tree, is_update, summary_of(answer), answer.notices,
                why_no_stacks("stacks", choice_, window_.live(), answer.notices, outline_)});
}

}  // namespace cs::ui
