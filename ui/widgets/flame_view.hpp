// A flame graph with all that goes around it: its search, its way back, its legend and a frame's source.
#pragma once

#include "plots/flame_plot.hpp"
#include "widgets/empty_state.hpp"
#include "widgets/source_view.hpp"

#include <QStackedWidget>

namespace cs::ui {

class FlameView : public QFrame {
  Q_OBJECT
 public:
  struct Content {
    std::shared_ptr<const query::FlameTree> tree = std::make_shared<query::FlameTree>();
    bool is_update = false;
    QString summary{};  // what the graph is of
    query::Notices notices{};
    EmptyState::Text why_empty{};
  };

  // `chooser` goes at the head, and says which time the graph is of.
  explicit FlameView(QWidget* chooser);

  void show_content(const Content& content);
  // Drops a graph that is out of date.
  void await_content() { show_content({.why_empty = {"Reading the stacks…"}}); }
  FlamePlot& plot() { return *plot_; }
  SourceView& source() { return *source_; }

  [[nodiscard]] query::FlameDirection direction() const;
  void toggle_direction() { bottom_up_->toggle(); }
  void set_idle(bool on) { idle_->setChecked(on); }
  [[nodiscard]] bool with_idle() const { return idle_->isChecked(); }
  void forgo_source();
  // For a picture, in which they could not be used.
  void hide_controls();

  void focus_search();
  // Marks the function, and selects its widest frame once there is one.
  void find_function(const std::string& function);
  // They go at the end of the right-click menu.
  void add_to_menu(const QList<QAction*>& actions) { more_actions_ = actions; }

 Q_SIGNALS:
  void direction_changed();
  void idle_changed(bool on);
  void menu_opening();

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  void lay_out(QWidget* chooser);
  void show_place();
  void show_source();
  void select_wanted();
  void open_selected();
  void offer_menu(QPoint on_screen);

  FlamePlot* plot_;
  SourceView* source_;
  EmptyState* empty_;
  QStackedWidget* pages_;
  QToolButton* bottom_up_;
  QToolButton* idle_;
  QToolButton* source_link_;
  QLineEdit* search_;
  Label* matched_;
  QToolButton* back_;
  Label* place_;
  QWidget* legend_;
  Label* note_;

  QString summary_;
  bool has_lines_ = false;
  bool wants_match_ = false;
  QList<QAction*> more_actions_;
};

}  // namespace cs::ui
