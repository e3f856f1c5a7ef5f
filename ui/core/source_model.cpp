#include "core/source_model.hpp"

#include "base/file_descriptor.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "core/text.hpp"

#include <fcntl.h>
#include <sys/stat.h>

namespace cs::ui {

SourceFile read_source(const std::string& path) {
  constexpr off_t most_bytes = 16 << 20;
  constexpr std::size_t longest_line = 400;
  constexpr std::size_t most_lines = 500'000;
  const auto refuse = [&path](std::string why) {
    return SourceFile{.path = path, .problem = std::move(why)};
  };
  if (!path.starts_with('/'))
    return refuse("the program's debug information does not say where this file is");
  // Merely opening a device can set it going, so the file's kind is checked first.
  struct stat about {};
  if (stat(path.c_str(), &about) != 0)
    return refuse(errno == ENOENT ? "this machine has no such file"
                                  : "cannot read it: " + describe_errno(errno));
  if (!S_ISREG(about.st_mode) || about.st_size == 0) return refuse("this is not a file of text");
  if (about.st_size > most_bytes) return refuse("the file is too large to show");
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  std::string bytes(static_cast<std::size_t>(about.st_size), '\0');
  const ssize_t size = file ? read(file.get(), bytes.data(), bytes.size()) : -1;
  if (size < 0) return refuse("cannot read it: " + describe_errno(errno));
  bytes.resize(static_cast<std::size_t>(size));
  if (bytes.find('\0') != std::string::npos) return refuse("this is not a file of text");
  if (std::cmp_greater(std::ranges::count(bytes, '\n'), most_lines))
    return refuse("the file is too large to show");
  if (bytes.ends_with('\n')) bytes.pop_back();

  SourceFile source{.path = path, .modified = QDateTime::fromSecsSinceEpoch(about.st_mtime)};
  for (const std::string_view line : split(bytes, '\n')) {
    std::string plain;
    for (const char letter : line.substr(0, longest_line)) {
      if (letter == '\t') plain.append(4 - plain.size() % 4, ' ');
      if (letter != '\t' && letter != '\r') plain += letter;
    }
    source.lines.append(shown(plain));
  }
  return source;
}

void SourceModel::show_node(const query::FlameNode& node) {
  const std::string& path = node.frame->file;
  Times times;
  for (const query::FlameNode::Line& line : node.lines) {
    if (line.frame->file == path && line.frame->line > 0) times[line.frame->line] += line.time;
  }
  if (worker_) worker_->cancel(0);
  if (path == file_.path) return take(file_, std::move(times));
  if (path.empty()) return take({}, {});
  if (!worker_) worker_.emplace();
  worker_->submit(0, Worker::Earlier::cancel, [this, path, times]() -> Worker::Delivery {
    return [this, file = read_source(path), times] { take(file, times); };
  });
}

void SourceModel::take(SourceFile file, Times times) {
  beginResetModel();
  file_ = std::move(file);
  times_ = std::move(times);
  timed_lines_.clear();
  most_ns_ = 0;
  for (const auto& [line, time] : times_) {
    timed_lines_.push_back(line);
    most_ns_ = std::max(most_ns_, time.total_ns());
  }
  endResetModel();
}

std::uint32_t SourceModel::line_at(int row) const {
  if (row < 0 || row >= rowCount()) return 0;
  return file_.lines.isEmpty() ? timed_lines_[static_cast<std::size_t>(row)]
                               : static_cast<std::uint32_t>(row + 1);
}

query::FlameTime SourceModel::time_at(int row) const {
  const auto found = times_.find(line_at(row));
  return found == times_.end() ? query::FlameTime() : found->second;
}

int SourceModel::hottest_row() const {
  const auto hottest =
      std::ranges::find(times_, most_ns_, [](const auto& line) { return line.second.total_ns(); });
  if (hottest == times_.end()) return -1;
  if (file_.lines.isEmpty()) return static_cast<int>(std::distance(times_.begin(), hottest));
  return hottest->first <= file_.lines.size() ? static_cast<int>(hottest->first) - 1 : -1;
}

bool SourceModel::is_too_short() const {
  return !file_.lines.isEmpty() && !timed_lines_.empty() && timed_lines_.back() > file_.lines.size();
}

int SourceModel::rowCount(const QModelIndex& parent) const {
  if (parent.isValid()) return 0;
  return static_cast<int>(file_.lines.isEmpty() ? std::ssize(timed_lines_) : file_.lines.size());
}

QVariant SourceModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  const QString text = file_.lines.value(index.row());
  const auto time_ns = static_cast<double>(time_at(index.row()).total_ns());
  if (role == Qt::DisplayRole) return text;
  if (role == Qt::ToolTipRole) return as_tooltip(text.trimmed());
  if (role != Qt::AccessibleTextRole) return {};
  return QString("Line %1, %2%3")
      .arg(QString::number(line_at(index.row())), time_ns > 0 ? shown(format_duration(time_ns)) + ", " : "",
           text);
}

}  // namespace cs::ui
