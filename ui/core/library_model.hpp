// The sessions in the library. Each is opened in the background, so the list is there at once.
#pragma once

#include "core/worker.hpp"
#include "query/digest.hpp"
#include "query/library_table.hpp"

#include <QAbstractTableModel>
#include <QDateTime>

namespace cs::ui {

class LibraryModel : public QAbstractTableModel {
  Q_OBJECT

 public:
  enum Field : std::uint8_t {
    name,
    command,
    date,
    length,
    calls,
    size,
    scope,
    p99,
    worst,
    budgets,
    commit,
    shape,
    state,
    notes,
    field_count
  };
  enum Role : std::uint16_t { sort_role = Qt::UserRole, search_role, shape_role, trouble_role, success_role };

  struct Entry {
    std::filesystem::path path;
    std::filesystem::file_time_type modified;
    std::optional<query::Digest> digest;  // empty until it has been read, or if it cannot be
    std::vector<std::optional<double>> heights;
    query::RunSummary run;
    std::string problem;
  };

  explicit LibraryModel(QObject* parent = nullptr) : QAbstractTableModel(parent) {}

  // Lists the library again, and reads the sessions that are new or have changed.
  void rescan();
  [[nodiscard]] bool busy() const { return worker_.busy(); }
  [[nodiscard]] const Entry& entry(int row) const { return entries_.at(static_cast<std::size_t>(row)); }

  // The next four throw Error. `path_for` is the path that a session would have under a new name.
  [[nodiscard]] std::filesystem::path path_for(int row, const QString& new_name) const;
  void rename(int row, const QString& new_name);
  void set_notes(int row, const QString& text);
  void remove(const std::filesystem::path& path);

  [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override;
  [[nodiscard]] int columnCount(const QModelIndex& parent = {}) const override;
  [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;
  [[nodiscard]] QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

 private:
  void read_next();
  void replace(Entry fresh);
  void announce(int row);

  std::vector<Entry> entries_;
  std::vector<std::filesystem::path> unread_;
  Worker worker_;
};

}  // namespace cs::ui
