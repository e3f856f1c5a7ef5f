// The everyday loop in the real window, on a small screen: find, fix, run again, compare, set a budget, and
// send the proof.
#include "core/library_model.hpp"
#include "driver.hpp"
#include "plots/histogram_plot.hpp"
#include "store/library.hpp"
#include "widgets/cost_table.hpp"

#include <QLineEdit>
#include <QPlainTextEdit>

using namespace cs;
using namespace cs::test;
using namespace cs::ui;

// Each step goes on from the one before it.
class TestLoop : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void find_that_requests_wait_in_the_queue() {
    user_.window->resize(1366, 768);
    write_server("");
    Driver::type("sh serve");
    user_.find<QLineEdit>("folder")->setText(user_.box.file("."));
    user_.click("record");
    await_end({});
    user_.click_row("scopes", static_cast<int>(user_.column("scopes").indexOf("request")));
    user_.click_tab("Tail");
    QCOMPARE(user_.find<CostTable>("places")->rows().at(0, "cause"), Cell("queued"));
    user_.click_row("places", 0);
    user_.settle();
    CHECK_CONTAINS(user_.text("explanation"), "queued");
  }

  void fix_it_and_run_again_with_the_same_view() {
    user_.press(Qt::Key_H);
    write_server("fixed");
    const std::filesystem::path first = user_.session().path();
    user_.press(QKeySequence("Ctrl+R"));
    await_end(first);
    CHECK_CONTAINS(user_.text("distribution_title"), "request");
    QVERIFY(user_.session().lanes.shows_heat_map());
  }

  void rename_both_runs() {
    user_.click("sessions_button");
    const auto names = [this] { return user_.column("sessions", LibraryModel::name); };
    QTRY_COMPARE_WITH_TIMEOUT(user_.column("sessions", LibraryModel::p99).filter("s").size(), 2, patience_ms);
    const QStringList newest_first = names();
    QCOMPARE(newest_first[0].toStdString(), user_.session().path().stem().string());
    for (int place = 0; const char* name : {"fixed", "slow"}) {
      user_.click_row("sessions", static_cast<int>(names().indexOf(newest_first[place++])));
      user_.answer_dialog([&] { user_.press(Qt::Key_F2); }, name);
      QVERIFY(std::filesystem::exists(store::library_folder() / (name + std::string(".cyclescope"))));
    }
    user_.press(QKeySequence("Ctrl+D"));
    user_.settle();
    QCOMPARE(user_.session().path().stem().string(), "fixed");
    QVERIFY(user_.session().lanes.shows_heat_map());
  }

  void compare_and_save_the_chart() {
    user_.press(QKeySequence("Ctrl+K"));
    QCOMPARE(user_.compared_names(), "slow fixed");
    QTRY_VERIFY_WITH_TIMEOUT(user_.text("compare_verdict").startsWith("p99"), patience_ms);
    CHECK_CONTAINS(user_.text("compare_verdict"), "faster");
    QTRY_VERIFY_WITH_TIMEOUT(!user_.find<HistogramPlot>("histogram")->bars().empty(), patience_ms);
    user_.answer_dialog([&] { user_.find<QAction>("export_chart_picture")->trigger(); },
                        user_.box.file("proof"));
    const QImage proof(user_.box.file("proof.png"));
    QVERIFY(has_pixel(proof, proof.rect(), is_green));
  }

  void set_a_budget_that_only_the_fixed_run_passes() {
    const QString budget = "request.p90<5ms";
    user_.press(QKeySequence("Ctrl+D"));
    user_.in_dialog([&] { user_.press(QKeySequence("Ctrl+B")); },
                    [&](QDialog& dialog) {
                      dialog.findChild<QPlainTextEdit*>()->setPlainText(budget);
                      dialog.accept();
                    });
    QTRY_VERIFY_WITH_TIMEOUT(user_.text("budget_verdict").contains("pass"), patience_ms);
    QCOMPARE(user_.box.run({"cyclescope", "check", "slow", "--budget", budget}).status, 1);
  }

  // The window is still open on it.
  void send_a_plain_copy_that_has_the_budget() {
    std::filesystem::copy_file(user_.session().path(), user_.box.path());
    const auto checked = user_.box.run({"cyclescope", "check", Sandbox::session});
    QCOMPARE(checked.status, 0);
    CHECK_CONTAINS(checked.out, "request.p90 is");
    QCOMPARE(user_.box.report("scopes").integer("request", "count"), 3000);
    QCOMPARE(user_.window->size().expandedTo(user_.window->minimumSizeHint()), QSize(1366, 768));
  }

 private:
  // Rewriting this script stands for a change to the program.
  void write_server(const QByteArray& fix) const {
    user_.box.write("serve",
                    "exec '" BUILD_DIR "/bin/known_server' requests=3000 every=5 stalls=queue " + fix);
  }

  void await_end(const std::filesystem::path& earlier) const {
    const auto has_ended = [&] {
      return user_.window->dashboard() != nullptr && user_.session().path() != earlier &&
             user_.find("run_again_button")->isVisible() && !user_.session().window.live();
    };
    if (!QTest::qWaitFor(has_ended, patience_ms)) fail("the run never ended");
    user_.settle();
  }

  Driver user_;
};

QTEST_MAIN(TestLoop)
#include "test_loop.moc"
