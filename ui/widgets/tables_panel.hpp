// The tabs below the timeline: the cost tables, the event log, the command's output, the losses and the
// facts.
#pragma once

#include "core/live_recording.hpp"
#include "core/session_view.hpp"
#include "widgets/cost_table.hpp"
#include "widgets/empty_state.hpp"

#include <QPlainTextEdit>
#include <QStackedWidget>
#include <QTabBar>

namespace cs::ui {

class TablesPanel : public QFrame {
  Q_OBJECT

 public:
  // `live` is null unless this window records the session.
  TablesPanel(SessionView& view, const LiveRecording* live);

  // By the name of its table in the report.
  void show_tab(std::string_view table);
  void step_tab(int by);
  void focus_filter();

  // Empty on the tab of the output.
  [[nodiscard]] const std::string& current_name() const { return current().table; }
  // The rows as they are shown, or the command's output.
  [[nodiscard]] Table current_table() const;
  [[nodiscard]] QString filter() const { return filter_->text(); }

 private:
  struct Tab {
    std::string table;
    CostTable* view = nullptr;  // null for the output
    std::optional<Subject::Kind> chooses;
    QString filter;
  };

  CostTable* add_tab(const QString& title, Tab tab, TableModel::Look look, CostTable::Kind kind);
  void add_output_tab(const LiveRecording& live);
  [[nodiscard]] const Tab& current() const {
    return tabs_.at(static_cast<std::size_t>(bar_->currentIndex()));
  }
  [[nodiscard]] int place_of(std::string_view table) const;
  void open_current();
  void apply_filter(const QString& text);
  void take_table(const std::string& name, const Table& table);
  void choose_row(const Tab& tab, int row);
  void mark_subject();
  void show_rows_or_reason();
  void show_range();
  [[nodiscard]] EmptyState::Text why_empty() const;

  SessionView& view_;
  std::vector<Tab> tabs_;
  QTabBar* bar_;
  QLineEdit* filter_;
  Label* range_;
  QToolButton* clear_range_;
  QStackedWidget* pages_;
  EmptyState* empty_;
  Label* footnote_;
  QPlainTextEdit* output_ = nullptr;
};

}  // namespace cs::ui
