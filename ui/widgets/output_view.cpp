#include "widgets/output_view.hpp"

#include "style/theme.hpp"

#include <QScrollBar>

namespace cs::ui {

OutputView::OutputView(const LiveRecording& live) : QPlainTextEdit(live.output()) {
  setObjectName("output");
  setAccessibleName("The command's output");
  setReadOnly(true);
  setTabChangesFocus(true);
  setFont(code_font());
  setMaximumBlockCount(10'000);
  setLineWrapMode(QPlainTextEdit::NoWrap);
  setPlaceholderText(
      "The command has printed nothing. Many programs hold their output back when it does not go to a "
      "terminal.");
  connect(&live, &LiveRecording::printed, this, &OutputView::add);
}

void OutputView::add(const QString& text) {
  constexpr int longest_line = 4000;
  QScrollBar* scroll = verticalScrollBar();
  const bool at_end = scroll->value() == scroll->maximum();
  QTextCursor end(document());
  end.movePosition(QTextCursor::End);
  if (end.positionInBlock() > longest_line) end.insertBlock();
  end.insertText(text);
  if (at_end) scroll->setValue(scroll->maximum());
}

}  // namespace cs::ui
