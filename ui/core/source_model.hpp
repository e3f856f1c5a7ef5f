// The lines of a frame's source file, with the time at each. The file is read off the GUI thread.
#pragma once

#include "core/worker.hpp"
#include "query/flame_tree.hpp"

#include <QAbstractListModel>
#include <QDateTime>

namespace cs::ui {

struct SourceFile {
  std::string path;
  QStringList lines{};
  QDateTime modified{};
  std::string problem{};  // why there are no lines
};

// The path comes from a session, so this reads only a regular file of text, of a bounded size.
SourceFile read_source(const std::string& path);

class SourceModel : public QAbstractListModel {
  Q_OBJECT
 public:
  void show_node(const query::FlameNode& node);

  [[nodiscard]] const SourceFile& file() const { return file_; }
  [[nodiscard]] bool busy() const { return worker_ && worker_->busy(); }
  // With no file to read, the rows are just the lines that have time.
  [[nodiscard]] std::uint32_t line_at(int row) const;
  [[nodiscard]] query::FlameTime time_at(int row) const;
  [[nodiscard]] Nanos most_ns() const { return most_ns_; }
  // The row with the most time, or -1.
  [[nodiscard]] int hottest_row() const;
  // Whether a line with time lies beyond the file's end.
  [[nodiscard]] bool is_too_short() const;

  [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override;
  [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;

 private:
  using Times = std::map<std::uint32_t, query::FlameTime>;

  void take(SourceFile file, Times times);

  SourceFile file_;
  Times times_;
  std::vector<std::uint32_t> timed_lines_;
  Nanos most_ns_ = 0;
  std::optional<Worker> worker_;  // its thread starts with the first file
};

}  // namespace cs::ui
