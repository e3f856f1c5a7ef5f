// Real programs, recorded without root: the function, the line, the wait and the holder of their stalls.
#include "support/planted.hpp"

#include <QStandardPaths>

#include <csignal>

using namespace cs::test;

#define NEEDS_PERF(rights)                                \
  if ((rights) != Rights::no_perf && !perf_works(rights)) \
  QSKIP("this machine refuses perf events without root")

class TestStacks : public QObject {
  Q_OBJECT

  static bool is_crowded(const QStringList& explanations, qsizetype calls) {
    return 2 * explanations.filter("preempted").size() >= calls;
  }

  // How many are named depends on how busy the machine is, so the benchmark 'stalls' counts that.
  static void check_planted(bool has_scopes, Rights rights, const QStringList& options = {}) {
    SKIP_UNDER_SANITIZERS("their interceptors stand between the program and the C library");
    NEEDS_PERF(rights);
    QFETCH(QString, wait);
    QFETCH(QString, object);
    QFETCH(QString, holder_words);
    const QString kind = QTest::currentDataTag();
    const bool needs_samples = kind == "compute" || kind == "busy-holder";
    if (rights == Rights::no_perf && needs_samples) QSKIP("running threads cannot be sampled without perf");

    const Sandbox box;
    const Verdicts verdicts = record_planted(box, kind, 12, has_scopes, rights, options);
    if (kind == "fsync" && verdicts.planted < 6) QSKIP("fsync takes under 5 ms in this temporary folder");
    QVERIFY2(verdicts.wrong.empty(), qPrintable(verdicts.wrong.join('\n')));
    if (needs_samples && is_crowded(verdicts.unnamed + verdicts.right.texts("explanation"), verdicts.planted))
      QSKIP("other processes took the CPU for most of the planted work");
    QVERIFY2(!verdicts.right.empty(), qPrintable(verdicts.unnamed.join('\n')));
    for (const QJsonObject& call : verdicts.right) {
      QCOMPARE(call["wait"].toString(), wait);
      CHECK_CONTAINS(call["object"].toString(), object);
      CHECK_CONTAINS(call["stack"].toString(), "planted::serve;planted::handle;planted::");
    }
    const QString explanations = verdicts.right.texts("explanation").join('\n');
    QVERIFY2(explanations.contains(QRegularExpression(holder_words)), qPrintable(explanations));
    QCOMPARE(verdicts.holders > 0, !holder_words.isEmpty());
  }

  static void add_kinds() {
    QTest::addColumn<QString>("wait");
    QTest::addColumn<QString>("object");
    QTest::addColumn<QString>("holder_words");
    const auto add = [](const char* kind, const QString& wait, const QString& object,
                        const QString& words = {}) { QTest::newRow(kind) << wait << object << words; };
    const QString asleep = R"( \(\d+\), which slept in planted::hold_asleep \(planted.cpp:\d+\))";
    add("compute", "", "");
    add("sleep", "sleep", "");
    add("busy-holder", "mutex", "g_outer", "which was on a CPU in planted::hold_busily");
    add("sleeping-holder", "mutex", "g_outer", "for the mutex g_outer, held by known_planted" + asleep);
    add("chain", "mutex", "g_outer",
        "which waited in planted::lock_both .* the mutex g_inner, held by \\S+" + asleep);
    add("rwlock", "rwlock", "g_table", "for the rwlock g_table, held by known_planted" + asleep);
    add("join", "join", "", "to join \\S+" + asleep);
    add("fsync", "file-sync", "/planted.log");
    add("pipe", "pipe", "pipe:[");
    add("socket", "socket", "127.0.0.1:");
  }

  static QStringList functions_of_worst(const Sandbox& box, const QString& turns) {
    return box.report("worst", {"--name", turns, "--limit", "4"}).texts("function");
  }

 private Q_SLOTS:
  void a_late_call_is_named_data() { add_kinds(); }
  void a_late_call_is_named() { check_planted(true, Rights::no_root); }
  void a_late_turn_is_named_data() { add_kinds(); }
  void a_late_turn_is_named() { check_planted(false, Rights::no_root); }
  void waits_are_named_with_perf_refused_data() { add_kinds(); }
  void waits_are_named_with_perf_refused() { check_planted(true, Rights::no_perf); }

  void what_is_missing_with_perf_refused_says_why() {
    const Sandbox box;
    box.record({"--", "known_planted", "compute", "3", "scopes"}, Rights::no_perf);
    const QJsonObject worst = box.report("worst", {"--name", "request"}).at(0);
    QVERIFY(worst["function"].isNull());
    CHECK_CONTAINS(worst["why_no_function"].toString(), "perf events");
    CHECK_CONTAINS(box.info("no_stack_samples").toString(), "cyclescope doctor");
    CHECK_CONTAINS(box.run({"cyclescope", "report", Sandbox::session, "--table", "turns"}).err,
                   "there are no turns");
    CHECK_CONTAINS(box.record({"-F", "99", "--", "true"}, Rights::no_perf).err,
                   "running threads were not sampled");
  }

  void the_function_with_the_excess_is_named_and_not_the_busiest() {
    NEEDS_PERF(Rights::no_root);
    const Sandbox box;
    box.record({"-F", "997", "--", "known_watched", "mixed"}, Rights::no_root);
    const Rows functions = box.report("functions");
    QCOMPARE(functions.at(0)["function"], "watched::always_busy");
    const Rows worst = box.report("worst", {"--limit", "4"});
    if (is_crowded(worst.texts("explanation").first(4), 4)) QSKIP("other processes made the worst turns");
    QVERIFY2(worst.texts("function").contains("watched::seldom_busy"),
             qPrintable(worst.texts("explanation").join('\n')));

    box.run({"cyclescope", "export", Sandbox::session, "-o", "out.folded"});
    CHECK_CONTAINS(box.read("out.folded"), "watched::serve;");
    CHECK_CONTAINS(
        box.report("stacks", {"--name", "turn: known_watched (*)", "--tail"}).texts("stack").join('\n'),
        "watched::seldom_busy");
  }

  void a_child_that_execs_and_loads_a_library_has_its_names() {
    NEEDS_PERF(Rights::no_root);
    const Sandbox box;
    box.record({"--", "sh", "-c", "env known_watched dlopen; true"}, Rights::no_root);
    const Rows functions = box.report("functions");
    const qsizetype place = functions.texts("function").indexOf("adler32_z");
    QVERIFY2(place >= 0, qPrintable(functions.texts("function").join('\n')));
    CHECK_CONTAINS(functions[place]["module"].toString(), "libz.so");
    CHECK_CONTAINS(box.report("stacks").texts("stack").filter("adler32_z").join('\n'), "watched::serve;");
  }

  void an_attached_programs_new_threads_are_followed_data() { add_a_row_for_each_of_the_rights(); }
  void an_attached_programs_new_threads_are_followed() {
    QFETCH(Rights, rights);
    SKIP_UNDER_SANITIZERS("their interceptors stand between the program and the C library");
    NEEDS_PERF(rights);
    const Sandbox box;
    const auto program = box.start({"known_watched", "told"}, rights);
    await_line(*program, "ready");
    const auto recorder = box.start(Sandbox::record_command({"-p", QString::number(program->processId()),
                                                             "--", "sh", "-c", "echo attached; cat"}),
                                    rights);
    await_line(*recorder, "attached");
    program->write("\n");
    await_line(*program, "served");
    QCOMPARE(finish(*recorder).status, 0);
    QCOMPARE(finish(*program).status, 0);
    if (box.info("no_waits").toString().contains("Yama"))
      QSKIP("Yama forbids looking into an attached program");

    const Rows waits = box.report("waits");
    const qsizetype nap = waits.texts("function").indexOf("watched::nap");
    QVERIFY2(nap >= 0, qPrintable(waits.texts("function").join('\n')));
    QCOMPARE(waits[nap]["wait"], "sleep");
    QCOMPARE(waits[nap]["idle"].toVariant().toBool(), false);
    CHECK_BETWEEN(waits[nap]["count"].toInteger(), 1, 4);
    if (rights != Rights::no_perf)
      QVERIFY(functions_of_worst(box, "turn: newcomer (*)").contains("watched::nap"));
  }

  void a_deadlock_is_told_while_it_lasts_data() { add_a_row_for_each_of_the_rights(); }
  void a_deadlock_is_told_while_it_lasts() {
    QFETCH(Rights, rights);
    SKIP_UNDER_SANITIZERS("their interceptors stand between the program and the C library");
    NEEDS_PERF(rights);
    const Sandbox box;
    const auto recorder = box.start(Sandbox::record_command({"--", "known_watched", "deadlock"}), rights);
    QString told;
    QVERIFY(QTest::qWaitFor([&] { return (told += recorder->readAllStandardError()).endsWith('\n'); },
                            patience_ms));
    CHECK_CONTAINS(told, "deadlock since");
    for (const char* part : {"for the mutex g_right, held by righty (",
                             "for the mutex g_left, held by lefty (", "in watched::take_both (watched.cpp:"})
      CHECK_CONTAINS(told, part);
    CHECK_CONTAINS(box.run({"cyclescope", "report", Sandbox::session}).err, "deadlock since");
    QCOMPARE(finish(*recorder).status, 0);
    CHECK_CONTAINS(box.run({"cyclescope", "report", Sandbox::session}).err, "deadlock since");
    QCOMPARE(box.run({"cyclescope", "check", Sandbox::session, "--budget", "turn: lefty.max<50ms"}).status,
             1);
  }

  void the_last_turn_does_not_wait_for_another() {
    SKIP_UNDER_SANITIZERS("their interceptors stand between the program and the C library");
    NEEDS_PERF(Rights::no_root);
    const Sandbox box;
    const auto recorder =
        box.start(Sandbox::record_command({"--", "known_watched", "silent"}), Rights::no_root);
    await_line(*recorder, "silent");
    QVERIFY(QTest::qWaitFor(
        [&] {
          return std::filesystem::exists(box.path()) &&
                 box.report("worst").texts("function").contains("watched::nap");
        },
        20'000));
    QCOMPARE(finish(*recorder).status, 0);
    QCOMPARE(box.report("worst").texts("function").count("watched::nap"), 1);
  }

  void a_turn_that_hangs_until_the_program_is_stopped_is_unfinished() {
    SKIP_UNDER_SANITIZERS("they object to a mutex that is locked twice");
    NEEDS_PERF(Rights::no_root);
    const Sandbox box;
    const auto recorder =
        box.start(Sandbox::record_command({"--", "known_watched", "hang"}), Rights::no_root);
    await_line(*recorder, "hanging");
    QVERIFY(QTest::qWaitFor([&] { return box.report("waits").texts("object").contains("g_left"); }, 20'000));
    send_signal(*recorder, SIGTERM);
    finish(*recorder);
    QCOMPARE(box.report("turns").at(0)["unfinished"], 1);
  }

  void a_poll_for_an_answer_belongs_to_the_turn() {
    NEEDS_PERF(Rights::no_root);
    const Sandbox box;
    box.record({"--", "known_watched", "backend"}, Rights::no_root);
    const Rows worst = box.report("worst", {"--name", "turn: known_w*", "--limit", "4"});
    QVERIFY2(worst.texts("wait").contains("poll"), qPrintable(worst.texts("explanation").join('\n')));
    CHECK_BETWEEN(worst.at(0)["duration_ns"].toInteger(), 80e6, 60e9);
  }

  void a_mutex_that_is_taken_again_after_a_condition_has_its_holder() {
    NEEDS_PERF(Rights::no_root);
    const Sandbox box;
    box.record({"--", "known_watched", "notify"}, Rights::no_root);
    const Rows waits = box.report("waits");
    const qsizetype place = waits.texts("object").indexOf("g_left");
    QVERIFY(place >= 0);
    QCOMPARE(waits[place]["wait"], "mutex");
    QCOMPARE(waits[place]["holder_name"], "notifier");
  }

  void no_system_call_is_interrupted() {
    NEEDS_PERF(Rights::no_root);
    const Sandbox box;
    for (const QStringList& options : {QStringList(), QStringList{"-F", "4000"}}) {
      QCOMPARE(
          box.record(options + QStringList{"--", "known_watched", "interruptions", "100"}, Rights::no_root)
              .out,
          "0\n");
      const QStringList states = box.report("stacks").texts("state");
      QVERIFY(states.contains("on-cpu") && states.contains("blocked"));
    }
  }

  void no_stacks_looks_at_nothing() {
    NEEDS_PERF(Rights::no_root);
    const Sandbox box;
    box.record({"--no-stacks", "--", "known_planted", "sleeping-holder", "3", "scopes"}, Rights::no_root);
    QVERIFY(box.report("stacks").empty() && box.report("waits").empty());
    CHECK_CONTAINS(box.report("worst", {"--name", "request"}).at(0)["why_no_function"].toString(),
                   "--no-stacks");
  }

  void redis_has_its_spikes_and_none_of_its_idle_waits_among_its_worst_turns() {
    NEEDS_PERF(Rights::no_root);
    // One file holds all of Debian's redis programs, and the name that it is run by chooses one.
    const QString binary = QStandardPaths::findExecutable("redis-check-rdb");
    if (binary.isEmpty()) QSKIP("redis-tools is not installed");
    const Sandbox box;
    QFile::link(binary, box.file("redis-server"));
    const auto server = box.start({box.file("redis-server"), "--port", "0", "--unixsocket", "socket",
                                   "--save", "", "--enable-debug-command", "yes"},
                                  Rights::no_root);
    const auto ask = [&](const QString& words) {
      return box.run(QStringList{"redis-cli", "-s", "socket"} + words.split(' ')).out;
    };
    QVERIFY(QTest::qWaitFor([&] { return ask("ping") == "PONG\n"; }, patience_ms));
    ask("debug populate 1000000");
    // Its table grows in steps of a millisecond for a while, which are turns too.
    QVERIFY(
        QTest::qWaitFor([&] { return !ask("debug htstats 0").contains("rehashing target"); }, patience_ms));
    const auto recorder = box.start(Sandbox::record_command({"-p", QString::number(server->processId()), "--",
                                                             "sh", "-c", "echo attached; cat"}),
                                    Rights::no_root);
    await_line(*recorder, "attached");
    for (const char* words :
         {"-r 300 -i 0.001 get key:1", "keys *x", "-r 100 get key:2", "debug sleep 0.2", "ping"})
      ask(words);
    QCOMPARE(finish(*recorder).status, 0);
    ask("shutdown nosave");
    finish(*server);
    if (box.info("no_waits").toString().contains("Yama"))
      QSKIP("Yama forbids looking into an attached program");

    const Rows worst = box.report("worst", {"--limit", "100"});
    const QString all = worst.texts("explanation").join('\n');
    CHECK_CONTAINS(all, " ms in debugCommand");
    QVERIFY2(box.report("stacks").texts("stack").join('\n').contains(";keysCommand"), qPrintable(all));
    QCOMPARE(worst.texts("wait").filter("poll"), QStringList());
    QCOMPARE(worst.texts("thread_name").filter("bio_"), QStringList());
  }
};

QTEST_GUILESS_MAIN(TestStacks)
#include "test_stacks.moc"
