#include "plots/flame_plot.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "style/lettering.hpp"
#include "style/theme.hpp"

#include <QHelpEvent>
#include <QScrollBar>
#include <QToolTip>

namespace cs::ui {
namespace {

constexpr int frame_height = 19;
constexpr double narrowest_frame = 2;
constexpr FlamePlot::Index flame_root = query::FlameTree::root;

}  // namespace

FlamePlot::FlamePlot() {
  setObjectName("flame_plot");
  setAccessibleName("Flame graph");
  setFrameShape(QFrame::NoFrame);
  setFocusPolicy(Qt::StrongFocus);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setMinimumSize(200, 3 * frame_height);
  viewport()->setMouseTracking(true);
  verticalScrollBar()->setSingleStep(frame_height);
  connect(verticalScrollBar(), &QScrollBar::actionTriggered, this, [this] { untouched_ = false; });
  connect(&Theme::instance(), &Theme::changed, viewport(), qOverload<>(&QWidget::update));
}

void FlamePlot::show_tree(std::shared_ptr<const query::FlameTree> tree, bool is_update) {
  untouched_ = untouched_ || !is_update;
  zoomed_ = untouched_ ? flame_root : tree->counterpart(*tree_, zoomed_);
  selected_ = untouched_ ? tree->hottest() : tree->counterpart(*tree_, selected_);
  pointed_.reset();
  tree_ = std::move(tree);
  matches_ = tree_->search(search_, zoomed_);
  arrange();
  Q_EMIT view_changed();
  Q_EMIT selection_changed();
}

// Only frames that can be seen get a box, so the work of drawing is bounded by the pixels.
void FlamePlot::arrange() {
  const query::FlameTree& tree = *tree_;
  const double width = viewport()->width();
  rows_.clear();
  if (!tree.empty()) {
    rows_.push_back({{flame_root, 1, 0, width}});
    for (const Index node : tree.path_to(zoomed_)) rows_.push_back({{node, 1, 0, width}});
  }
  const double scale = tree.empty() ? 0 : width / tree[zoomed_].width;
  while (!rows_.empty()) {
    std::vector<Box> row;
    for (const Box& box : rows_.back()) {
      if (box.count > 1 || box.width < narrowest_frame) continue;
      const query::FlameNode& parent = tree[box.first];
      for (Index child = parent.first_child; child < parent.first_child + parent.children; ++child) {
        const double its_width = tree[child].width * scale;
        if (child > parent.first_child && its_width < narrowest_frame && row.back().width < narrowest_frame) {
          ++row.back().count;
          row.back().width += its_width;
        } else {
          row.push_back({child, 1, (tree[child].left - tree[zoomed_].left) * scale, its_width});
        }
      }
    }
    if (row.empty()) break;
    rows_.push_back(std::move(row));
  }
  verticalScrollBar()->setPageStep(viewport()->height());
  verticalScrollBar()->setRange(
      0, std::max(0, static_cast<int>(rows_.size()) * frame_height - viewport()->height()));
  if (untouched_) {
    verticalScrollBar()->setValue(0);
    scroll_to_row(tree[selected_].depth, 3);
  }
  viewport()->update();
}

void FlamePlot::scroll_to_row(std::uint32_t depth, int rows_below) {
  const int top = static_cast<int>(depth) * frame_height;
  const int least = top + (1 + rows_below) * frame_height - viewport()->height();
  verticalScrollBar()->setValue(std::min(std::max(verticalScrollBar()->value(), least), top));
}

void FlamePlot::zoom_to(Index node) {
  untouched_ = false;
  zoomed_ = node;
  matches_ = tree_->search(search_, zoomed_);
  arrange();
  scroll_to_row((*tree_)[node].depth, 4);
  Q_EMIT view_changed();
  if (area_of(selected_).isEmpty()) select(node);
}

void FlamePlot::select(Index node) {
  const query::FlameTree& tree = *tree_;
  untouched_ = false;
  selected_ = node;
  if (area_of(node).width() < narrowest_frame) {
    // The widest view in which it can be seen.
    const auto shows_it = [&](Index outer) {
      return tree[node].width / tree[outer].width * viewport()->width() >= 4 * narrowest_frame;
    };
    Index outer = node;
    while (outer != flame_root && shows_it(tree[outer].parent)) outer = tree[outer].parent;
    zoom_to(outer);
  }
  scroll_to_row(tree[node].depth, 1);
  setAccessibleDescription(tree.empty() ? "" : describe_frame(tree, node, unit_));
  viewport()->update();
  Q_EMIT selection_changed();
}

void FlamePlot::search(const QString& text) {
  search_ = text.toStdString();
  matches_ = tree_->search(search_, zoomed_);
  viewport()->update();
  Q_EMIT view_changed();
}

void FlamePlot::select_next_match() {
  const std::vector<Index> all = tree_->search(search_).outermost;
  if (all.empty()) return;
  const auto present = std::ranges::find(all, selected_);
  select(present == all.end() || present + 1 == all.end() ? all.front() : present[1]);
}

QRectF FlamePlot::area_of(const Box& box) const {
  const double left = std::round(box.left);
  const double width = std::round(box.left + box.width) - left;
  const int top = static_cast<int>((*tree_)[box.first].depth) * frame_height - verticalScrollBar()->value();
  return {left, static_cast<double>(top), std::max(width - 1, 1.0), frame_height - 1};
}

QRectF FlamePlot::area_of(Index node) const {
  const std::uint32_t depth = (*tree_)[node].depth;
  if (depth >= rows_.size()) return {};
  const auto box = std::ranges::find_if(
      rows_[depth], [node](const Box& one) { return node >= one.first && node < one.first + one.count; });
  return box == rows_[depth].end() || box->count > 1 ? QRectF() : area_of(*box);
}

const FlamePlot::Box* FlamePlot::box_at(QPoint position) const {
  const int y = position.y() + verticalScrollBar()->value();
  if (y < 0 || y / frame_height >= std::ssize(rows_)) return nullptr;
  const std::vector<Box>& row = rows_[static_cast<std::size_t>(y / frame_height)];
  const double x = position.x() + 0.5;
  const auto box =
      std::ranges::find_if(row, [x](const Box& one) { return x >= one.left && x < one.left + one.width; });
  return box == row.end() ? nullptr : &*box;
}

std::optional<FlamePlot::Index> FlamePlot::node_at(QPoint position) const {
  const Box* box = box_at(position);
  return box == nullptr ? std::nullopt : std::optional(box->first);
}

FrameLook FlamePlot::look_of(const Box& box) const {
  using Mark = query::FlameTree::Matches::Mark;
  const query::FlameNode& node = (*tree_)[box.first];
  const bool hides_children = box.count > 1 || box.width < narrowest_frame;
  if (node.depth < (*tree_)[zoomed_].depth) return FrameLook::dim;
  if (!search_.empty()) {
    const Mark mark = std::ranges::max(std::span(matches_.marks).subspan(box.first, box.count));
    if (mark == Mark::here || (mark == Mark::below && hides_children)) return FrameLook::found;
    return FrameLook::dim;
  }
  return hides_children || node.frame->runtime || node.frame->inlined ? FrameLook::quiet : FrameLook::plain;
}

void FlamePlot::paint_box(QPainter& painter, const Box& box) const {
  const query::FlameTree& tree = *tree_;
  const query::FlameNode& node = tree[box.first];
  const QRectF area = area_of(box);
  const FrameLook look = look_of(box);
  tree.is_difference() ? fill_with_change(painter, area, tree.figures(box.first), look)
                       : fill_with_time(painter, area, node.time, look);
  if (area.width() < 26) return;
  QRectF room = area.adjusted(5, 0, -4, 0);
  const bool is_faint =
      look == FrameLook::dim || (node.frame->runtime && look != FrameLook::found && !tree.is_difference());
  painter.setPen(is_faint ? blend(colours().muted, colours().text, 0.35F) : colours().text);
  room.setLeft(room.left() + write_text(painter, room, Qt::AlignLeft, frame_name(tree, box.first)) + 9);
  if (room.width() < 30) return;
  const QString figure = frame_figure(tree, box.first, unit_);
  painter.setPen(faded(painter.pen().color(), 0.7F));
  if (text_width(painter.font(), figure) <= room.width()) write_text(painter, room, Qt::AlignLeft, figure);
}

void FlamePlot::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(viewport());
  painter.fillRect(viewport()->rect(), colours().panel);
  QFont letters = small_font();
  letters.setPixelSize(12);
  painter.setFont(letters);
  const int top = verticalScrollBar()->value();
  for (int row = top / frame_height;
       row < std::ssize(rows_) && row * frame_height < top + viewport()->height(); ++row) {
    for (const Box& box : rows_[static_cast<std::size_t>(row)]) paint_box(painter, box);
  }
  const auto outline = [&](Index node, const QColor& colour) {
    painter.setPen(colour);
    if (const QRectF area = area_of(node); !area.isEmpty())
      painter.drawRect(area.toRect().adjusted(0, 0, -1, -1));
  };
  if (pointed_) outline(*pointed_, colours().muted);
  if (selected_ != flame_root || hasFocus()) outline(selected_, colours().text);
}

void FlamePlot::resizeEvent(QResizeEvent* /*event*/) { arrange(); }

// Esc is the window's key for clearing the selected range, but a zoomed graph has the first claim on it.
bool FlamePlot::event(QEvent* event) {
  if (event->type() == QEvent::ShortcutOverride && zoomed_ != flame_root &&
      static_cast<QKeyEvent*>(event)->key() == Qt::Key_Escape) {
    event->accept();
    return true;
  }
  return QAbstractScrollArea::event(event);
}

bool FlamePlot::viewportEvent(QEvent* event) {
  if (event->type() == QEvent::Leave && std::exchange(pointed_, std::nullopt)) viewport()->update();
  if (event->type() != QEvent::ToolTip) return QAbstractScrollArea::viewportEvent(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  const Box* box = box_at(help->pos());
  if (box == nullptr) {
    QToolTip::hideText();
    return true;
  }
  QString text = describe_frame(*tree_, box->first, unit_);
  if (box->count > 1)
    text += shown("Here too: " + format_count_of(box->count - 1, "narrower frame") + ".").prepend('\n');
  // A short text reads best unwrapped, and a long name must wrap to stay on the screen.
  const bool is_short =
      std::ranges::all_of(text.split('\n'), [](const QString& line) { return line.size() < 110; });
  QToolTip::showText(
      help->globalPos(),
      is_short ? "<p style='white-space:pre'>" + text.toHtmlEscaped() + "</p>" : as_tooltip(text), viewport(),
      area_of(*box).toRect());
  return true;
}

void FlamePlot::mouseMoveEvent(QMouseEvent* event) {
  const std::optional<Index> node = node_at(event->pos());
  if (std::exchange(pointed_, node) == node) return;
  viewport()->setCursor(node ? Qt::PointingHandCursor : Qt::ArrowCursor);
  viewport()->update();
}

void FlamePlot::mousePressEvent(QMouseEvent* event) {
  if (event->button() == Qt::BackButton) return zoom_to((*tree_)[zoomed_].parent);
  const std::optional<Index> node = node_at(event->pos());
  if (!node || event->button() != Qt::LeftButton) return;
  if (!event->modifiers().testFlag(Qt::ControlModifier)) zoom_to(*node);
  select(*node);
}

// The first click has zoomed, so another frame may be under the pointer by now.
void FlamePlot::mouseDoubleClickEvent(QMouseEvent* event) { event->accept(); }

void FlamePlot::contextMenuEvent(QContextMenuEvent* event) {
  if (event->reason() != QContextMenuEvent::Mouse)
    return Q_EMIT menu_wanted(viewport()->mapToGlobal(area_of(selected_).center().toPoint()));
  if (const std::optional<Index> node = node_at(event->pos())) select(*node);
  Q_EMIT menu_wanted(event->globalPos());
}

// The next frame of the row that can be seen, whatever its parent.
void FlamePlot::select_sibling(int direction) {
  const std::uint32_t depth = (*tree_)[selected_].depth;
  if (depth >= rows_.size()) return;
  const std::vector<Box>& row = rows_[depth];
  for (auto place = std::ranges::find(row, selected_, &Box::first) - row.begin() + direction;
       place >= 0 && place < std::ssize(row); place += direction) {
    const Box& box = row[static_cast<std::size_t>(place)];
    if (box.count == 1 && area_of(box).width() >= narrowest_frame) return select(box.first);
  }
}

void FlamePlot::keyPressEvent(QKeyEvent* event) {
  const query::FlameTree& tree = *tree_;
  if (tree.empty()) return QAbstractScrollArea::keyPressEvent(event);
  switch (event->key()) {
    case Qt::Key_Up: return select(tree[selected_].parent);
    case Qt::Key_Down:
      // Above the zoom, only one child is in view.
      return select(tree[selected_].depth < tree[zoomed_].depth
                        ? tree.path_to(zoomed_)[tree[selected_].depth]
                        : tree.widest_child(selected_).value_or(selected_));
    case Qt::Key_Left: return select_sibling(-1);
    case Qt::Key_Right: return select_sibling(1);
    case Qt::Key_Return:
    case Qt::Key_Enter: return zoom_to(selected_);
    case Qt::Key_Backspace: return zoom_to(tree[zoomed_].parent);
    case Qt::Key_Escape: return zoom_to(flame_root);
    case Qt::Key_F3: return select_next_match();
    case Qt::Key_E: return Q_EMIT editor_wanted();
    default: return QAbstractScrollArea::keyPressEvent(event);
  }
}

}  // namespace cs::ui
