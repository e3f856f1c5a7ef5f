// Saves and copies tables and pictures.
#pragma once

#include "query/profile.hpp"

#include "window/long_task.hpp"

#include <QPixmap>
#include <QWidget>

namespace cs::ui {

struct ExportName {
  QString stem;     // of the file name to suggest
  QString range{};  // in words, if the export takes one
};

class Exporter : public QObject {
  Q_OBJECT

 public:
  explicit Exporter(QWidget& window);

  // The `save_` functions ask the user for a path.
  void save_table(const ExportName& name, Table table);
  void save_picture(const ExportName& name, const QPixmap& picture);
  // Saves every row that holds `filter`, however many there are, straight from the session.
  void save_listing(const ExportName& name, const std::filesystem::path& session, const std::string& table,
                    const query::Question& question, const std::string& filter);
  void save_excerpt(const ExportName& name, const std::filesystem::path& session, TimeRange range);
  void save_trace(const ExportName& name, const std::filesystem::path& session, TimeRange range);
  void save_folded(const ExportName& name, const std::filesystem::path& session,
                   query::ProfileQuestion question);

  // Copies the table as CSV, and also with tabs for pasting into a spreadsheet.
  void copy_table(const Table& table);
  void copy_picture(const QPixmap& picture);

 Q_SIGNALS:
  void done(const QString& message);
  void failed(const QString& message);

 private:
  [[nodiscard]] QString ask_for_path(const ExportName& name, const QString& extension) const;
  // `write` runs on another thread, and returns what the user should know.
  void save(const ExportName& name, const QString& extension,
            const std::function<query::Notices(const QString& path, const LongTask::Progress&)>& write);

  QWidget& window_;
  LongTask task_;
};

// The file appears whole or not at all. Throws Error.
void write_png(const QString& path, const QPixmap& picture);

}  // namespace cs::ui
