// Calls of a process in other PID and mount namespaces get their causes, stacks, waits and holders, with
// today's probe and the first release's.
#include "support/sandbox.hpp"

using namespace cs::test;

#define NEEDS_CONTAINERS(box, rights)                                             \
  if ((box).run({"unshare", "-rpf", "--mount-proc", "true"}, rights).status != 0) \
    QSKIP("this machine refuses user namespaces");                                \
  if ((rights) != Rights::no_perf && !perf_works(rights)) QSKIP("this machine refuses perf events")

class TestContainers : public QObject {
  Q_OBJECT

  static constexpr int calls_in_a_round = 200;

  // The program is the namespace's first process, and its file exists only in the container's own mount.
  static QString contained(const QString& program, const QString& scope, Rights rights) {
    return QString(
               "unshare -rpf --mount-proc sh -c "
               "'mkdir -p in && mount -t tmpfs none in && cp \"$(command -v %1)\" in/%2 && exec in/%2 %2 %3'")
        .arg(program, scope, rights == Rights::no_perf || is_sanitized ? "late" : "");
  }

  static void check_stalls(const Sandbox& box, const QString& scope, Rights rights) {
    QCOMPARE(box.report("scopes").integer(scope, "count"), calls_in_a_round);
    const Rows worst = box.report("worst", {"--name", scope, "--limit", "5"});
    int named = 0;
    for (const QJsonObject& call : worst) {
      QVERIFY2(call["pid"].toInteger() > 1, "it has the container's process id");
      QCOMPARE(call["thread_name"].toString(), scope);
      if (rights != Rights::no_perf)
        QVERIFY2(!call["blocked_ns"].isNull(), qPrintable(call["explanation"].toString()));
      // On a busy machine, some are not looked at in time.
      if (call["holder_stack"].isNull()) continue;
      QVERIFY(call["cause"] != "unknown");
      QCOMPARE(call["wait"].toString(), "mutex");
      QCOMPARE(call["object"].toString(), "g_lock");
      QCOMPARE(call["holder"].toInteger(), call["pid"].toInteger());
      CHECK_CONTAINS(call["stack"].toString(), "contained::take_lock");
      CHECK_CONTAINS(call["holder_stack"].toString(), "contained::hold_lock");
      ++named;
    }
    QVERIFY2(named > 0 || is_sanitized, qPrintable(worst.texts("explanation").join('\n')));
  }

  // Runs a round in each of two containers at once, whose threads have the same ids.
  static void record_twins(const Sandbox& box, const QString& program, Rights rights) {
    const QString script = "(cat first; echo) | " + contained(program, "left", rights) +
                           " & (cat second; echo) | " + contained(program, "right", rights) + "; wait";
    box.run({"mkfifo", "first", "second"}, rights);
    const auto recorder = box.start(Sandbox::record_command({"--", "sh", "-c", script}), rights);
    for (int container = 0; container < 2; ++container) await_line(*recorder, "ready");
    box.run({"sh", "-c", ": >first >second"}, rights);
    QCOMPARE(finish(*recorder).status, 0);
  }

 private Q_SLOTS:
  void a_launched_container_has_causes_stacks_and_holders_data() {
    QTest::addColumn<QString>("program");
    QTest::addColumn<Rights>("rights");
    for (const char* program : {"known_contained", "known_release1_contained"}) {
      QTest::addRow("%s, as we are", program) << program << Rights::ours;
      QTest::addRow("%s, no root", program) << program << Rights::no_root;
      QTest::addRow("%s, perf refused", program) << program << Rights::no_perf;
    }
  }
  void a_launched_container_has_causes_stacks_and_holders() {
    QFETCH(QString, program);
    QFETCH(Rights, rights);
    const Sandbox box;
    NEEDS_CONTAINERS(box, rights);
    box.record({"--", "sh", "-c", "echo | " + contained(program, "only", rights)}, rights);
    check_stalls(box, "only", rights);
  }

  void attaching_from_outside_finds_the_right_one_of_two_containers_data() {
    a_launched_container_has_causes_stacks_and_holders_data();
  }
  void attaching_from_outside_finds_the_right_one_of_two_containers() {
    QFETCH(QString, program);
    QFETCH(Rights, rights);
    const Sandbox box;
    NEEDS_CONTAINERS(box, rights);
    // Root records an ordinary user's containers.
    const Rights owner = rights == Rights::ours ? Rights::no_root : rights;
    NEEDS_CONTAINERS(box, owner);
    const auto other = box.start({"sh", "-c", "exec " + contained(program, "other", rights)}, owner);
    const auto ours = box.start({"sh", "-c", "exec " + contained(program, "ours", rights)}, owner);
    for (QProcess* container : {other.get(), ours.get()}) await_line(*container, "ready");
    const QString pid = box.run({"pgrep", "-P", QString::number(ours->processId())}).out.trimmed();
    const auto recorder = box.start(Sandbox::record_command({"-p", pid}), rights);
    box.await_session();
    for (QProcess* container : {other.get(), ours.get()}) {
      container->write("\n");
      QVERIFY(container->waitForBytesWritten());
    }
    for (QProcess* container : {other.get(), ours.get(), recorder.get()})
      QCOMPARE(finish(*container).status, 0);
    check_stalls(box, "ours", rights);
    QCOMPARE(box.report("worst", {"--name", "ours"}).at(0)["pid"].toInteger(), pid.toLongLong());
    QCOMPARE(box.report("scopes").texts("name"), QStringList{"ours"});
  }

  void two_launched_containers_with_the_same_ids_are_told_apart_data() { add_a_row_for_each_of_the_rights(); }
  void two_launched_containers_with_the_same_ids_are_told_apart() {
    QFETCH(Rights, rights);
    const Sandbox box;
    NEEDS_CONTAINERS(box, rights);
    record_twins(box, "known_contained", rights);
    for (const char* scope : {"left", "right"}) check_stalls(box, scope, rights);
    const QStringList losses = box.report("losses").texts("kind");
    QVERIFY(!losses.contains("twin-threads") && !losses.contains("corrupt-memory"));
  }

  void twins_that_the_first_probe_cannot_tell_apart_are_a_loss() {
    const Sandbox box;
    NEEDS_CONTAINERS(box, Rights::ours);
    record_twins(box, "known_release1_contained", Rights::ours);
    QVERIFY(box.report("losses").integer("twin-threads", "count") > 0);
  }

  void doctor_knows_a_proc_of_another_namespace() {
    const Sandbox box;
    NEEDS_CONTAINERS(box, Rights::ours);
    SKIP_UNDER_SANITIZERS("they need /proc themselves");
    CHECK_CONTAINS(box.run({"unshare", "-rpf", "--mount-proc", "cyclescope", "doctor"}).out,
                   "ok  Containers");
    CHECK_CONTAINS(box.run({"unshare", "-rpf", "cyclescope", "doctor"}).out, "NO  Containers");
  }
};

QTEST_GUILESS_MAIN(TestContainers)
#include "test_containers.moc"
