// Saves and copies tables and pictures.
#pragma once

#include "core/worker.hpp"
#include "query/tables.hpp"

#include <QPixmap>
#include <QWidget>

namespace cs::ui {

class Exporter : public QObject {
  Q_OBJECT

 public:
  explicit Exporter(QWidget& window);

  // These ask where to. `stem` is the file name to suggest.
  void save_table(const QString& stem, Table table);
  void save_picture(const QString& stem, const QPixmap& picture);
  // Every row that holds `filter`, however many there are, straight from the session.
  void save_events(const QString& stem, const std::filesystem::path& session, TimeRange range,
                   const std::string& filter);

  // As CSV, and with tabs for pasting into a spreadsheet.
  void copy_table(const Table& table);
  void copy_picture(const QPixmap& picture);

 Q_SIGNALS:
  void done(const QString& message);
  void failed(const QString& message);

 private:
  [[nodiscard]] QString ask_for_path(const QString& stem, const QString& extension) const;
  void save_csv(const QString& stem, const std::function<void(RowSink&)>& write);

  QWidget& window_;
  Worker worker_;
};

// The file appears whole or not at all. Throws Error.
void write_png(const QString& path, const QPixmap& picture);

}  // namespace cs::ui
