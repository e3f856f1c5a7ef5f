#include "core/counter_list_model.hpp"
#include "core/library_model.hpp"
#include "core/open_session.hpp"
#include "core/table_model.hpp"
#include "store/library.hpp"
#include "support/made_session.hpp"
#include "support/property.hpp"
#include "support/sandbox.hpp"

#include <QAbstractItemModelTester>
#include <QSemaphore>

using namespace cs;
using namespace cs::test;
using namespace cs::ui;

class TestModels : public QObject {
  Q_OBJECT

  static Table table_of(std::vector<Row> rows) {
    Table table({{"name", Style::text, "Name"}, {"total_ns", Style::duration, "Total"}});
    table.rows = std::move(rows);
    return table;
  }

  static QStringList first_column(const QAbstractItemModel& model) {
    QStringList texts;
    for (int row = 0; row < model.rowCount(); ++row) texts.append(model.index(row, 0).data().toString());
    return texts;
  }

 private Q_SLOTS:
  void a_held_row_keeps_its_name_through_any_update() {
    QVERIFY(holds([] {
      TableModel model({});
      const QAbstractItemModelTester tester(&model, QAbstractItemModelTester::FailureReportingMode::Fatal);
      model.set_table(table_of({{"held", 1.0}}));
      const QPersistentModelIndex held = model.index(0, 0);
      model.sort(any_in(-1, 2), Qt::DescendingOrder);
      for (int update = 0; update < 5; ++update) {
        std::vector<Row> rows{{"held", any_in<std::int64_t>(0, 100)}};
        for (int other = any_in(0, 20); other > 0; --other)
          rows.push_back({std::to_string(other), any_in<std::int64_t>(0, 100)});
        model.set_table(table_of(rows));
        RC_ASSERT(model.rowCount() == std::ssize(rows) && held.data().toString() == "held");
      }
    }));
  }

  void numbers_sort_as_numbers_and_missing_comes_last() {
    TableModel model({.bar_column = "total_ns"});
    model.set_table(table_of({{"none", {}}, {"slow", std::int64_t{2'000'000}}, {"quick", 500'000.5}}));
    model.sort(1, Qt::AscendingOrder);
    QCOMPARE(first_column(model), (QStringList{"quick", "slow", "none"}));
    model.sort(1, Qt::DescendingOrder);
    QCOMPARE(first_column(model), (QStringList{"slow", "quick", "none"}));
    QCOMPARE(model.display(0, "total_ns") + model.display(2, "total_ns"), "2.00 ms–");
    CHECK_BETWEEN(model.index(1, 1).data(TableModel::bar_role).toDouble(), 0.25, 0.2501);
    model.set_filter("UI");
    QCOMPARE(first_column(model), QStringList{"quick"});
    QCOMPARE(model.visible_table().rows.size(), 1U);
  }

  void a_name_is_never_markup() {
    TableModel model({});
    model.set_table(table_of({{"<b>x</b>", {}}}));
    CHECK_CONTAINS(model.index(0, 0).data(Qt::ToolTipRole).toString(), "&lt;b&gt;");
  }

  void ticking_a_counter_gives_it_a_lane() {
    const Sandbox box;
    make_session(box.path());
    OpenSession session(box.path());
    CounterListModel model(session.outline_feed, session.readings, session.lanes);
    const QAbstractItemModelTester tester(&model);
    QCOMPARE(first_column(model), (QStringList{"PROCESS", "faults", "VALUES", "level"}));
    QTRY_VERIFY_WITH_TIMEOUT(model.index(1).data(CounterListModel::reading_role).toString().endsWith("/s"),
                             patience_ms);
    QVERIFY(model.setData(model.index(1), Qt::Unchecked, Qt::CheckStateRole));
    QCOMPARE(session.lanes.counters(), std::set{MadeSession::level});
    model.set_filter("LEV");
    QCOMPARE(first_column(model), (QStringList{"VALUES", "level"}));
  }

  void the_library_lists_renames_annotates_and_deletes() {
    const Sandbox box;
    qputenv("XDG_DATA_HOME", qPrintable(box.file("data")));
    box.write("data/cyclescope/sessions/broken.cyclescope", "not a session");
    make_session(store::library_folder() / "made.cyclescope");
    LibraryModel model;
    const QAbstractItemModelTester tester(&model);
    model.rescan();
    QTRY_VERIFY_WITH_TIMEOUT(!model.busy(), patience_ms);
    QCOMPARE(model.index(0, LibraryModel::state).data(), "cannot be opened");
    QCOMPARE(model.index(1, LibraryModel::command).data(), "./made --up");
    QVERIFY(model.index(1, LibraryModel::shape).data(LibraryModel::shape_role).toList().contains(1.0));

    CHECK_CONTAINS(error_of([&] { model.rename(1, "broken"); }), "already");
    CHECK_CONTAINS(error_of([&] { model.rename(1, "../out"); }), "slash");
    model.rename(1, "it's new");
    model.set_notes(1, "before the fix");
    QCOMPARE(store::Session(store::library_folder() / "it's new.cyclescope").info("notes"),
             Cell("before the fix"));
    model.remove(model.entry(0).path);
    QCOMPARE(first_column(model), QStringList{"it's new"});
  }

  void a_result_that_is_no_longer_wanted_is_dropped() {
    QSemaphore started;
    QSemaphore go_on;
    QStringList delivered;
    Worker worker;
    const auto job = [&](const char* name) {
      return [&, name]() -> Worker::Delivery {
        started.release();
        go_on.acquire();
        return [&delivered, name] { delivered.append(name); };
      };
    };
    worker.submit(0, Worker::Earlier::cancel, job("running"));
    started.acquire();
    worker.submit(0, Worker::Earlier::let_finish, job("waiting"));
    worker.submit(0, Worker::Earlier::cancel, job("latest"));
    go_on.release(3);
    QTRY_VERIFY_WITH_TIMEOUT(!worker.busy(), patience_ms);
    QCOMPARE(delivered, QStringList{"latest"});
  }

  void slots_take_turns_in_their_order() {
    QSemaphore started;
    QSemaphore go_on;
    QList<int> delivered;
    Worker worker;
    const auto submit = [&](int slot) {
      worker.submit(slot, Worker::Earlier::let_finish, [&, slot]() -> Worker::Delivery {
        started.release();
        go_on.acquire();
        return [&delivered, slot] { delivered.append(slot); };
      });
    };
    submit(1);
    started.acquire();
    for (const int slot : {1, 3, 0, 2}) submit(slot);
    go_on.release(5);
    QTRY_VERIFY_WITH_TIMEOUT(!worker.busy(), patience_ms);
    QCOMPARE(delivered, (QList{1, 2, 3, 0, 1}));
  }

  void zooming_holds_its_point_still_and_can_be_undone() {
    TimeWindow window;
    window.set_end(100 * second - 1, false);
    window.zoom(0.1, 50 * second);
    QCOMPARE(window.visible(), (TimeRange{45 * second, 55 * second}));
    QCOMPARE(window.figures(), window.visible());
    window.pan(900 * second);
    QCOMPARE(window.visible(), (TimeRange{90 * second, 100 * second}));
    window.go_back();
    QCOMPARE(window.visible(), window.whole());
    window.go_forward();
    QCOMPARE(window.visible().from, 90 * second);
  }

  void the_view_follows_the_live_edge_until_the_user_moves_it() {
    TimeWindow window;
    window.set_end(100 * second, true);
    QCOMPARE(window.visible(), (TimeRange{70 * second, 100 * second}));
    window.pan(-10 * second);
    window.set_end(200 * second, true);
    QCOMPARE(window.visible(), (TimeRange{60 * second, 90 * second}));
    window.reset_statistics();
    QVERIFY(window.following());
    QCOMPARE(window.figures(), (TimeRange{200 * second, end_of_time}));
  }
};

QTEST_GUILESS_MAIN(TestModels)
#include "test_models.moc"
