#include "widgets/stack_view.hpp"

#include "widgets/editor.hpp"
#include "widgets/function_menu.hpp"

#include <fmt/format.h>

#include <QContextMenuEvent>
#include <QHeaderView>
#include <QScrollBar>
#include <QTimer>

namespace cs::ui {
namespace {

Table table_of_frames(const StackRef& stack) {
  Table table(
      {{"function", Style::text, "Function"}, {"location", Style::text, "Line"}, {"level"}, {"runtime"}});
  if (!stack) return table;
  for (std::size_t depth = stack->frames.size(); depth > 0; --depth) {
    const Frame& one = *stack->frames[depth - 1];
    table.add({one.function + (one.inlined ? " (inlined)" : ""), one.line > 0 ? one.location() : one.module,
               std::ssize(table.rows), std::int64_t{one.runtime ? 1 : 0}});
  }
  if (stack->cut_short) table.add({cut_short_name, "", std::ssize(table.rows), std::int64_t{1}});
  return table;
}

TableModel::Emphasis fade_runtime(const Table& frames, std::size_t row, std::size_t /*column*/) {
  return frames.at(row, "runtime") == Cell(std::int64_t{1}) ? TableModel::Emphasis::faint
                                                            : TableModel::Emphasis::none;
}

bool have_same_frames(const StackRef& a, const StackRef& b) {
  return a && b && a->cut_short == b->cut_short &&
         std::ranges::equal(a->frames, b->frames,
                            [](const FrameRef& x, const FrameRef& y) { return *x == *y; });
}

}  // namespace

StackView::StackView()
    : CostTable("Stack", {.key_columns = {"level"}, .emphasis = fade_runtime, .path_columns = {"location"}},
                Kind::ranking) {
  constexpr int frame_height = 20;
  setSortingEnabled(false);
  horizontalHeader()->hide();
  verticalHeader()->setMinimumSectionSize(frame_height);
  verticalHeader()->setDefaultSectionSize(frame_height);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
  setAccessibleDescription("Enter or a double click opens the line in your editor");
  connect(this, &CostTable::activated, this, [this](const QModelIndex& index) {
    const FrameRef frame = frame_at(index.row());
    if (frame && !frame->file.empty()) open_in_editor(this, frame->file, frame->line);
  });
}

FrameRef StackView::frame_at(int row) const {
  return stack_ && row >= 0 && row < std::ssize(stack_->frames) ? stack_->frames.rbegin()[row] : nullptr;
}

// A live session may give the same stack again, and then the user's place in it stays.
void StackView::show_stack(StackRef stack) {
  if (have_same_frames(stack, stack_)) return;
  stack_ = std::move(stack);
  forget_widths();
  show_table(table_of_frames(stack_));
  const Frame* own = stack_ ? stack_->own_frame() : nullptr;
  std::optional<std::size_t> own_row;
  for (int row = 0; own != nullptr && !own_row && frame_at(row); ++row) {
    if (frame_at(row).get() == own) own_row = row;
  }
  highlight(own_row);
  scroll_to_own_frame();
}

void StackView::showEvent(QShowEvent* event) {
  CostTable::showEvent(event);
  scroll_to_own_frame();
}

// One frame of the runtime stays in sight above it, to say what it called. The list has its height only once
// it has been laid out.
void StackView::scroll_to_own_frame() {
  QTimer::singleShot(0, this, [this] {
    verticalScrollBar()->setValue(selectionModel()->hasSelection() ? currentIndex().row() - 1 : 0);
  });
}

void StackView::contextMenuEvent(QContextMenuEvent* event) {
  const FrameRef frame = frame_at(currentIndex().row());
  if (!frame) return event->ignore();
  QMenu menu(this);
  add_function_actions(menu, *frame);
  menu.exec(event->globalPos());
}

}  // namespace cs::ui
