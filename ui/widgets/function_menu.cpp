#include "widgets/function_menu.hpp"

#include "core/text.hpp"
#include "widgets/editor.hpp"

#include <QClipboard>
#include <QGuiApplication>

namespace cs::ui {

void add_function_actions(QMenu& menu, const Frame& frame) {
  QWidget* parent = menu.parentWidget();
  const auto offer = [&](const QString& text, bool enabled, auto act) {
    QAction* action = menu.addAction(text);
    action->setEnabled(enabled);
    QObject::connect(action, &QAction::triggered, parent, act);
  };
  offer("Open in the &editor", !frame.file.empty(),
        [parent, frame] { open_in_editor(parent, frame.file, frame.line); });
  offer("Choose the edit&or…", true, [parent] { choose_editor(parent); });
  offer("Copy the &name", !frame.function.empty(),
        [name = shown(frame.function)] { QGuiApplication::clipboard()->setText(name); });
}

}  // namespace cs::ui
