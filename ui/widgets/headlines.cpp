#include "widgets/headlines.hpp"

#include "core/text.hpp"
#include "query/timed_functions.hpp"

namespace cs::ui {

Headline::Headline(const char* name, const char* tone, const QString& link)
    : text_(new Label("", "", tone)), link_(make_link(link, "accent")) {
  setProperty("card", true);
  text_->setObjectName(name);
  text_->setWordWrap(true);
  text_->setTextInteractionFlags(Qt::TextSelectableByMouse);
  link_->setObjectName(QString(name) + "_link");
  QBoxLayout* layout = row_in(this, {10, 4, 6, 4}, 10);
  layout->addWidget(text_, 1);
  layout->addWidget(link_);
  connect(link_, &QToolButton::clicked, this, [this] { go_there(); });
  hide();
}

// A long one would push the lanes out of sight, so its end is left to the tooltip.
void Headline::say(const QString& text) {
  constexpr qsizetype longest = 600;
  text_->setText(text.size() > longest ? text.left(longest) + "…" : text);
  text_->setToolTip(text.size() > longest ? as_tooltip(text) : "");
  setVisible(!text.isEmpty());
}

DeadlockHeadline::DeadlockHeadline(const OutlineFeed& feed, Spotlight& spotlight)
    : Headline("deadlock", "alarm", "Show the threads"), outline_(feed.outline()), spotlight_(spotlight) {
  connect(&feed, &OutlineFeed::changed, this, &DeadlockHeadline::refresh);
  // Showing a widget that has no parent yet would make it a window.
  QTimer::singleShot(0, this, &DeadlockHeadline::refresh);
}

void DeadlockHeadline::refresh() {
  QStringList sentences;
  for (const query::Deadlock& deadlock : outline_.deadlocks) sentences.append(sentence(deadlock.sentence));
  say(sentences.join('\n'));
}

void DeadlockHeadline::go_there() {
  if (outline_.deadlocks.empty()) return;
  const query::Deadlock& first = outline_.deadlocks.front();
  spotlight_.show_thread(first.cycle.front().thread, {first.since_ns, first.since_ns + 100 * millisecond});
}

WorstTurnHeadline::WorstTurnHeadline(const DistributionFeed& feed, const query::Outline& outline,
                                     Spotlight& spotlight)
    : Headline("worst_turn", "", "Open it (N)"), feed_(feed), outline_(outline), spotlight_(spotlight) {
  connect(&feed, &DistributionFeed::changed, this, &WorstTurnHeadline::refresh);
  connect(&spotlight, &Spotlight::inspection_changed, this, &WorstTurnHeadline::refresh);
}

const query::Explanation* WorstTurnHeadline::worst() const {
  const query::Distribution& all = feed_.distribution();
  return all.subject && all.subject->is_of_turns() && !all.picked && !all.calls.empty() ? &all.calls.front()
                                                                                        : nullptr;
}

void WorstTurnHeadline::refresh() {
  const query::Explanation* turn = spotlight_.inspection() ? nullptr : worst();
  say(turn == nullptr ? ""
                      : "The worst turn of " + title_of(outline_.thread(turn->call.outlier.thread)) +
                            " took " + shown(turn->line));
}

void WorstTurnHeadline::go_there() {
  if (const query::Explanation* turn = worst()) spotlight_.open_call(turn->call);
}

TimingHeadline::TimingHeadline(SessionReader& reader, const OutlineFeed& feed,
                               std::vector<std::string> first_notices, LeaveOut leave_out)
    : Headline("timing", "warning", "Run again without them"),
      reader_(reader),
      outline_(feed.outline()),
      first_notices_(std::move(first_notices)),
      leave_out_(std::move(leave_out)) {
  connect(&feed, &OutlineFeed::changed, this, [this] {
    constexpr int refresh_ms = 2000;
    if (!is_live() || since_refresh_.hasExpired(refresh_ms)) refresh();
  });
  refresh();
}

bool TimingHeadline::is_live() const {
  return outline_.digest.progress.state == store::SessionState::recording;
}

void TimingHeadline::refresh() {
  since_refresh_.start();
  reader_.ask(
      Topic::timing, Worker::Earlier::let_finish,
      [](SessionReader& reader) {
        Report report{query::timing_notices(reader.session), {}};
        if (const std::optional<query::TimingCost> cost = query::timing_cost(reader.session)) {
          for (const query::TimingCost::Function& function : cost->hottest)
            report.too_hot.push_back(function.pattern);
        }
        return report;
      },
      [this](Report report) { show_report(std::move(report)); });
}

void TimingHeadline::show_report(Report report) {
  too_hot_ = std::move(report.too_hot);
  // That of the hot functions comes last, and must not be the part that is cut off.
  if (!too_hot_.empty() && !report.notices.empty())
    std::rotate(report.notices.begin(), report.notices.end() - 1, report.notices.end());
  if (!is_live()) first_notices_.clear();
  QStringList sentences;
  for (const std::vector<std::string>* notices : {&report.notices, &first_notices_}) {
    for (const std::string& notice : *notices) sentences.append(sentence(notice));
  }
  sentences.removeDuplicates();
  say(sentences.join(' '));
  show_link(!too_hot_.empty());
}

}  // namespace cs::ui
