// The window's one recording. A new one waits for the one before it to stop.
#pragma once

#include "core/errand.hpp"
#include "core/live_recording.hpp"
#include "query/outline.hpp"
#include "window/link_bar.hpp"

#include <QWidget>

namespace cs::ui {

class Recorder : public QObject {
  Q_OBJECT

 public:
  explicit Recorder(QWidget& window);

  // It tells of the connection, for a recording on another machine.
  [[nodiscard]] LinkBar* bar() const { return bar_; }

  // On this machine it throws Error. On a host it returns at once, and `started` or `refused` follows. `then`
  // is called after `started`.
  void start(record::Options options, const std::function<void()>& then = {});
  // Asks the user before it stops a recording that is running.
  void try_to_start(const record::Options& options);
  // What the session recorded, with its counters and budgets. Throws Error.
  [[nodiscard]] record::Options options_like(const std::filesystem::path& session,
                                             const query::Outline& outline) const;
  // Records with options that came from `options_like`, and with the session's formulas. It asks as
  // `try_to_start` does, and calls `then` after `started`.
  void repeat(const std::filesystem::path& session, const query::Outline& outline,
              const record::Options& options, std::function<void()> then);
  void stop();
  // Stops, and forgets what was to be recorded next.
  void stop_for_good();
  // Waits a few seconds at most for another machine. Returns where the recording was left, if it had to be.
  std::string close();

  [[nodiscard]] bool running() const { return live_ && live_->running(); }
  [[nodiscard]] bool runs_on_host() const { return running() && live_->machine(); }
  // This may be called only while a recording is running.
  [[nodiscard]] record::Recording& recording() const { return live_->recording(); }
  // Null unless the latest recording is of this session.
  [[nodiscard]] const LiveRecording* of(const std::filesystem::path& session) const;
  void note_rename(const std::filesystem::path& from, const std::filesystem::path& to);

 Q_SIGNALS:
  void connecting();
  void started(const std::filesystem::path& session);
  void refused(const QString& message);
  void failed(const QString& message);
  void ended();

 private:
  void start_when_free(std::function<void()> start_next);
  void adopt(StartedRecording fresh, const std::function<void()>& then);
  void show_link();
  void stop_waiting();
  void note_end();

  QWidget& window_;
  LinkBar* bar_;
  Errand connector_;
  bool is_stopping_ = false;
  std::unique_ptr<LiveRecording> live_;
  std::filesystem::path session_;  // that of `live_`, under its present name
  std::function<void()> next_;
};

}  // namespace cs::ui
