// Saves and copies tables and pictures.
#pragma once

#include "query/profile.hpp"

#include "window/long_task.hpp"

#include <QPixmap>
#include <QWidget>

namespace cs::ui {

class Exporter : public QObject {
  Q_OBJECT

 public:
  explicit Exporter(QWidget& window);

  // The `save_` functions ask the user for a path. `stem` is the file name to suggest.
  void save_table(const QString& stem, Table table);
  void save_picture(const QString& stem, const QPixmap& picture);
  // Saves every row that holds `filter`, however many there are, straight from the session.
  void save_listing(const QString& stem, const std::filesystem::path& session, const std::string& table,
                    const query::Question& question, const std::string& filter);
  void save_excerpt(const QString& stem, const std::filesystem::path& session, TimeRange range);
  void save_trace(const QString& stem, const std::filesystem::path& session, TimeRange range);
  void save_folded(const QString& stem, const std::filesystem::path& session,
                   query::ProfileQuestion question);

  // Copies the table as CSV, and also with tabs for pasting into a spreadsheet.
  void copy_table(const Table& table);
  void copy_picture(const QPixmap& picture);

 Q_SIGNALS:
  void done(const QString& message);
  void failed(const QString& message);

 private:
  [[nodiscard]] QString ask_for_path(const QString& stem, const QString& extension) const;
  // `write` runs on another thread, and returns what the user should know.
  void save(const QString& stem, const QString& extension,
            const std::function<query::Notices(const QString& path, const LongTask::Progress&)>& write);

  QWidget& window_;
  LongTask task_;
};

// The file appears whole or not at all. Throws Error.
void write_png(const QString& path, const QPixmap& picture);

}  // namespace cs::ui
