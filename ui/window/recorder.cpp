#include "window/recorder.hpp"

#include "core/text.hpp"

#include "base/shell_words.hpp"
#include "record/requests.hpp"
#include "record/session_info.hpp"
#include "store/edits.hpp"
#include "store/library.hpp"
#include "widgets/parts.hpp"

#include <QApplication>

namespace cs::ui {

void Recorder::start(const record::Options& options) {
  live_ = std::make_unique<LiveRecording>(options);
  connect(live_.get(), &LiveRecording::failed, this, &Recorder::failed);
  connect(live_.get(), &LiveRecording::ended, this, &Recorder::note_end, Qt::QueuedConnection);
  Q_EMIT started(live_->recording().path());
}

void Recorder::try_to_start(const record::Options& options) {
  if (running() && !confirm(&window_, "A recording is running. Stop it, and start the new one?", "&Stop it"))
    return;
  if (running()) {
    next_ = options;
    return live_->recording().stop();
  }
  try {
    start(options);
  } catch (const Error& error) {
    Q_EMIT refused(sentence(error.what()));
  }
}

void Recorder::note_end() {
  // The next recording would take the page away from under its dialog or menu.
  if (next_ && (QApplication::activeModalWidget() != nullptr || QApplication::activePopupWidget() != nullptr))
    return QTimer::singleShot(100, this, &Recorder::note_end);
  if (const std::optional<record::Options> next = std::exchange(next_, std::nullopt))
    return try_to_start(*next);
  Q_EMIT ended();
}

bool Recorder::repeat(const std::filesystem::path& session, const query::Outline& outline) {
  const LiveRecording* own = of(session);
  record::Options options = own != nullptr ? own->options() : record::options_recorded_in(session);
  // A session may come from anyone, so its command is shown before it is run.
  if (own == nullptr && !confirm(&window_,
                                 "Run this in " + shown(options.directory.string()) + "?\n\n" +
                                     shown(join_words(options.command)),
                                 "&Run it"))
    return false;
  options.output.clear();
  options.budgets.clear();
  options.formulas.clear();
  for (const formula::Budget& budget : outline.budgets) options.budgets.push_back(budget.text);
  record::add_counters_like(outline.counters, options);
  std::vector<Formula> formulas;
  for (const Counter& counter : outline.counters) {
    if (counter.kind == CounterKind::formula) formulas.push_back({counter.name, counter.note});
  }
  start(options);
  // Formulas are saved after the start, because they may name values that the program has yet to plot, which
  // the options would refuse.
  for (const Formula& formula : formulas) store::save_formula(live_->recording().path(), formula);
  return true;
}

const LiveRecording* Recorder::of(const std::filesystem::path& session) const {
  return live_ && store::is_same_file(session, live_->recording().path()) ? live_.get() : nullptr;
}

}  // namespace cs::ui
