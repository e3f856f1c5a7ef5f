// The browser over the library of sessions.
#pragma once

#include "core/library_model.hpp"
#include "pages/host_sessions.hpp"
#include "widgets/empty_state.hpp"
#include "widgets/machine_chooser.hpp"
#include "widgets/plain_table.hpp"

#include <QSortFilterProxyModel>
#include <QStackedWidget>

namespace cs::ui {

class SessionsPage : public QWidget {
  Q_OBJECT

 public:
  SessionsPage();

  // Lists the chosen machine's sessions again, which for a host takes a connection.
  void rescan();
  void rescan_library() { library_.rescan(); }
  void focus_search() { search_->setFocus(); }
  // Asks for a comparison if two of the library's sessions are selected, and returns whether they are.
  bool compare_selected();

 Q_SIGNALS:
  void open_wanted(const std::filesystem::path& path);
  void pull_wanted(const cs::ui::Machine& machine, const cs::ui::FarSession& session);
  // The session is about to be renamed or deleted, so whoever has it open should close it.
  void about_to_change(const std::filesystem::path& path);
  void renamed(const std::filesystem::path& from, const std::filesystem::path& to);
  void comparison_wanted(const std::filesystem::path& before, const std::filesystem::path& after);
  void copy_wanted(const std::filesystem::path& from, const std::filesystem::path& to);
  void done(const QString& message);
  void failed(const QString& message);

 protected:
  void resizeEvent(QResizeEvent* /*event*/) override { fit_columns(); }

 private:
  QToolButton* add_action(const char* name, const QString& text, const QKeySequence& key,
                          void (SessionsPage::*act)(int row));
  [[nodiscard]] std::optional<int> chosen_row() const;
  [[nodiscard]] std::vector<int> selected_rows() const;
  void refresh();
  void enable_actions();
  void fit_columns();
  void add_host_buttons();
  void open(int row);
  void compare(int row);
  void save_copy(int row);
  void copy_path(int row);
  void rename(int row);
  void edit_notes(int row);
  void remove(int row);

  LibraryModel library_;
  QSortFilterProxyModel shown_;
  MachineChooser* chooser_;
  QLineEdit* search_;
  PlainTable* table_;
  EmptyState* empty_;
  HostSessions* far_;
  QStackedWidget* pages_;
  QWidget* library_buttons_;
  QWidget* host_buttons_;
  QAction* pull_;
  Label* footer_;
};

}  // namespace cs::ui
