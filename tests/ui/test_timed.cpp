// Timing functions from the dashboard: the picker, "Time this function", and what a run has to tell.
#include "core/timing.hpp"
#include "driver.hpp"
#include "widgets/tables_panel.hpp"

#include <QLineEdit>
#include <QMenu>
#include <QMessageBox>
#include <QPushButton>
#include <QStandardPaths>

using namespace cs;
using namespace cs::test;
using namespace cs::ui;

namespace {

constexpr const char* hot_source = R"(
__attribute__((noinline)) long tiny(long n) { volatile long kept = n; return kept + 1; }
__attribute__((noinline)) long work(void) { long n = 0; while (n < 20000) n = tiny(n); return n; }
long unused(long n) { return tiny(n) + work(); }
__asm__(".text; .globl stub; .type stub, @function; stub: ret; .size stub, 1; .globl next; next: hlt");
int main(void) { for (int round = 0; round < 50; ++round) work(); return 0; })";

std::string build_hot_program(const Driver& user) {
  user.box.write("hot.c", hot_source);
  const Result built = user.box.run({"cc", "-O0", "hot.c", "-o", "hot"});
  if (built.status != 0) fail(built.err);
  return user.box.path("hot");
}

// Right-clicks the function's row, and returns the text of the item that times it, which it chooses if it
// can.
QString time_from_the_table(const Driver& user, const QString& function) {
  user.click_row("functions", static_cast<int>(user.column("functions").indexOf(function)));
  QString text;
  QTimer::singleShot(0, [&text] {
    auto* menu = qobject_cast<QMenu*>(QApplication::activePopupWidget());
    if (menu == nullptr) return;
    QAction* item = menu->actions().front();
    text = item->text().remove('&');
    QTest::mouseClick(menu, Qt::LeftButton, {}, menu->actionGeometry(item).center());
    menu->close();
  });
  QWidget* tables = &user.window->dashboard()->tables();
  QContextMenuEvent event(QContextMenuEvent::Mouse, {40, 70}, tables->mapToGlobal(QPoint(40, 70)));
  QApplication::sendEvent(tables, &event);
  return text;
}

void agree(QDialog& question) {
  const auto& box = dynamic_cast<QMessageBox&>(question);
  for (QAbstractButton* button : box.buttons()) {
    if (box.buttonRole(button) == QMessageBox::DestructiveRole) button->click();
  }
}

bool has_ended(const Driver& user) {
  return user.window->dashboard() != nullptr && user.find<QAction>("run_again")->isEnabled() &&
         !user.session().window.live();
}

}  // namespace

class TestTimed : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void initTestCase() {
#ifndef __x86_64__
    QSKIP("functions are timed only on x86-64");
#endif
  }

  void a_suspect_in_a_running_redis_is_timed_and_opens_on_its_histogram() {
    if (!perf_works(Rights::ours)) QSKIP("stacks need perf events");
    if (QStandardPaths::findExecutable("redis-server").isEmpty()) QSKIP("redis-server is not installed");
    const Driver user;
    const auto redis = [&](const QStringList& words) {
      return user.box.run(QStringList{"redis-cli", "-s", "socket"} + words).out;
    };
    user.window->start_recording({.command = {"redis-server", "--port", "0", "--unixsocket", "socket",
                                              "--save", "", "--enable-debug-command", "yes"},
                                  .directory = user.box.path("."),
                                  .timed = {"debugCommand"},
                                  .sample_hz = 997});
    QTRY_COMPARE_WITH_TIMEOUT(redis({"ping"}), "PONG\n", patience_ms);
    redis({"debug", "populate", "200000"});
    redis({"-r", "10", "keys", "none*"});
    QTRY_VERIFY_WITH_TIMEOUT(user.session().outline().has(NameKind::scope), patience_ms);
    user.session().profile.choose(Extent::range);
    user.window->dashboard()->tables().show_tab(TableId::functions);
    QTRY_VERIFY_WITH_TIMEOUT(user.column("functions").contains("keysCommand"), patience_ms);
    QCOMPARE(time_from_the_table(user, "debugCommand"), "Time this function (it is timed already)");

    const std::filesystem::path first = user.session().path();
    QTimer stopper;
    connect(&stopper, &QTimer::timeout, [] {
      if (auto* question = qobject_cast<QMessageBox*>(QApplication::activeModalWidget())) agree(*question);
    });
    stopper.start(10);
    QCOMPARE(time_from_the_table(user, "keysCommand"), "Time this function");
    QTRY_VERIFY_WITH_TIMEOUT(user.session().path() != first, patience_ms);
    CHECK_CONTAINS(user.text("banner_text"), "This run times keysCommand");

    // The function that was timed before still is, and has far more time.
    QTRY_COMPARE_WITH_TIMEOUT(redis({"ping"}), "PONG\n", patience_ms);
    redis({"debug", "sleep", "0.1"});
    redis({"-r", "7", "keys", "*"});
    QTRY_VERIFY_WITH_TIMEOUT(user.text("distribution_title").startsWith("keysCommand"), patience_ms);
    QTRY_COMPARE_WITH_TIMEOUT(user.session().distribution_feed.distribution().histogram.count(), 7,
                              patience_ms);
    QTRY_VERIFY_WITH_TIMEOUT(user.column("scopes").contains("debugCommand"), patience_ms);
    QVERIFY2(!user.find("banner")->isVisible(), qPrintable(user.text("banner_text")));
  }

  void the_picker_gives_reasons_and_its_patterns_are_recorded() {
    const Driver user;
    user.click("choose_timed");
    CHECK_CONTAINS(user.text("problem"), "Type a command first");
    user.find<QLineEdit>("command")->setText(QString::fromStdString(build_hot_program(user)));
    user.in_dialog(
        [&] { user.click("choose_timed"); },
        [&](QDialog& dialog) {
          if (!QTest::qWaitFor([&] { return user.column("symbols").contains("work"); }, patience_ms))
            fail("the functions were never listed");
          auto* search = user.find<QLineEdit>("symbols_search");
          search->setText("stub");
          if (!user.text("about_function").startsWith("It cannot be timed: ") ||
              user.find("accept")->isEnabled())
            fail("the picker offers a function of one byte");
          search->setText("work");
          QTest::keyClick(&dialog, Qt::Key_Return);
        });
    user.answer_dialog([&] { user.click("choose_timed"); }, "hot:t*y");
    QCOMPARE(user.find<QLineEdit>("timed")->text(), "hot:work 'hot:t*y'");
    user.find<QLineEdit>("not_timed")->setText("tiny");
    user.click("record");
    QTRY_VERIFY_WITH_TIMEOUT(has_ended(user), patience_ms);
    user.settle();
    QCOMPARE(user.column("scopes"), QStringList{"work"});
  }

  void a_pattern_that_matches_nothing_is_refused_on_the_start_page() {
    const Driver user;
    user.find<QLineEdit>("command")->setText(QString::fromStdString(build_hot_program(user)));
    user.find<QLineEdit>("timed")->setText("wrok");
    user.click("record");
    CHECK_CONTAINS(user.text("problem"), "No function matches 'wrok'");
    QVERIFY(user.window->dashboard() == nullptr);
  }

  void what_is_too_hot_or_left_alone_is_told_and_a_click_leaves_the_hot_out() {
    const Driver user;
    user.window->start_recording({.command = {build_hot_program(user)}, .timed = {"work", "tiny", "stub"}});
    QTRY_VERIFY_WITH_TIMEOUT(has_ended(user), patience_ms);
    user.settle();
    QVERIFY(user.find("timing")->isVisible());
    CHECK_CONTAINS(user.text("timing"), "Too hot to time: tiny");
    CHECK_CONTAINS(user.text("timing"), "): stub");

    const std::filesystem::path first = user.session().path();
    user.click("timing_link");
    QTRY_VERIFY_WITH_TIMEOUT(user.session().path() != first && has_ended(user), patience_ms);
    user.settle();
    QCOMPARE(user.column("scopes"), QStringList{"work"});
    QVERIFY(!user.text("timing").contains("Too hot") && !user.find("timing_link")->isVisible());
  }

  void a_function_that_cannot_be_timed_is_refused_before_any_run() {
    const Driver user;
    const std::string program = build_hot_program(user);
    user.window->start_recording({.command = {program}, .timed = {"work"}, .not_timed = {"ti*"}});
    QTRY_VERIFY_WITH_TIMEOUT(has_ended(user), patience_ms);
    const std::filesystem::path first = user.session().path();
    for (const auto& [function, reason] : {std::pair{"stub", "Cannot time stub: "},
                                           {"tiny", "the recording leaves out 'ti*'"},
                                           {"gone", "No function matches 'hot:gone'"}}) {
      user.window->dashboard()->time_function({function, program});
      QTRY_VERIFY2_WITH_TIMEOUT(user.text("banner_text").contains(reason),
                                qPrintable(user.text("banner_text")), patience_ms);
    }
    QVERIFY(user.session().path() == first);
  }

  void a_run_that_never_calls_the_function_says_so() {
    const Driver user;
    const std::string program = build_hot_program(user);
    user.window->start_recording({.command = {program}});
    QTRY_VERIFY_WITH_TIMEOUT(has_ended(user), patience_ms);
    user.window->dashboard()->time_function({"unused", program});
    QTRY_COMPARE_WITH_TIMEOUT(user.text("banner_text"), "The run has ended, with no call of unused.",
                              patience_ms);
  }

  void the_item_says_why_it_is_disabled() {
    query::Outline outline;
    const Frame frame{"get", "/bin/app"};
    QCOMPARE(why_not_timeable(outline, frame), "cyclescope did not launch the program");
    outline.launched = true;
    QCOMPARE(why_not_timeable(outline, frame), "");
    QCOMPARE(why_not_timeable(outline, {.function = "get", .module = "/bin/app", .inlined = true}),
             "it was inlined here");
    QCOMPARE(why_not_timeable(outline, {.function = "app+0x10", .module = "/bin/app", .named = false}),
             "it has no symbol");
    QCOMPARE(why_not_timeable(outline, {kernel_name}), "it is in the kernel");
    QCOMPARE(why_not_timeable(outline, {"compiled_at_run_time"}), "its module's file is not known");
    outline.digest.imported = true;
    QCOMPARE(why_not_timeable(outline, frame), "the session was imported");
  }
};

QTEST_MAIN(TestTimed)
#include "test_timed.moc"
