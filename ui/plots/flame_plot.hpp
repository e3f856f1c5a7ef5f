// Draws a flame tree with its root at the top, and lets the mouse and the keys move through it.
#pragma once

#include "plots/flame_style.hpp"

#include <QAbstractScrollArea>

namespace cs::ui {

class FlamePlot : public QAbstractScrollArea {
  Q_OBJECT
 public:
  using Index = query::FlameTree::Index;

  FlamePlot();

  // An update keeps the zoom and the selection, as far as the new tree has their frames. Otherwise the plot
  // shows the whole tree, and selects its hottest frame.
  void show_tree(std::shared_ptr<const query::FlameTree> tree, bool is_update);
  void set_unit(FlameUnit unit) { unit_ = unit; }
  [[nodiscard]] const query::FlameTree& tree() const { return *tree_; }

  [[nodiscard]] Index zoomed() const { return zoomed_; }
  void zoom_to(Index node);
  [[nodiscard]] Index selected() const { return selected_; }
  // Scrolls to the node, and zooms if it would not be seen otherwise.
  void select(Index node);

  void search(const QString& text);
  // Those under the frame that is zoomed to.
  [[nodiscard]] const query::FlameTree::Matches& matches() const { return matches_; }
  void select_next_match();

  // In the viewport's coordinates. The area is empty for a node that is outside the zoom.
  [[nodiscard]] QRectF area_of(Index node) const;
  [[nodiscard]] std::optional<Index> node_at(QPoint position) const;

 Q_SIGNALS:
  void view_changed();  // the tree, the zoom or the matches
  void selection_changed();
  void editor_wanted();
  void menu_wanted(QPoint on_screen);

 protected:
  bool event(QEvent* event) override;
  bool viewportEvent(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void contextMenuEvent(QContextMenuEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  // What is drawn as one: a frame, or a run of siblings that are each too narrow to see.
  struct Box {
    Index first = 0;
    Index count = 1;
    double left = 0;
    double width = 0;
  };

  void arrange();
  [[nodiscard]] const Box* box_at(QPoint position) const;
  [[nodiscard]] QRectF area_of(const Box& box) const;
  [[nodiscard]] FrameLook look_of(const Box& box) const;
  void paint_box(QPainter& painter, const Box& box) const;
  void scroll_to_row(std::uint32_t depth, int rows_below);
  void select_sibling(int direction);

  std::shared_ptr<const query::FlameTree> tree_ = std::make_shared<query::FlameTree>();
  FlameUnit unit_ = FlameUnit::share;
  Index zoomed_ = 0;
  Index selected_ = 0;
  std::optional<Index> pointed_;
  // Until the user moves, the plot keeps the hottest frame selected and in view.
  bool untouched_ = true;
  std::string search_;
  query::FlameTree::Matches matches_;
  std::vector<std::vector<Box>> rows_;
};

}  // namespace cs::ui
