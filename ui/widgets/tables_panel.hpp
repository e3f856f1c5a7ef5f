// The tabs below the timeline: the cost tables, the listings, the command's output, the facts and the
// inspector.
#pragma once

#include "core/live_recording.hpp"
#include "core/spotlight.hpp"
#include "core/table_feed.hpp"
#include "widgets/empty_state.hpp"
#include "widgets/listing.hpp"
#include "widgets/parts.hpp"

#include <QPlainTextEdit>
#include <QStackedWidget>
#include <QTabBar>

namespace cs::ui {

class Inspector;

class TablesPanel : public QFrame {
  Q_OBJECT
 public:
  // `live` is null unless this window records the session.
  TablesPanel(TableFeed& feed, const OutlineFeed& outline_feed, TimeWindow& window, SubjectChoice& subjects,
              TagChoice& tags, Spotlight& spotlight, ProfileChoice& profile, const LiveRecording* live);

  void show_tab(TableId table);
  // Goes to the next visible tab if `direction` is 1, and to the previous one if it is -1.
  void cycle_tabs(int direction);
  // The tab of tags is hidden in a session that has none, until this asks for it.
  void show_tags();
  void focus_filter();
  // Switches between the scopes and the call tree, or between the turns of threads and of pools.
  void toggle_grouping();
  // Asks which thread or process the tables are to be for.
  void choose_threads();

  [[nodiscard]] TableId current_id() const { return current().id; }
  // Whether the call tree takes the place of the scopes.
  [[nodiscard]] bool shows_tree() const { return as_tree_->isChecked(); }
  void show_tree(bool on) { as_tree_->setChecked(on); }
  // Whether the table in view is of the range of the figures.
  [[nodiscard]] bool follows_range() const;
  // The rows as they are shown.
  [[nodiscard]] Table current_table() const;
  [[nodiscard]] QString filter() const { return filter_->text(); }
  [[nodiscard]] std::optional<Nanos> chosen_bookmark() const;
  [[nodiscard]] std::optional<Frame> chosen_function() const;

 Q_SIGNALS:
  void function_chosen(const std::string& function);

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  struct Tab {
    TableId id = TableId::scopes;
    QWidget* page = nullptr;
    CostTable* view = nullptr;  // null unless it shows a table of the session
    Listing* listing = nullptr;
    QString filter{};
    std::vector<RowTarget> targets{};  // one for each row of the view's table
  };

  Tab make_tab(TableId id, const QString& title, TableModel::Look look, CostTable::Kind kind);
  void add_tab(const QString& title, Tab tab);
  void add_tabs(const LiveRecording* live);
  void lay_out();
  [[nodiscard]] const Tab& current() const;
  [[nodiscard]] Tab& current() { return const_cast<Tab&>(std::as_const(*this).current()); }
  [[nodiscard]] int place_of(TableId table) const;
  [[nodiscard]] RowTarget target_at(int row) const;

  void show_needed_tabs();
  void fit_tabs();
  [[nodiscard]] TableId home_table() const;
  void follow_subject();
  void follow_inspection();
  // Unlike `show_tab`, this is no choice of the user's.
  void switch_to(TableId table);
  void open_current();
  void watch();
  void apply_filter(const QString& text);
  void take_table(TableId id, const TableData& answer);
  void choose_row(int row);
  void highlight_choice();
  void show_rows_or_reason();
  void show_footer();
  [[nodiscard]] QString describe_range() const;

  TableFeed& feed_;
  const query::Outline& outline_;
  TimeWindow& window_;
  SubjectChoice& subjects_;
  TagChoice& tags_;
  Spotlight& spotlight_;
  ProfileChoice& profile_;

  std::vector<Tab> tabs_;
  Tab tree_;   // takes the place of the scopes
  Tab pools_;  // takes the place of the turns
  Inspector* inspector_ = nullptr;
  query::ThreadFilter threads_;
  query::Notices notices_;
  bool tags_wanted_ = false;
  bool follows_subject_ = true;  // until the user has chosen a table
  bool is_switching_ = false;    // the tab is changing by itself

  QTabBar* bar_;
  QLineEdit* filter_;
  QStackedWidget* pages_;
  EmptyState* empty_;
  QToolButton* as_tree_;
  QToolButton* by_pool_;
  QToolButton* threads_link_;
  QToolButton* extent_;
  Label* footnote_;
  Label* range_;
  QToolButton* clear_range_;
  QWidget* foot_ = new QWidget;
};

}  // namespace cs::ui
