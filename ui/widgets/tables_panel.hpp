// The tabs below the timeline: the cost tables, the listings, the command's output, the facts and the
// inspector.
#pragma once

#include "core/live_recording.hpp"
#include "core/session_view.hpp"
#include "widgets/empty_state.hpp"
#include "widgets/listing.hpp"
#include "widgets/parts.hpp"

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
  void toggle_tree() { as_tree_->toggle(); }
  // Asks which thread or process the tables are to be for.
  void choose_threads();

  [[nodiscard]] const std::string& current_name() const { return current().name; }
  // The rows as they are shown.
  [[nodiscard]] Table current_table() const;
  [[nodiscard]] QString filter() const { return filter_->text(); }
  [[nodiscard]] std::optional<Nanos> chosen_bookmark() const;

 private:
  struct Tab {
    std::string name;
    QWidget* page = nullptr;
    CostTable* view = nullptr;  // null unless it shows a table of the session
    Listing* listing = nullptr;
    std::optional<Subject::Kind> chooses{};
    QString filter{};
  };

  Tab make_tab(std::string name, const QString& title, TableModel::Look look, CostTable::Kind kind);
  void add_tab(const QString& title, Tab tab);
  void add_tabs(const LiveRecording* live);
  void lay_out();
  [[nodiscard]] const Tab& current() const;
  [[nodiscard]] int place_of(std::string_view table) const;
  [[nodiscard]] bool knows_threads() const;

  void show_needed_tabs();
  void open_current();
  void watch();
  void apply_filter(const QString& text);
  void take_table(const std::string& name, const TableData& answer);
  void choose_row(int row);
  void mark_subject();
  void show_rows_or_reason();
  void show_footer();

  SessionView& view_;
  std::vector<Tab> tabs_;
  Tab tree_;  // takes the place of the scopes
  query::ThreadFilter threads_;
  query::Notices notices_;
  std::vector<Call> listed_calls_;

  QTabBar* bar_;
  QLineEdit* filter_;
  QStackedWidget* pages_;
  EmptyState* empty_;
  QToolButton* as_tree_;
  QToolButton* threads_link_;
  Label* footnote_;
  Label* range_;
  QToolButton* clear_range_;
};

}  // namespace cs::ui
