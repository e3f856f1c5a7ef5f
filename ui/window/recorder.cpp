#include "window/recorder.hpp"

#include "core/copies.hpp"
#include "core/known_hosts.hpp"
#include "core/text.hpp"

#include "base/shell_words.hpp"
#include "record/requests.hpp"
#include "record/session_info.hpp"
#include "store/edits.hpp"
#include "store/library.hpp"
#include "widgets/parts.hpp"
#include "window/link_notices.hpp"

#include <QApplication>
#include <QDeadlineTimer>

namespace cs::ui {

Recorder::Recorder(QWidget& window)
    : window_(window), bar_(new LinkBar("link", [this] { stop_waiting(); })) {}

void Recorder::start(record::Options options, const std::function<void()>& then) {
  if (!options.host) return adopt({options, [] { return false; }}, then);
  const Machine machine(options.host);
  options.host = machine.host();
  bar_->show_notice(notice_of_connecting(machine));
  Q_EMIT connecting();
  connector_.run(
      [this, options, then](const remote::CancelCheck& cancelled) -> Errand::Delivery {
        // A recording that starts just as it is cancelled takes a while to stop.
        const std::shared_ptr<StartedRecording> fresh(
            new StartedRecording(options, cancelled),
            [](StartedRecording* left) { in_background([left] { delete left; }); });
        remember_copy(fresh->recording->path(), options.host.name, "");
        return [this, fresh, then] {
          after_dialogs(this, [this, fresh, then] {
            try {
              adopt(std::move(*fresh), then);
            } catch (const Error& error) {
              Q_EMIT refused(sentence(error.what()));
            }
          });
        };
      },
      [this, machine](const std::string& message) {
        bar_->show_notice({});
        Q_EMIT refused(machine.sentence_of(message));
      });
}

void Recorder::adopt(StartedRecording fresh, const std::function<void()>& then) {
  live_ = std::make_unique<LiveRecording>(std::move(fresh));
  is_stopping_ = false;
  bar_->show_notice({});
  connect(live_.get(), &LiveRecording::failed, this, [this](const QString& message) {
    // The next recording would hide the message that says where this one was left.
    if (live_->machine()) next_ = {};
    Q_EMIT failed(message);
  });
  connect(live_.get(), &LiveRecording::ended, this, &Recorder::note_end, Qt::QueuedConnection);
  if (live_->machine()) connect(live_.get(), &LiveRecording::polled, this, &Recorder::show_link);
  Q_EMIT started(live_->recording().path());
  if (then) then();
}

void Recorder::show_link() {
  const record::Status status = recording().status();
  const Machine& machine = live_->machine();
  if (status.ended) return bar_->show_notice({});
  if (!is_stopping_)
    return bar_->show_notice(notice_of_following(machine, status.link_problem, status.behind_ns));
  const bool is_cut_off = !status.link_problem.empty();
  bar_->show_notice({is_cut_off ? "Trying to reach " + machine.name() + ", to stop the recording…"
                     : status.behind_ns > usual_lag_ns
                         ? notice_of_following(machine, "", status.behind_ns).text
                         : "Stopping the recording on " + machine.name() + "…",
                     is_cut_off, "Stop waiting"});
}

void Recorder::stop_waiting() {
  if (running()) return recording().give_up();
  connector_.cancel();
  bar_->show_notice({});
}

void Recorder::stop() {
  is_stopping_ = true;
  recording().stop();
}

void Recorder::stop_for_good() {
  next_ = {};
  stop();
}

std::string Recorder::close() {
  connector_.cancel();
  std::string failure;
  if (runs_on_host()) {
    stop();
    for (const QDeadlineTimer patience(std::chrono::seconds(5)); !recording().status().ended;) {
      if (patience.hasExpired()) recording().give_up();
      recording().wait(-1, 100 * millisecond);
    }
    failure = recording().status().failure;
  }
  live_.reset();
  return failure;
}

void Recorder::try_to_start(const record::Options& options) {
  start_when_free([this, options] { start(options); });
}

void Recorder::start_when_free(std::function<void()> start_next) {
  if (connector_.running()) return;
  if (running() && !confirm(&window_, "A recording is running. Stop it, and start the new one?", "&Stop it"))
    return;
  next_ = std::move(start_next);
  running() ? stop() : note_end();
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
  if (own == nullptr) options.host = known_host(host_of_copy(session)).host;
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
                                         "Run this in " + shown(options.directory.string()) +
                                             (options.host ? " on " + shown(options.host.name) : "") +
                                             "?\n\n" + shown(join_words(options.command)),
                                         "&Run it"))
    return;
  start_when_free([this, options, formulas, then = std::move(then)] {
    start(options, [this, formulas, then] {
      // Formulas are saved after the start, because they may name values that the program has yet to plot,
      // which the options would refuse.
      for (const Formula& formula : formulas) store::save_formula(live_->recording().path(), formula);
      then();
    });
  });
}

const LiveRecording* Recorder::of(const std::filesystem::path& session) const {
  return live_ && store::is_same_file(session, live_->recording().path()) ? live_.get() : nullptr;
}

}  // namespace cs::ui
