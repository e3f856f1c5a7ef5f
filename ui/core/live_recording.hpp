// A recording that the dashboard started, and what its command prints.
#pragma once

#include "base/file_descriptor.hpp"
#include "core/machine.hpp"
#include "record/recording.hpp"

#include <QStringDecoder>
#include <QTimer>

namespace cs::ui {

struct StartedRecording {
  // For a host it waits for ssh, so it is then for an Errand. Throws Error or Cancelled.
  StartedRecording(const record::Options& given, const remote::CancelCheck& cancelled);

  record::Options options;
  // The output goes to a file because a pipe could block the command, or send it SIGPIPE when the window
  // closes.
  FileDescriptor output_file;
  std::unique_ptr<record::Recording> recording;
};

class LiveRecording : public QObject {
  Q_OBJECT

 public:
  explicit LiveRecording(StartedRecording started);

  [[nodiscard]] record::Recording& recording() const { return *started_.recording; }
  // The options as the user gave them, for running the same recording again.
  [[nodiscard]] const record::Options& options() const { return started_.options; }
  [[nodiscard]] const Machine& machine() const { return machine_; }
  [[nodiscard]] const std::vector<std::string>& notices() const { return recording().notices(); }
  [[nodiscard]] bool running() const { return timer_.isActive(); }

  // The last of the output, as plain text.
  [[nodiscard]] const QString& output() const { return output_; }

 Q_SIGNALS:
  void printed(const QString& text);
  void polled();
  void failed(const QString& message);
  void ended();

 private:
  void poll();
  void read_output();

  StartedRecording started_;
  Machine machine_;
  off_t read_bytes_ = 0;
  QStringDecoder decoder_{QStringDecoder::Utf8};
  QString output_;
  bool told_failure_ = false;
  QTimer timer_;
};

}  // namespace cs::ui
