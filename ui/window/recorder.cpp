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
  start_when_free([this, options] { start(options); });
}

void Recorder::start_when_free(std::function<void()> start_next) {
  if (running() && !confirm(&window_, "A recording is running. Stop it, and start the new one?", "&Stop it"))
    return;
  next_ = std::move(start_next);
  running() ? live_->recording().stop() : note_end();
}

void Recorder::note_end() {
  if (running()) return;
  if (!next_) {
    Q_EMIT ended();
    return;
  }
  // The next recording would take the page away from under its dialog or menu.
  if (QApplication::activeModalWidget() != nullptr || QApplication::activePopupWidget() != nullptr)
    return QTimer::singleShot(100, this, &Recorder::note_end);
  try {
    std::exchange(next_, {})();
  } catch (const Error& error) {
    Q_EMIT refused(sentence(error.what()));
  }
}

record::Options Recorder::options_like(const std::filesystem::path& session,
                                       const query::Outline& outline) const {
  const LiveRecording* own = of(session);
  record::Options options = own != nullptr ? own->options() : record::options_recorded_in(session);
  options.output.clear();
  options.budgets.clear();
  options.formulas.clear();
  for (const formula::Budget& budget : outline.budgets) options.budgets.push_back(budget.text);
  record::add_counters_like(outline.counters, options);
  return options;
}

void Recorder::repeat(const std::filesystem::path& session, const query::Outline& outline,
                      const record::Options& options, std::function<void()> then) {
  std::vector<Formula> formulas;
  for (const Counter& counter : outline.counters) {
    if (counter.kind == CounterKind::formula) formulas.push_back({counter.name, counter.note});
  }
  // A session may come from anyone, so its command is shown before it is run.
  if (of(session) == nullptr && !confirm(&window_,
                                         "Run this in " + shown(options.directory.string()) + "?\n\n" +
                                             shown(join_words(options.command)),
                                         "&Run it"))
    return;
  start_when_free([this, options, formulas, then = std::move(then)] {
    start(options);
    // Formulas are saved after the start, because they may name values that the program has yet to plot,
    // which the options would refuse.
    for (const Formula& formula : formulas) store::save_formula(live_->recording().path(), formula);
    then();
  });
}

const LiveRecording* Recorder::of(const std::filesystem::path& session) const {
  return live_ && store::is_same_file(session, live_->recording().path()) ? live_.get() : nullptr;
}

}  // namespace cs::ui
