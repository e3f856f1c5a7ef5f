// A recording that the dashboard started, and what its command prints.
#pragma once

#include "base/file_descriptor.hpp"
#include "record/recording.hpp"

#include <QStringDecoder>
#include <QTimer>

namespace cs::ui {

class LiveRecording : public QObject {
  Q_OBJECT

 public:
  // Throws Error.
  explicit LiveRecording(const record::Options& options);

  record::Recording& recording() { return recording_; }
  // The options as the user gave them, for running the same recording again.
  [[nodiscard]] const record::Options& options() const { return options_; }
  [[nodiscard]] const std::vector<std::string>& notices() const { return recording_.notices(); }
  [[nodiscard]] bool running() const { return timer_.isActive(); }

  // The last of the output, as plain text.
  [[nodiscard]] const QString& output() const { return output_; }

 Q_SIGNALS:
  void printed(const QString& text);
  void failed(const QString& message);
  void ended();

 private:
  void poll();
  void read_output();

  record::Options options_;
  // The output goes to a file because a pipe could block the command, or send it SIGPIPE when the window
  // closes.
  FileDescriptor output_file_;
  record::LocalRecording recording_;
  off_t read_bytes_ = 0;
  QStringDecoder decoder_{QStringDecoder::Utf8};
  QString output_;
  bool told_failure_ = false;
  QTimer timer_;
};

}  // namespace cs::ui
