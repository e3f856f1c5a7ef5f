#include "window/recorder.hpp"

#include "core/copies.hpp"
#include "core/known_hosts.hpp"
#include "core/program_budgets.hpp"
#include "core/text.hpp"

#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "record/child.hpp"
#include "record/requests.hpp"
#include "record/session_info.hpp"
#include "store/edits.hpp"
#include "store/library.hpp"
#include "widgets/parts.hpp"
#include "window/link_notices.hpp"

#include <QApplication>
#include <QDeadlineTimer>
#include <QPointer>

#include <iostream>

namespace cs::ui {
namespace {

// Waits a few seconds at most. Returns where the recording was left, if it had to be.
std::string stop_on_host(record::Recording& recording) {
  recording.stop();
  for (const QDeadlineTimer patience(std::chrono::seconds(5)); !recording.status().ended;) {
    if (patience.hasExpired()) recording.give_up();
    recording.wait(-1, 100 * millisecond);
  }
  return recording.status().failure;
}

// What came of a start on a host. The window takes it out, unless the start has been cancelled.
struct Outcome {
  std::optional<StartedRecording> started;
  std::string failure;
};

// What nobody takes may have left a recording on the host. That is stopped, or else `tell` gets where it is.
std::shared_ptr<Outcome> new_outcome(std::function<void(const std::string&)> tell) {
  return {new Outcome, [tell = std::move(tell)](Outcome* untaken) {
            in_background([tell, untaken] {
              const std::unique_ptr<Outcome> outcome(untaken);
              if (outcome->started && outcome->started->recording)
                outcome->failure = stop_on_host(*outcome->started->recording);
              if (!outcome->failure.empty()) tell(outcome->failure);
            });
          }};
}

}  // namespace

Recorder::Recorder(QWidget& window)
    : window_(window), bar_(new LinkBar("link", [this] { stop_waiting(); })) {}

void Recorder::start(record::Options options, const std::function<void()>& then) {
  if (options.budgets.empty() && options.records_command()) options.budgets = budgets_of_program(options);
  if (!options.host) return adopt({options, [] { return false; }}, then);
  const Machine machine(options.host);
  options.host = machine.host();
  bar_->show_notice(notice_of_connecting(machine));
  Q_EMIT connecting();
  const auto refuse = [this, machine](const std::string& message) {
    bar_->show_notice({});
    Q_EMIT refused(machine.sentence_of(message));
  };
  const auto tell_late = [self = QPointer(this), machine,
                          application = QCoreApplication::instance()](const std::string& message) {
    std::cerr << "cyclescope-gui: " + escape_controls(message) + "\n";  // The window may have closed.
    QMetaObject::invokeMethod(
        application,
        [self, machine, message] {
          if (self) Q_EMIT self->failed(machine.sentence_of(message));
        },
        Qt::QueuedConnection);
  };
  connector_.run(
      [this, options, then, refuse, tell_late](const remote::CancelCheck& cancelled) -> Errand::Delivery {
        const std::shared_ptr<Outcome> outcome = new_outcome(tell_late);
        try {
          remember_copy(outcome->started.emplace(options, cancelled).recording->path(), options.host.name,
                        "");
        } catch (const record::LaunchError& error) {
          outcome->failure = error.what();
          return [outcome, refuse] { refuse(std::exchange(outcome->failure, {})); };
        }
        return [this, outcome, then] {
          after_dialogs(this, [this, outcome, then] {
            try {
              if (outcome->started) adopt(std::move(*outcome->started), then);
            } catch (const Error& error) {
              Q_EMIT refused(sentence(error.what()));
            }
          });
        };
      },
      refuse);
}

void Recorder::adopt(StartedRecording fresh, const std::function<void()>& then) {
  live_ = std::make_unique<LiveRecording>(std::move(fresh));
  session_ = live_->recording().path();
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
                     : status.behind_ns > usual_lag_ns ? "Stopping the recording on " + machine.name() +
                                                             ": " + describe_lag(status.behind_ns)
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
  std::string failure = runs_on_host() ? stop_on_host(recording()) : "";
  live_.reset();
  return failure;
}

void Recorder::try_to_start(const record::Options& options) {
  start_when_free([this, options] { start(options); });
}

void Recorder::start_when_free(std::function<void()> start_next) {
  if (connector_.running()) stop_waiting();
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
                                         "Run this in " + shown(options.directory.string()) + " on " +
                                             (options.host ? shown(options.host.name) : "this machine") +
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
  return live_ && store::is_same_file(session, session_) ? live_.get() : nullptr;
}

void Recorder::note_rename(const std::filesystem::path& from, const std::filesystem::path& to) {
  store::follow_rename(session_, from, to);
}

}  // namespace cs::ui
