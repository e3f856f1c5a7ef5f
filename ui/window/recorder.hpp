// The window's one recording. A new one waits for the one before it to stop.
#pragma once

#include "core/live_recording.hpp"
#include "query/outline.hpp"

#include <QWidget>

namespace cs::ui {

class Recorder : public QObject {
  Q_OBJECT

 public:
  explicit Recorder(QWidget& window) : window_(window) {}

  // Throws Error.
  void start(const record::Options& options);
  // Asks the user before it stops a recording that is running.
  void try_to_start(const record::Options& options);
  // Records what the session recorded, with its counters, formulas and budgets. Returns false if the user
  // declines. Throws Error.
  bool repeat(const std::filesystem::path& session, const query::Outline& outline);
  void close() { live_.reset(); }

  [[nodiscard]] bool running() const { return live_ && live_->running(); }
  // This may be called only while a recording is running.
  [[nodiscard]] record::Recording& recording() const { return live_->recording(); }
  // Null unless the latest recording is of this session.
  [[nodiscard]] const LiveRecording* of(const std::filesystem::path& session) const;

 Q_SIGNALS:
  void started(const std::filesystem::path& session);
  void refused(const QString& message);
  void failed(const QString& message);
  void ended();

 private:
  void note_end();

  QWidget& window_;
  std::unique_ptr<LiveRecording> live_;
  std::optional<record::Options> next_;
};

}  // namespace cs::ui
