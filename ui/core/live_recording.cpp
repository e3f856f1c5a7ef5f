#include "core/live_recording.hpp"

#include "base/error.hpp"
#include "base/units.hpp"
#include "core/text.hpp"
#include "remote/remote_recording.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <QDir>
#include <QRegularExpression>

namespace cs::ui {
namespace {

FileDescriptor open_output_file() {
  std::string name = to_path(QDir::tempPath()) / "cyclescope-output-XXXXXX";
  FileDescriptor file(mkostemp(name.data(), O_CLOEXEC | O_APPEND));
  if (!file)
    throw Error("cannot create a file for the command's output, '{}': {}", name, describe_errno(errno));
  unlink(name.c_str());
  return file;
}

record::Options writing_to(record::Options options, const FileDescriptor& file) {
  options.output_fd = file.get();
  return options;
}

}  // namespace

StartedRecording::StartedRecording(const record::Options& given, const remote::CancelCheck& cancelled)
    : options(given),
      output_file(open_output_file()),
      recording(remote::start_recording(writing_to(given, output_file), cancelled)) {}

LiveRecording::LiveRecording(StartedRecording started)
    : started_(std::move(started)), machine_(options().host) {
  connect(&timer_, &QTimer::timeout, this, &LiveRecording::poll);
  timer_.start(100);
}

void LiveRecording::poll() {
  const record::Status status = recording().status();
  read_output();
  if (!status.failure.empty() && !std::exchange(told_failure_, true)) {
    Q_EMIT failed(machine_ ? machine_.sentence_of(status.failure)
                           : "Recording has stopped: " + shown(status.failure) +
                                 (status.has_session ? ". What was written before that is kept." : "."));
  }
  Q_EMIT polled();
  if (!status.ended) return;
  timer_.stop();
  Q_EMIT ended();
}

void LiveRecording::read_output() {
  constexpr off_t most_at_once = 64 << 10;
  struct stat file {};
  if (fstat(started_.output_file.get(), &file) != 0 || file.st_size == read_bytes_) return;
  if (file.st_size < read_bytes_) read_bytes_ = 0;  // The command opened /dev/stdout afresh.
  const off_t from = std::max(read_bytes_, file.st_size - most_at_once);
  QByteArray bytes(file.st_size - from, '\0');
  bytes.resize(std::max<ssize_t>(
      pread(started_.output_file.get(), bytes.data(), static_cast<std::size_t>(bytes.size()), from), 0));

  static const QRegularExpression terminal_codes(
      R"(\x1b\[[0-?]*[ -/]*[@-~]|\r(?=\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f])");
  QString text = QString(decoder_(bytes)).remove(terminal_codes);
  if (from > read_bytes_)
    text.prepend(shown("[" + format_bytes(static_cast<double>(from - read_bytes_)) +
                       " of output came too fast to show]")
                     .prepend('\n') +
                 '\n');
  read_bytes_ = from + bytes.size();
  fallocate(started_.output_file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, read_bytes_);

  constexpr qsizetype most_kept = 1 << 20;
  output_ += text;
  if (output_.size() > 2 * most_kept) output_ = output_.last(most_kept);
  Q_EMIT printed(text);
}

}  // namespace cs::ui
