#include "widgets/function_menu.hpp"

#include "core/text.hpp"
#include "widgets/editor.hpp"

#include <QClipboard>
#include <QGuiApplication>

namespace cs::ui {
namespace {

FunctionTimer* function_timer_around(QWidget* widget) {
  for (; widget != nullptr; widget = widget->parentWidget()) {
    if (auto* timer = dynamic_cast<FunctionTimer*>(widget)) return timer;
  }
  return nullptr;
}

}  // namespace

void add_function_actions(QMenu& menu, const Frame& frame) {
  QWidget* parent = menu.parentWidget();
  const auto offer = [&](const QString& text, bool enabled, auto act) {
    QAction* action = menu.addAction(text);
    action->setEnabled(enabled);
    QObject::connect(action, &QAction::triggered, parent, act);
  };
  FunctionTimer* timer = function_timer_around(parent);
  const QString obstacle =
      timer == nullptr ? "open one of the sessions first" : shown(timer->why_not_timeable(frame));
  offer("T&ime this function" + (obstacle.isEmpty() ? "" : " (" + obstacle + ")"), obstacle.isEmpty(),
        [timer, frame] { timer->time_function(frame); });
  offer("Open in the &editor", !frame.file.empty(),
        [parent, frame] { open_in_editor(parent, frame.file, frame.line); });
  offer("Choose the edit&or…", true, [parent] { choose_editor(parent); });
  offer("Copy the &name", !frame.function.empty(),
        [name = shown(frame.function)] { QGuiApplication::clipboard()->setText(name); });
}

}  // namespace cs::ui
