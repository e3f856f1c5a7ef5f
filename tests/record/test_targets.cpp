// Attaching, the whole machine, instances, and changing the counters while they are read.
#include "counters/counter_set.hpp"
#include "faults/obedient.hpp"
#include "kernel/proc_file.hpp"
#include "probe/core/arena_file.hpp"
#include "record/recording.hpp"
#include "support/property.hpp"
#include "support/sandbox.hpp"

#include <csignal>

using namespace cs;
using namespace cs::test;

namespace {

QString id_of(const QProcess& process) { return QString::number(process.processId()); }

void step(QProcess& process, const QByteArray& answer) {
  process.write("\n");
  await_line(process, answer);
}

// The recorder's command, which only keeps time, starts once everything is counting. It ends with its input.
std::unique_ptr<QProcess> attach(const Sandbox& box, const QProcess& process, Rights rights) {
  auto recorder = box.start(
      Sandbox::record_command({"-p", id_of(process), "--", "sh", "-c", "echo attached; cat"}), rights);
  await_line(*recorder, "attached");
  return recorder;
}

// A thread's instance is NAME-ID, and the key here is NAME.
QMap<QString, qint64> by_instance(const Sandbox& box, const QString& counter) {
  QMap<QString, qint64> sums;
  for (const QJsonObject& sample : box.report("samples", {"--name", counter}))
    sums[sample["instance"].toString().section('-', 0, 0)] += sample["value"].toInteger();
  return sums;
}

bool samples_come(const Sandbox& box, const QString& counter, qint64 least) {
  return QTest::qWaitFor([&] { return box.report("counters").integer(counter, "samples") >= least; },
                         patience_ms);
}

// What stands in for the counter where perf is refused.
std::unique_ptr<counters::Meter> from_proc(std::string_view name, const kernel::Target& target) {
  const auto all = counters::process_counters();
  return std::find_if(all.begin(), all.end(), [&](const auto& counter) { return counter.name == name; })
      ->open(target)
      .meter;
}

}  // namespace

class TestTargets : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void attaching_spares_the_program_the_faults_of_its_rings() {
    SKIP_UNDER_SANITIZERS("their shadow memory takes page faults of its own");
    if (!cyclescope::layout::reads_map_for_writes || geteuid() != 0)
      QSKIP("it takes x86-64, and the right to trace");
    const Sandbox box;
    const auto program = box.start({"known_obedient"});
    tell(*program, {"work 1"});
    const auto faults = [&] {
      return kernel::stat_field(kernel::read_file("/proc/" + id_of(*program).toStdString() + "/stat"), 10)
          .value();
    };
    const auto recorder = attach(box, *program, Rights::ours);
    const std::uint64_t before = faults();
    tell(*program, {"work 500000"});
    CHECK_BETWEEN(faults() - before, 0, 50);
    QCOMPARE(finish(*recorder).status, 0);
    QCOMPARE(box.report("scopes").integer("work", "count"), 500'000);
    finish(*program);
  }

  void attaching_counts_the_threads_that_exist_and_can_be_repeated_data() {
    add_a_row_for_each_of_the_rights();
  }
  void attaching_counts_the_threads_that_exist_and_can_be_repeated() {
    QFETCH(Rights, rights);
    SKIP_UNDER_TSAN("its shadow memory takes page faults of its own");
    const Sandbox box;
    const auto program = box.start({"known_counted", "workers"}, rights);
    await_line(*program, "idle");
    for (const int rounds : {2, 1}) {
      const auto recorder = attach(box, *program, rights);
      for (int round = 0; round < rounds; ++round) step(*program, "recorded");
      QCOMPARE(finish(*recorder).status, 0);
      step(*program, "idle");

      const Rows scopes = box.report("scopes");
      QCOMPARE(scopes.integer("work", "count"), 3 * rounds);
      CHECK_BETWEEN(scopes.integer("work", "page-faults"), 6000 * rounds, 6000 * rounds + 6);
      const QMap<QString, qint64> faults = by_instance(box, "page-faults");
      for (const int worker : {1, 2, 3})
        QVERIFY(faults[QString("worker%1").arg(worker)] >= 1000 * worker * rounds);
      const Rows counters = box.report("counters", {"-m", "most=max(page-faults)"});
      QCOMPARE(counters.integer("page-faults", "total"), std::accumulate(faults.begin(), faults.end(), 0LL));
      QCOMPARE(counters.integer("page-faults", "instance_max"),
               *std::max_element(faults.begin(), faults.end()));
      QCOMPARE(counters.integer("most", "total"), counters.integer("page-faults", "instance_max"));
      // /proc also counts the pages of its rings that the probe faults in, perhaps from each thread.
      const qint64 rings = counters.named("page-faults")["note"].toString().contains("/proc") ? 3 * 9000 : 0;
      CHECK_BETWEEN(counters.integer("page-faults", "total"), 6000 * rounds, 6000 * rounds + 600 + rings);
    }
    QCOMPARE(finish(*program).status, 0);
  }

  void the_children_of_an_attached_shell_are_recorded_in_full_data() {
    QTest::addColumn<int>("children");
    QTest::addColumn<int>("calls");
    QTest::addColumn<Rights>("rights");
    QTest::addColumn<Rights>("recorders_rights");
    QTest::newRow("five of 0.3 s") << 5 << 300 << Rights::no_root << Rights::no_root;
    QTest::newRow("sixty of 20 ms") << 60 << 20 << Rights::no_perf << Rights::no_perf;
    QTest::newRow("another user's, of 2 ms") << 30 << 2 << Rights::no_root << Rights::ours;
  }
  void the_children_of_an_attached_shell_are_recorded_in_full() {
    QFETCH(int, children);
    QFETCH(int, calls);
    QFETCH(Rights, rights);
    QFETCH(Rights, recorders_rights);
    const Sandbox box;
    const QString script =
        "echo ready; read go; for i in $(seq %1); do known_scopes paced %2; done; echo done; cat";
    const auto shell = box.start({"sh", "-c", script.arg(children).arg(calls)}, rights);
    await_line(*shell, "ready");
    const auto limits = [&] { return kernel::read_file("/proc/" + id_of(*shell).toStdString() + "/limits"); };
    const std::string before = limits();
    const auto recorder = attach(box, *shell, recorders_rights);
    step(*shell, "done");
    QCOMPARE(finish(*recorder).status, 0);
    QCOMPARE(limits(), before);
    finish(*shell);
    QCOMPARE(box.report("scopes").integer("paced", "count"), children * calls);
    for (const char* kind : {"probes", "late-probes"})
      QCOMPARE(box.report("losses").integer(kind, "count"), -1);
  }

  void an_attached_programs_children_join_it_and_a_killed_recorder_misleads_none() {
    const Sandbox box;
    const auto program = box.start({"known_obedient"});
    tell(*program, {"work 1"});
    const auto killed = attach(box, *program, Rights::ours);
    killed->kill();
    finish(*killed);
    tell(*program, {"spawn 7"});
    QFile::remove(box.file(Sandbox::session));
    const auto recorder = attach(box, *program, Rights::ours);
    tell(*program, {"spawn 100", "work 1"});
    QCOMPARE(finish(*recorder).status, 0);
    finish(*program);
    QCOMPARE(box.report("scopes").integer("work", "count"), 101);
  }

  void a_child_that_cannot_find_the_recorder_is_recorded_late_and_counted() {
    const Sandbox box;
    // With its limit set anew, it does not inherit the signpost.
    const auto shell =
        box.start({"bash", "-c", "echo ready; read go; (ulimit -Sx hard; known_obedient); true"});
    await_line(*shell, "ready");
    const auto recorder = attach(box, *shell, Rights::ours);
    shell->write("\n");
    QTRY_COMPARE_WITH_TIMEOUT(box.report("losses").integer("late-probes", "count"), 1, patience_ms);
    tell(*shell, {"work 100"});
    QCOMPARE(finish(*recorder).status, 0);
    finish(*shell);
    QCOMPARE(box.report("scopes").integer("work", "count"), 100);
    QCOMPARE(box.report("losses").integer("late-probes", "count"), 1);
  }

  void a_second_recorder_is_refused_and_the_programs_exit_ends_the_first() {
    const Sandbox box;
    const auto program = box.start({"known_counted", "workers"});
    await_line(*program, "idle");
    const auto recorder = attach(box, *program, Rights::ours);
    const Result refused =
        box.run({"cyclescope", "record", "-o", "second.cyclescope", "-p", id_of(*program)});
    QCOMPARE(refused.status, 125);
    CHECK_CONTAINS(refused.err, "already");
    QVERIFY(!QFile::exists(box.file("second.cyclescope")));
    step(*program, "recorded");
    QCOMPARE(finish(*program).status, 0);
    QVERIFY(recorder->waitForFinished(patience_ms));
    QCOMPARE(recorder->exitCode(), 0);
    QCOMPARE(box.report("scopes").integer("work", "count"), 3);
  }

  void what_cannot_be_attached_to_is_named() {
    const Sandbox box;
    const auto program = box.start({"known_counted", "workers"});
    await_line(*program, "idle");
    const auto refusal = [&](const QString& id, Rights rights) {
      return box.run(Sandbox::record_command({"-d", "1", "-p", id}), rights).err;
    };
    QStringList threads =
        QDir("/proc/" + id_of(*program) + "/task").entryList(QDir::Dirs | QDir::NoDotAndDotDot);
    threads.removeOne(id_of(*program));
    CHECK_CONTAINS(refusal(threads.front(), Rights::ours), "is a thread");
    CHECK_CONTAINS(refusal("99999999", Rights::ours), "there is no process");
    if (geteuid() == 0) CHECK_CONTAINS(refusal(id_of(*program), Rights::no_root), "another user");
    finish(*program);
  }

  void a_low_descriptor_limit_is_raised_or_else_named() {
    SKIP_UNDER_SANITIZERS("UBSan needs descriptors of its own to check a virtual call");
    if (!perf_works(Rights::ours)) QSKIP("this machine refuses perf events");
    const Sandbox box;
    const auto program = box.start({"known_counted", "workers"});
    await_line(*program, "idle");
    QStringList events;
    for (int i = 0; i < 30; ++i) events.append(QString("software/config=2,name=e%1/u").arg(i));
    const auto record_with = [&](const QString& limit) {
      return box.run(QStringList{"sh", "-c", "ulimit " + limit + " 100; exec \"$@\"", "sh"} +
                     Sandbox::record_command({"-e", events.join(','), "-d", "0.1", "-p", id_of(*program)}));
    };
    QCOMPARE(record_with("-Sn").status, 0);
    QCOMPARE(box.report("counters").named("e29")["status"], "ok");
    const Result tight = record_with("-n");
    QVERIFY2(tight.status == 0, qPrintable(tight.err));
    QCOMPARE(box.report("counters").named("e0")["status"], "ok");
    CHECK_CONTAINS(box.report("counters").named("e29")["status"].toString(), "ulimit -n");
    finish(*program);
  }

  void short_lived_threads_count_toward_the_total_data() { add_a_row_for_each_of_the_rights(); }
  void short_lived_threads_count_toward_the_total() {
    QFETCH(Rights, rights);
    SKIP_UNDER_SANITIZERS("they take page faults of their own for each thread");
    const Sandbox box;
    box.record({"-I", "5", "--", "known_counted", "short-threads", "0"}, rights);
    const qint64 at_start = box.report("counters").integer("page-faults", "total");
    box.record({"-I", "5", "--", "known_counted", "short-threads", "500"}, rights);
    const QMap<QString, qint64> faults = by_instance(box, "page-faults");
    CHECK_BETWEEN(std::accumulate(faults.begin(), faults.end(), -at_start), 49'900, 50'600);
  }

  void the_whole_machine_is_recorded_by_cpu_data() { add_a_row_for_each_of_the_rights(); }
  void the_whole_machine_is_recorded_by_cpu() {
    QFETCH(Rights, rights);
    const Sandbox box;
    box.record({"-a", "-m", "first=machine-cpu[0]", "--", "known_counted", "scopes", "50"}, rights);
    const Rows counters = box.report("counters");
    QVERIFY(counters.integer("page-faults", "total") >= 50'000);
    QVERIFY(counters.integer("machine-cpu", "total") > 0);
    QCOMPARE(counters.integer("machine-cpu", "instances"), sysconf(_SC_NPROCESSORS_ONLN));
    QCOMPARE(counters.integer("first", "total"), by_instance(box, "machine-cpu")["CPU0"]);
    if (!counters.named("page-faults")["note"].toString().contains("/proc"))
      QCOMPARE(counters.integer("page-faults", "instances"), sysconf(_SC_NPROCESSORS_ONLN));
    QVERIFY(box.report("scopes").isEmpty());
  }

  void a_child_that_nobody_waits_for_leaves_one_gap_and_no_false_zeros_data() {
    QTest::addColumn<bool>("waits");
    QTest::newRow("waited for") << true;
    QTest::newRow("not waited for") << false;
  }
  void a_child_that_nobody_waits_for_leaves_one_gap_and_no_false_zeros() {
    QFETCH(bool, waits);
    SKIP_UNDER_TSAN("its shadow memory takes page faults of its own");
    const Sandbox box;
    const auto program = box.start({"known_counted", "with-child", waits ? "1" : "0"});
    await_line(*program, "ready");
    kernel::Target target(kernel::TargetKind::running, static_cast<pid_t>(program->processId()));
    const auto faults = from_proc("page-faults", target);
    const auto cpu = from_proc("task-clock", target);
    // -1 if it is missing.
    const auto after = [&](const char* answer) {
      step(*program, answer);
      target.refresh();
      return std::pair(faults->read(target).whole.value.value_or(-1),
                       cpu->read(target).whole.value.value_or(-1));
    };
    const auto [faults_of_child, cpu_of_child] = after("child worked");
    CHECK_BETWEEN(faults_of_child, 5000, 5600);
    QVERIFY(cpu_of_child >= 77e6);
    const auto [faults_at_end, cpu_at_end] = after("child gone");
    CHECK_BETWEEN(faults_at_end, waits ? 0 : -1, waits ? 300 : -1);
    CHECK_BETWEEN(cpu_at_end, waits ? 1 : -1, waits ? 50e6 : -1);
    const auto [faults_of_parent, cpu_of_parent] = after("parent worked");
    CHECK_BETWEEN(faults_of_parent, 500, 600);
    QVERIFY(cpu_of_parent > 0);
    finish(*program);
  }

  void a_thread_that_is_found_late_is_counted_once() {
    SKIP_UNDER_SANITIZERS("they take page faults of their own for each thread");
    const Sandbox box;
    const auto program = box.start({"known_counted", "newcomers"});
    await_line(*program, "ready");
    kernel::Target target(kernel::TargetKind::running, static_cast<pid_t>(program->processId()));
    const auto faults = from_proc("page-faults", target);

    step(*program, "worked");
    CHECK_BETWEEN(faults->read(target).whole.value.value_or(-1), 5000, 5100);
    target.refresh();
    CHECK_BETWEEN(faults->read(target).whole.value.value_or(-1), 0, 100);

    // One that is found before a reading has its count under its own name.
    step(*program, "worked");
    target.refresh();
    const counters::Reading reading = faults->read(target);
    CHECK_BETWEEN(reading.whole.value.value_or(-1), 5000, 5100);
    QVERIFY(std::any_of(reading.parts.begin(), reading.parts.end(), [](const auto& part) {
      return part.first.kind == counters::Instance::Kind::thread && part.second.value >= 5000;
    }));
    finish(*program);
  }

  void new_processes_are_found_between_samples() {
    const Sandbox box;
    // Only a child that the recorder knows of is ended with the command.
    const auto recorder =
        box.start(Sandbox::record_command({"-I", "600000", "-d", "1.5", "--", "sh", "-c",
                                           "sleep 0.2; sleep 60 >/dev/null 2>&1 & echo $!; wait"}));
    const Result result = finish(*recorder);
    QCOMPARE(result.status, 0);
    const pid_t child = result.out.toInt();
    QVERIFY(child > 0);
    const std::string stat = kernel::read_file(fmt::format("/proc/{}/stat", child));
    QVERIFY2(stat.empty() || kernel::is_zombie(stat), stat.c_str());
  }

  void counters_are_added_and_removed_during_a_recording() {
    const Sandbox box;
    const auto program = box.start({"known_counted", "workers"});
    await_line(*program, "idle");
    {
      record::LocalRecording recording({.output = box.path(),
                                        .pid = static_cast<pid_t>(program->processId()),
                                        .counters = {"task-clock"},
                                        .interval_ns = 10 * millisecond});
      const auto let_time_pass = [&] {
        return samples_come(box, "task-clock", box.report("counters").integer("task-clock", "samples") + 30);
      };
      CHECK_CONTAINS(error_of([&] { recording.add_counters("page-fault"); }), "Did you mean");
      step(*program, "recorded");
      recording.add_counters("page-faults,threads");
      QVERIFY(samples_come(box, "threads", 1) && let_time_pass());
      step(*program, "recorded");
      QVERIFY(let_time_pass());
      recording.remove_counter("page-faults");
      QVERIFY(let_time_pass());
      step(*program, "recorded");
      const qint64 samples = box.report("counters").integer("page-faults", "samples");
      recording.add_counters("page-faults");
      QVERIFY(samples_come(box, "page-faults", samples + 30));
      step(*program, "recorded");
    }
    finish(*program);
    const Rows counters = box.report("counters");
    QCOMPARE(counters.texts("name"), (QStringList{"task-clock", "page-faults", "threads"}));
    QCOMPARE(box.report("scopes").integer("work", "count"), 12);
    SKIP_UNDER_TSAN("its shadow memory takes page faults of its own");
    QCOMPARE(counters.integer("threads", "max"), 4);
    CHECK_BETWEEN(counters.integer("page-faults", "total"), 12'000, 12'600);
    CHECK_BETWEEN(box.report("scopes").integer("work", "page-faults"), 12'000, 12'006);
  }
};

QTEST_GUILESS_MAIN(TestTargets)
#include "test_targets.moc"
