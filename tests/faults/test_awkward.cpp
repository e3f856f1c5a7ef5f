// Programs that do what a library least expects. Each runs with and without a recorder.
#include "support/sandbox.hpp"

using namespace cs::test;

using Counts = QMap<QString, qint64>;

class TestAwkward : public QObject {
  Q_OBJECT

  static Counts column_of(const Rows& rows, const char* key, const char* column) {
    Counts counts;
    for (const QJsonObject& row : rows) {
      if (row[column].toInteger() != 0 && row[key] != "interrupted")
        counts[row[key].toString()] = row[column].toInteger();
    }
    return counts;
  }

  static Counts losses_of_the_probe(const Sandbox& box) {
    Counts losses = column_of(box.report("losses"), "kind", "count");
    for (const char* kind : {"missed-samples", "kernel-records", "folded-calls", "unsampled-threads"})
      losses.remove(kind);
    if (is_sanitized) losses.remove("broken-stacks");  // LeakSanitizer's thread has no end to its stack.
    return losses;
  }

  static QString text_of(const Counts& counts) {
    QString text;
    QDebug(&text) << counts;
    return text;
  }

 private Q_SLOTS:
  void the_program_is_unharmed_and_every_call_is_counted_data() {
    QTest::addColumn<Counts>("calls");
    QTest::addColumn<Counts>("unfinished");
    QTest::addColumn<QStringList>("possible_losses");
    const auto add = [](const char* arguments, const Counts& calls, qint64 left_open = 0,
                        const QStringList& losses = {}) {
      QTest::newRow(arguments) << calls << (left_open == 0 ? Counts() : Counts{{"left open", left_open}})
                               << losses;
    };
    add("fork-inside 100", {{"around", 1}, {"span", 1}, {"work", 400}});
    add("spawn-and-exec 100", {{"around", 1}, {"work", 400}}, 1);
    add("daemonise 100", {{"work", 300}});
    add("short-threads 3000", {{"work", 3000}});
    add("threads-at-once 500", {{"work", 500}});
    add("threads-at-once 4200", {{"work", 4200}}, 0, {"threads"});
    add("exit-while-threads-run 3", {{"work", 3}}, 3);
    add("destructors 10", {{"work", 35}});
    add("plugins 20", {{"around", 20}, {"plugin", 40}, {"work", 20}});
    add("exceptions 1000", {{"around", 1000}, {"work", 1000}});
    add("long-jumps 1000", {{"around", 1000}, {"work", 1000}}, 1000);
    add("cancellation 10", {{"around", 10}, {"work", 10}});
    // Inside swapcontext, the C library's unwind table is wrong for a few instructions.
    add("fibers 1000", {{"work", 3000}}, 0, {"broken-stacks"});
    add("signals 1000", {{"around", 1000}, {"work", 1000}});
    add("reuse-descriptors 100", {{"around", 3}, {"work", 200}});
    add("confine 100", {{"work", 300}});
    add("refused-calls 100000", {{"work", 200'000}}, 0, {"threads"});
    add("no-system-calls 8000000", {{"work", 8'000'000}});
    add("lock-memory 100", {{"work", 200}});
    add("low-limits 100", {{"around", 2}, {"work", 200}});
  }
  void the_program_is_unharmed_and_every_call_is_counted() {
    QFETCH(Counts, calls);
    QFETCH(Counts, unfinished);
    QFETCH(QStringList, possible_losses);
    const QString arguments = QTest::currentDataTag();
    for (const char* mode : {"threads-at-once 4200", "no-system-calls", "refused-calls", "cancellation"}) {
      if (arguments.startsWith(mode))
        SKIP_UNDER_SANITIZERS("a sanitizer's own runtime does not survive this");
    }
    Sandbox box;
    if (arguments.startsWith("destructors")) box.set_variable("KNOWN_STATICS", "1");
    // The pipe keeps the shell, and so the recording, until the last descendant has gone.
    const QStringList command{"sh", "-c", "(known_awkward " + arguments + "; echo $?) | cat"};
    const Result alone = box.run(command);
    if (alone.out == "77\n") QSKIP("this user may not do that");
    QCOMPARE(alone.out, "0\n");
    QCOMPARE(box.record(QStringList{"--"} + command).out, "0\n");

    const Rows scopes = box.report("scopes");
    QCOMPARE(text_of(column_of(scopes, "name", "count")), text_of(calls));
    QCOMPARE(text_of(column_of(scopes, "name", "unfinished")), text_of(unfinished));
    Counts losses = losses_of_the_probe(box);
    for (const QString& kind : possible_losses) losses.remove(kind);
    QCOMPARE(text_of(losses), text_of({}));
  }

  void scopes_nest_across_copies_of_the_probe() {
    const Sandbox box;
    box.record({"--", "known_awkward", "plugins", "1"});
    QCOMPARE(box.report("calls", {"--name", "work"}).front()["depth"], 3);
  }

  void names_are_kept_apart_up_to_the_limit_and_counted_together_beyond_it() {
    const Sandbox box;
    box.record({"--", "known_awkward", "names", "132000"});
    const Result result = box.run(
        {"sqlite3", Sandbox::session, "SELECT count, count(*), min(name) FROM scope_stats GROUP BY count"});
    QCOMPARE(result.out, "1|131070|1000\n930|1|(too many names)\n");
    QCOMPARE(box.report("losses").integer("names", "count"), 930);
    QCOMPARE(box.report("scopes", {"--name", "100000"}).integer("100000", "count"), 1);
  }

  void calls_beyond_the_deepest_stack_are_counted_as_lost() {
    const Sandbox box;
    box.record({"--", "known_awkward", "recurse", "140000"});
    const Rows scopes = box.report("scopes");
    QCOMPARE(scopes.integer("deep", "count"), 140'000 - 131'072);
    QCOMPARE(box.report("losses").integer("too-deep", "count"), 131'072);
    QCOMPARE(scopes.integer("work", "count"), 1);
  }

  void a_program_with_no_room_for_the_probe_runs_and_is_counted_as_lost() {
    SKIP_UNDER_SANITIZERS("a sanitizer needs terabytes of address space");
    const Sandbox box;
    box.record({"--", "sh", "-c", "ulimit -v 30000; known_awkward work 100"});
    QCOMPARE(text_of(losses_of_the_probe(box)), text_of({{"unmapped-probes", 1}}));
  }

  void low_limits_from_the_start_do_no_harm() {
    const Sandbox box;
    const QStringList command{"sh", "-c", "ulimit -f 0; ulimit -n 8; known_awkward fork-inside 10"};
    QCOMPARE(box.run(command).status, 0);
    box.record(QStringList{"--"} + command);
    QCOMPARE(box.report("scopes").integer("work", "count"), 40);
  }
};

QTEST_GUILESS_MAIN(TestAwkward)
#include "test_awkward.moc"
