// Counters around code, through cyclescope::Counters and through counted scopes.
#include "probe/core/thread_events.hpp"
#include "support/sandbox.hpp"

#include <cyclescope/counters.hpp>

using namespace cs::test;
namespace perf = cyclescope::perf;

class TestRegions : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void regions_nest_and_leave_out_pauses_data() { add_a_row_for_each_of_the_rights(); }
  void regions_nest_and_leave_out_pauses() {
    QFETCH(Rights, rights);
    const Sandbox box;
    QCOMPARE(box.run({"known_counted", "regions"}, rights).out,
             "inner 700 missing\n"
             "outer 1000 missing\n"
             "while paused 10 missing\n"
             "since reset 15 missing\n"
             "around a pause and a reset 18 missing\n"
             "after reset 3 missing\n"
             "no start missing missing\n"
             "that stop had no start\n"
             "there is no event named 'no-such-event'\n");
  }

  void c_counts_the_same_data() { add_a_row_for_each_of_the_rights(); }
  void c_counts_the_same() {
    SKIP_UNDER_SANITIZERS("their shadow memory takes page faults of its own");
    QFETCH(Rights, rights);
    const Sandbox box;
    QCOMPARE(box.record({"--", "known_counted_in_c"}, rights).out, "1000 700\n");
    QCOMPARE(box.report("scopes").integer("in c", "page-faults"), 50);
  }

  void counted_scopes_give_a_column_for_each_counter_and_formula_data() {
    add_a_row_for_each_of_the_rights();
  }
  void counted_scopes_give_a_column_for_each_counter_and_formula() {
    SKIP_UNDER_SANITIZERS("their shadow memory takes page faults of its own");
    QFETCH(Rights, rights);
    for (const int rounds : {1, 20}) {
      const Sandbox box;
      box.record({"-m", "half=page-faults/2", "--", "known_counted", "scopes", QString::number(rounds)},
                 rights);
      const Rows scopes = box.report("scopes", {"-m", "rate=page-faults/duration"});
      QCOMPARE(scopes.integer("outer", "page-faults"), 1000 * rounds);
      QCOMPARE(scopes.integer("inner", "page-faults"), 700 * rounds);
      QCOMPARE(scopes.integer("inner", "half"), 350 * rounds);
      QCOMPARE(scopes.integer("inner", "counted"), rounds);
      const QJsonObject inner = scopes.named("inner");
      CHECK_BETWEEN(inner["rate"].toDouble() * inner["total_ns"].toDouble() / 1e9, 699.9 * rounds,
                    700.1 * rounds);
      CHECK_BETWEEN(inner["task-clock"].toInteger(), 1, scopes.integer("outer", "task-clock"));
      for (const char* column : {"page-faults", "half"}) QVERIFY(scopes.named("plain")[column].isNull());
      if (rights == Rights::no_perf) QVERIFY(inner["cycles"].isNull());
    }
  }

  void a_thread_filter_leaves_only_that_threads_counts() {
    const Sandbox box;
    box.record({"-d", "1", "--", "cyclescope-demo"});
    const QStringList one_thread{
        "--thread", QString::number(box.report("calls", {"--limit", "1"}).front()["thread"].toInteger())};
    const Rows rows = box.report("scopes", one_thread);
    CHECK_BETWEEN(rows.integer("infer", "task-clock"), 1, rows.integer("infer", "total_ns"));
    CHECK_BETWEEN(rows.integer("infer", "counted"), 1, rows.integer("infer", "count"));
  }

  void sleeps_are_context_switches_and_not_cpu_time_data() { add_a_row_for_each_of_the_rights(); }
  void sleeps_are_context_switches_and_not_cpu_time() {
    QFETCH(Rights, rights);
    const Sandbox box;
    const QStringList words = box.record({"--", "known_counted", "sleeps", "50"}, rights).out.split(' ');
    const Rows scopes = box.report("scopes");
    // A sleep makes no switch if its time is over before it begins, as when the hypervisor takes the CPU.
    CHECK_BETWEEN(words.value(1).toLong(), 47, 100);
    CHECK_BETWEEN(scopes.integer("sleeps", "context-switches"), words.value(1).toLong(), 100);
    CHECK_BETWEEN(words.value(2).toLong(), 1, scopes.integer("sleeps", "total_ns") - 25'000'000);
  }

  void a_forked_child_gets_no_counts_of_its_parent() {
    QCOMPARE(Sandbox().run({"known_counted", "forks"}).out,
             "child missing\nthe counters were opened before a fork, and count the parent\n");
  }

  void starts_nest_to_any_depth_and_outer_regions_hold_inner_ones() {
    cyclescope::Counters counters({"task-clock"});
    for (int depth = 0; depth < 1000; ++depth) QVERIFY(counters.start());
    std::uint64_t inner = 0;
    for (int depth = 0; depth < 1000; ++depth) {
      const std::optional<std::uint64_t> outer = counters.stop()[0];
      QVERIFY(outer >= std::exchange(inner, outer.value_or(0)));
    }
    QVERIFY(inner > 0);
    QVERIFY(!counters.stop()[0]);
  }

  void names_past_the_limit_say_so_and_closing_gives_back_the_descriptors() {
    const auto descriptors = [] { return QDir("/proc/self/fd").count(); };
    const auto before = descriptors();
    {
      const cyclescope::Counters counters(std::vector<std::string>(33, "page-faults"));
      QVERIFY(counters.read()[31] && !counters.read()[32]);
      QCOMPARE(counters.why_missing(31), "");
      QCOMPARE(counters.why_missing(32), "one set holds at most 32 counters");
    }
    QCOMPARE(descriptors(), before);
  }

  void a_difference_is_right_across_a_wrap() {
    QCOMPARE(perf::count_between({~0ULL - 4, 10, 10}, {5, 20, 20}).value, 10U);
    constexpr std::uint64_t top = 1ULL << 48U;
    QCOMPARE(perf::add_register(1000, 7, 48) - perf::add_register(1000, top - 3, 48), 10U);
  }

  void a_register_is_read_directly_after_a_rotation_but_never_for_a_top_down_metric() {
    perf_event_mmap_page page{};
    page.cap_user_rdpmc = page.cap_user_time = 1;
    page.index = 1;
    page.pmc_width = 48;
    page.offset = 1000;
    page.time_enabled = 900;
    page.time_running = 400;
    page.time_offset = 50;
    perf::Reading reading{};
    const auto is_read = [&] {
      return perf::read_in_user_space(page, reading, [](std::uint32_t, std::uint64_t& bits) {
        bits = 7;
        return true;
      });
    };
    QVERIFY(is_read());
    QCOMPARE(reading.value, 1007U);
    QCOMPARE(reading.enabled_ns, 950U);
    QCOMPARE(reading.running_ns, 450U);
    page.index = (1U << 29U) + 1;
    QVERIFY(!is_read());
    page.index = 1;
    page.cap_user_time = 0;
    QVERIFY(!is_read());
  }

  void the_probe_builds_with_headers_from_before_linux_5_9() {
    const Sandbox box;
    QFile header("/usr/include/linux/perf_event.h");
    if (!header.open(QIODevice::ReadOnly)) QSKIP("the kernel's headers are not in /usr/include");
    QByteArray text = header.readAll();
    for (const char* name : {"cap_user_time_short", "time_cycles", "time_mask"})
      text.replace(name, QByteArray("no_") + name);
    box.write("linux/perf_event.h", text);
    const QString probe = SOURCE_DIR "/src/probe";
    const Result result = box.run({"g++", "-std=c++17", "-fsyntax-only", "-I.", "-I" + probe + "/include",
                                   probe + "/core/thread_events.cpp"});
    QVERIFY2(result.status == 0, qPrintable(result.err));
  }

  void a_shared_register_gives_an_estimate_and_no_turn_gives_nothing() {
    const cyclescope_count shared = perf::count_between({100, 0, 0}, {150, 400, 100});
    QCOMPARE(shared.value, 200U);
    QCOMPARE(shared.coverage, 0.25);
    QCOMPARE(perf::count_between({100, 400, 100}, {100, 800, 100}).present, 0);
  }
};

QTEST_GUILESS_MAIN(TestRegions)
#include "test_regions.moc"
