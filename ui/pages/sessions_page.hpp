// The browser over the library of sessions.
#pragma once

#include "core/library_model.hpp"
#include "widgets/empty_state.hpp"
#include "widgets/plain_table.hpp"

#include <QSortFilterProxyModel>
#include <QStackedWidget>

namespace cs::ui {

class SessionsPage : public QWidget {
  Q_OBJECT

 public:
  SessionsPage();

  void rescan() { library_.rescan(); }
  void focus_search() { search_->setFocus(); }

 Q_SIGNALS:
  void open_wanted(const std::filesystem::path& path);
  // The session is about to be renamed or deleted, so whoever has it open should close it.
  void about_to_change(const std::filesystem::path& path);
  void failed(const QString& message);

 private:
  QToolButton* add_action(const char* name, const QString& text, const QKeySequence& key,
                          void (SessionsPage::*act)(int row));
  [[nodiscard]] std::optional<int> chosen_row() const;
  void refresh();
  void open(int row);
  void rename(int row);
  void edit_notes(int row);
  void remove(int row);

  LibraryModel library_;
  QSortFilterProxyModel shown_;
  QLineEdit* search_;
  PlainTable* table_;
  EmptyState* empty_;
  QStackedWidget* pages_;
  Label* footer_;
};

}  // namespace cs::ui
