#include "window/recent_files.hpp"

#include "core/text.hpp"

#include <QFileInfo>
#include <QSettings>

namespace cs::ui {

void remember_recent(const std::filesystem::path& path) {
  constexpr qsizetype most = 10;
  QSettings settings;
  QStringList paths = settings.value("recent").toStringList();
  paths.prepend(QFileInfo(from_path(path)).absoluteFilePath());
  paths.removeDuplicates();
  settings.setValue("recent", paths.mid(0, most));
}

void offer_recent(QMenu& menu, const std::function<void(const std::filesystem::path&)>& open) {
  QObject::connect(&menu, &QMenu::aboutToShow, &menu, [&menu, open] {
    menu.clear();
    for (const QString& path : QSettings().value("recent").toStringList()) {
      if (!QFileInfo::exists(path)) continue;
      const QAction* action = menu.addAction(without_mnemonics(shown(to_path(path).filename().string())));
      QObject::connect(action, &QAction::triggered, &menu, [open, path] { open(to_path(path)); });
    }
    if (menu.isEmpty()) menu.addAction("None yet")->setEnabled(false);
  });
}

}  // namespace cs::ui
