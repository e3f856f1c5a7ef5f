// Drives the real window with clicks and keys.
#pragma once

#include "pages/dashboard_page.hpp"
#include "style/theme.hpp"
#include "support/sandbox.hpp"
#include "window/main_window.hpp"

#include <QAbstractItemView>
#include <QApplication>
#include <QComboBox>
#include <QDialog>
#include <QLabel>
#include <QListView>
#include <QLoggingCategory>
#include <QProgressDialog>
#include <QSettings>
#include <QTabBar>
#include <QTableView>

namespace cs::test {

class Driver {
 public:
  Driver() {
    qputenv("XDG_DATA_HOME", qPrintable(box.file("data")));
    QLoggingCategory::setFilterRules(
        "default.warning=false");  // The offscreen platform complains of all that it lacks.
    QApplication::setOrganizationName("cyclescope");
    QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, box.file("config"));
    ui::Theme::instance().apply(ui::Theme::Mode::dark);
    start();
  }

  void start() {
    window = std::make_unique<ui::MainWindow>();
    window->resize(1600, 900);
    window->show();
    activate();
  }

  void activate() const {
    window->activateWindow();
    if (!QTest::qWaitForWindowActive(window.get())) fail("the window never became active");
  }

  template <typename Widget = QWidget>
  [[nodiscard]] Widget* find(const QString& name) const {
    const QList<Widget*> all = window->findChildren<Widget*>(name);
    if (all.isEmpty()) fail("the window has nothing named " + name);
    const auto visible =
        std::find_if(all.begin(), all.end(), [](const Widget* widget) { return widget->isVisible(); });
    return visible == all.end() ? all.front() : *visible;
  }

  [[nodiscard]] ui::OpenSession& session() const { return window->dashboard()->session(); }
  [[nodiscard]] QString text(const QString& label) const { return find<QLabel>(label)->text(); }

  void settle() const {
    QCoreApplication::processEvents();
    if (!QTest::qWaitFor([this] { return !session().busy(); }, patience_ms))
      fail("the dashboard never settled");
    QCoreApplication::processEvents();
  }

  void open(const std::filesystem::path& path) const {
    window->open_session(path);
    settle();
  }

  void click(const QString& name) const { QTest::mouseClick(find(name), Qt::LeftButton); }
  void press(const QKeySequence& keys) const {
    QTest::keySequence(window->focusWidget() != nullptr ? window->focusWidget() : window.get(), keys);
  }
  static void type(const QString& text) { QTest::keyClicks(QApplication::focusWidget(), text); }

  void click_row(const QString& list, int row) const {
    auto* rows = find<QAbstractItemView>(list);
    QCoreApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
    const auto* table = qobject_cast<QTableView*>(rows);
    int column =
        qobject_cast<QListView*>(rows) != nullptr ? qobject_cast<QListView*>(rows)->modelColumn() : 0;
    while (table != nullptr && table->isColumnHidden(column)) ++column;
    rows->scrollTo(rows->model()->index(row, column));
    QTest::mouseClick(rows->viewport(), Qt::LeftButton, {},
                      {60, rows->visualRect(rows->model()->index(row, column)).center().y()});
  }

  void click_tab(const QString& title) const {
    auto* tabs = find<QTabBar>("tabs");
    for (int tab = 0; tab < tabs->count(); ++tab) {
      if (tabs->tabText(tab) == title)
        QTest::mouseClick(tabs, Qt::LeftButton, {}, tabs->tabRect(tab).center());
    }
    settle();
  }

  [[nodiscard]] QStringList column(const QString& list, int column = 0) const {
    QStringList texts;
    const QAbstractItemModel* rows = find<QAbstractItemView>(list)->model();
    for (int row = 0; row < rows->rowCount(); ++row) texts.append(rows->index(row, column).data().toString());
    return texts;
  }

  [[nodiscard]] QString compared_names() const {
    return find<QComboBox>("before_session")->currentText() + " " +
           find<QComboBox>("after_session")->currentText();
  }

  // On a slow machine, earlier work has shown its progress dialog, which takes the keys.
  void await_keys() const {
    if (!QTest::qWaitFor([this] { return window->findChild<QProgressDialog*>() == nullptr; }, patience_ms))
      fail("earlier work never ended");
    activate();
  }

  // Does `cause`, and has `answer` deal with the dialog that it opens.
  void in_dialog(const std::function<void()>& cause, const std::function<void(QDialog&)>& answer) const {
    await_keys();
    QTimer timer;
    std::exception_ptr failure;
    QObject::connect(&timer, &QTimer::timeout, [&] {
      auto* dialog = qobject_cast<QDialog*>(QApplication::activeModalWidget());
      if (dialog == nullptr || QApplication::activeWindow() != dialog) return;
      timer.stop();
      try {
        answer(*dialog);
      } catch (...) {
        // An exception must not pass through the dialog's event loop.
        failure = std::current_exception();
        dialog->reject();
      }
    });
    timer.start(10);
    cause();
    if (failure) std::rethrow_exception(failure);
    if (timer.isActive()) fail("no dialog opened");
    activate();
  }

  // Types over what the dialog offers, and presses Return.
  void answer_dialog(const std::function<void()>& cause, const QString& text) const {
    in_dialog(cause, [&](QDialog&) {
      QTest::keySequence(QApplication::focusWidget(), QKeySequence::SelectAll);
      type(text);
      QTest::keyClick(QApplication::focusWidget(), Qt::Key_Return);
    });
  }

  Sandbox box;
  std::unique_ptr<ui::MainWindow> window;
};

inline void drag(QWidget* widget, QPoint from, QPoint to, Qt::KeyboardModifiers modifiers = {}) {
  QTest::mousePress(widget, Qt::LeftButton, modifiers, from);
  QMouseEvent move(QEvent::MouseMove, to, widget->mapToGlobal(to), Qt::NoButton, Qt::LeftButton, modifiers);
  QApplication::sendEvent(widget, &move);
  QTest::mouseRelease(widget, Qt::LeftButton, modifiers, to);
}

// Whether any pixel of the area is one that `wanted(QColor)` accepts.
template <typename Wanted>
bool has_pixel(const QImage& image, QRect area, Wanted wanted) {
  area &= image.rect();
  for (int y = area.top(); y <= area.bottom(); ++y) {
    for (int x = area.left(); x <= area.right(); ++x) {
      if (wanted(image.pixelColor(x, y))) return true;
    }
  }
  return false;
}

inline bool is_red(const QColor& pixel) {
  return pixel.red() > 127 && pixel.red() > 3 * pixel.blue() / 2 && pixel.red() > 3 * pixel.green() / 2;
}

inline bool is_green(const QColor& pixel) { return pixel.green() > std::max(pixel.red(), pixel.blue()) + 60; }

inline void turn_wheel(QWidget* widget, QPoint at, int notches) {
  QWheelEvent turn(at, widget->mapToGlobal(at), {}, {0, 120 * notches}, Qt::NoButton, Qt::NoModifier,
                   Qt::NoScrollPhase, false);
  QApplication::sendEvent(widget, &turn);
}

}  // namespace cs::test
