// Counters on machines that we do not have. stand_in.cpp says how this one is made to look like them.
#include "probe/core/perf_event.hpp"
#include "support/sandbox.hpp"

#include <sched.h>

#include <QRegularExpression>

using namespace cs::test;

#define NEEDS_CPUS_0_AND_1()                                \
  if (!keep_to_cpus_0_and_1() || !perf_works(Rights::ours)) \
  QSKIP("the stand-in needs perf events, and CPUs 0 and 1")

namespace {

bool keep_to_cpus_0_and_1() {
  cpu_set_t cpus{};
  CPU_SET(0, &cpus);
  CPU_SET(1, &cpus);
  return sched_setaffinity(0, sizeof cpus, &cpus) == 0 && sched_getaffinity(0, sizeof cpus, &cpus) == 0 &&
         CPU_COUNT(&cpus) == 2;
}

class Machine : public Sandbox {
 public:
  explicit Machine(const QString& kernel = "") {
    set_variable("LD_PRELOAD", "known_stand_in.so");
    set_variable("LD_LIBRARY_PATH", BUILD_DIR "/bin");
    set_variable("STAND_IN_ROOT", file("root"));
    set_variable("STAND_IN_KERNEL", kernel);
    set("/proc/sys/kernel/nmi_watchdog", "0");
    if (kernel == "intel" || kernel == "starved") {
      add_pmu("cpu_core", {{"type", "4"}, {"cpus", "0"}, {"format/event", "config:0-7"}});
      add_pmu("cpu_atom", {{"type", "10"}, {"cpus", "1"}});
    }
    for (int cpu = 0; cpu < 2 && kernel == "arm"; ++cpu) {
      add_pmu(QString("armv8_%1").arg(cpu), {{"type", QByteArray::number(8 + cpu)},
                                             {"cpus", QByteArray::number(cpu)},
                                             {"format/event", "config:0-15"},
                                             {"events/cpu_cycles", "event=0x11"},
                                             {"events/inst_retired", "event=0x08"}});
    }
  }

  void set(const QString& path, const QByteArray& text) const { write("root" + path, text); }

  void add_pmu(const QString& name, const std::map<QString, QByteArray>& files) const {
    for (const auto& [path, text] : files) set("/sys/bus/event_source/devices/" + name + "/" + path, text);
  }

  [[nodiscard]] QString count(const QStringList& events) const {
    return run(QStringList{"known_two_cpus"} + events).out;
  }

  // The values of a counter's samples so far, with "-" for a missing one.
  [[nodiscard]] QStringList values(const QString& counter, const QString& instance) const {
    QStringList all;
    if (!std::filesystem::exists(path())) return all;
    for (const QJsonObject& sample : report("samples", {"--name", counter})) {
      if (sample["instance"].toString() == instance)
        all.append(sample["value"].isNull() ? "-" : QString::number(sample["value"].toInteger()));
    }
    return all;
  }
};

}  // namespace

class TestMachines : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void init() { SKIP_UNDER_SANITIZERS("their run time has to be loaded before the stand-in"); }

  void a_region_on_a_hybrid_cpu_is_exact_and_has_the_types_of_core_that_count_it() {
    NEEDS_CPUS_0_AND_1();
    QCOMPARE(Machine("intel").count({"instructions", "cpu_core/cycles/", "cpu_atom/cycles/u", "LLC-loads"}),
             QString("1000@1 300@1 700@1 300@1 ").repeated(3));
    QCOMPARE(Machine("intel").count({"cpu_atom/cycles/"}), QString("700@1 ").repeated(3));
  }

  void a_recording_on_a_hybrid_cpu_is_exact_and_says_where_an_event_counts() {
    NEEDS_CPUS_0_AND_1();
    const Machine box("intel");
    box.record({"-I", "1", "-e", "{instructions,LLC-loads},cpu_core/cycles/,cpu_atom/cycles/", "--",
                "known_two_cpus"});
    const Rows counters = box.report("counters");
    QCOMPARE(counters.texts("status"), QStringList(4, "ok"));
    const auto total = [&](const char* name) { return counters.integer(name, "total"); };
    QVERIFY(total("cpu_core/cycles/") >= 900 && total("cpu_atom/cycles/") >= 2100);
    QCOMPARE(total("instructions"), total("cpu_core/cycles/") + total("cpu_atom/cycles/"));
    QCOMPARE(total("LLC-loads"), total("cpu_core/cycles/"));
    CHECK_CONTAINS(counters.named("LLC-loads")["note"].toString(), "only on the cores of cpu_core");
    const Rows scopes = box.report("scopes");
    QCOMPARE(scopes.integer("work", "instructions"), 3000);
    QCOMPARE(scopes.integer("work", "LLC-loads"), 900);
    QCOMPARE(scopes.integer("work", "cpu_atom/cycles/"), 2100);
    QCOMPARE(scopes.named("work")["coverage"].toDouble(), 1.0);
  }

  void time_without_a_register_on_one_type_of_core_makes_an_estimate() {
    NEEDS_CPUS_0_AND_1();
    const Machine box("starved");
    CHECK_CONTAINS(box.count({"instructions"}), QRegularExpression("^(\\d+@0\\.\\d+ ){3}$"));
    box.record({"-e", "instructions", "--", "known_two_cpus"});
    QCOMPARE(box.report("counters").named("instructions")["status"], "estimated");
    QVERIFY(box.report("scopes").named("work")["coverage"].toDouble(1) < 1);
  }

  void an_arm_kernel_with_no_extended_type_counts_by_each_pmus_own_names() {
    NEEDS_CPUS_0_AND_1();
    QCOMPARE(Machine("arm").count({"instructions", "armv8_1/cycles/"}), QString("1000@1 700@1 ").repeated(3));
    const Machine box("arm");
    box.record({"-e", "instructions", "--", "known_two_cpus"});
    QVERIFY(box.report("counters").integer("instructions", "total") >= 3000);
    QCOMPARE(box.report("scopes").integer("work", "instructions"), 3000);
  }

  void no_group_needs_the_watchdogs_register() {
    NEEDS_CPUS_0_AND_1();
    const Machine box("intel");
    const QString group = "{cycles,instructions,branches,branch-misses}";
    box.record({"-e", group, "--", "known_two_cpus"});
    QVERIFY(box.report("counters").integer("branch-misses", "total") >= 3000);
    CHECK_CONTAINS(box.run({"cyclescope", "doctor"}).out, "ok  The PMU's registers");

    box.set("/proc/sys/kernel/nmi_watchdog", "1");
    QCOMPARE(box.count(QStringList(4, "cycles")), QString("1000@1 ").repeated(12));
    box.record({"-e", group, "--", "true"});
    CHECK_CONTAINS(box.report("counters").named("branch-misses")["status"].toString(), "NMI watchdog");
    CHECK_CONTAINS(
        box.run({"cyclescope", "doctor"}).out,
        QRegularExpression("NO  The PMU's registers .*\n +fix: sudo sysctl kernel.nmi_watchdog=0"));
  }

  void an_offline_cpu_has_no_samples_and_counts_again_when_it_returns() {
    NEEDS_CPUS_0_AND_1();
    if (geteuid() != 0) QSKIP("counting a whole CPU needs root");
    const Machine box;
    box.set("/sys/devices/system/cpu/online", "0-1");
    const auto recorder =
        box.start(Sandbox::record_command({"-a", "-I", "20", "-e", "cpu-clock", "--", "cat"}));
    const auto samples = [&](const char* cpu) { return box.values("cpu-clock", cpu).size(); };
    QTRY_VERIFY_WITH_TIMEOUT(samples("CPU1") > 0, patience_ms);
    box.set("/sys/devices/system/cpu/online", "0");
    QTRY_VERIFY_WITH_TIMEOUT(samples("CPU0") > samples("CPU1") + 3, patience_ms);
    const qsizetype before = samples("CPU1");
    box.set("/sys/devices/system/cpu/online", "0-1");
    QTRY_VERIFY_WITH_TIMEOUT(samples("CPU1") > before + 3, patience_ms);
    QCOMPARE(finish(*recorder).status, 0);
    QVERIFY(!box.values("cpu-clock", "CPU1").contains("0"));
    const QJsonObject counter = box.report("counters").named("cpu-clock");
    QCOMPARE(counter["status"], "estimated");
    CHECK_CONTAINS(counter["note"].toString(), "offline");
  }

  void steal_and_the_load_of_other_processes_are_in_the_session() {
    const Machine box;
    box.set("/proc/stat", "cpu  100 0 0 900 0 0 0 50\ncpu0 50 0 0 450 0 0 0 25\ncpu1 50 0 0 450 0 0 0 25\n");
    box.write("later", "cpu  400 0 0 999 0 0 0 71\ncpu0 90 0 0 500 0 0 0 26\ncpu1 99 0 0 499 0 0 0 45\n");
    box.record({"--", "sh", "-c", "cat later 1<>root/proc/stat; sleep 0.3"});
    QCOMPARE(box.info("steal_share").toDouble(), 0.05);
    const double others_ns = box.info("other_load").toDouble() * box.info("duration_ns").toDouble();
    CHECK_BETWEEN(others_ns, 2.5e9, 6e9);
    CHECK_CONTAINS(box.info("steals").toString(), QRegularExpression("^\\d+-\\d+:200$"));
    QCOMPARE(box.info("clocks_omit_steal"), "yes");

    box.set("/proc/stat", "");
    box.record({"--", "sleep", "0.2"});
    for (const char* key : {"steal_share", "other_load", "steals", "clocks_omit_steal"})
      QVERIFY2(box.info(key).isUndefined() || box.info(key).isNull(), key);
  }

  void the_rings_keep_their_size_however_many_cpus_there_are() {
    if (!perf_works(Rights::ours)) QSKIP("this machine refuses perf events");
    const Machine box;
    const QString cpu = QString::number(sched_getcpu());
    const QStringList record = QStringList{"taskset", "-c", cpu} + Sandbox::record_command({"--", "true"});
    box.set("/sys/devices/system/cpu/isolated", "");
    QCOMPARE(box.run(record).status, 0);
    const qint64 bytes = box.info("kernel_ring_bytes").toInteger();
    box.set("/sys/devices/system/cpu/online", "0-511");
    QCOMPARE(box.run(record).status, 0);
    QCOMPARE(box.info("kernel_rings").toInteger(), 1);
    QCOMPARE(box.info("kernel_ring_bytes").toInteger(), bytes);
    QVERIFY(!box.report("losses").texts("kind").contains("other-cpus"));
  }

  void isolated_cpus_have_rings_from_the_start() {
    NEEDS_CPUS_0_AND_1();
    const Machine box;
    box.set("/sys/devices/system/cpu/isolated", "1");
    QCOMPARE(
        box.run(QStringList{"taskset", "-c", "0"} + Sandbox::record_command({"--", "known_two_cpus"})).status,
        0);
    QVERIFY(!box.report("losses").texts("kind").contains("other-cpus"));
    QCOMPARE(box.report("worst").texts("why_unknown"), QStringList(3, ""));
  }

  void a_counter_of_a_whole_package_asks_for_the_whole_machine() {
    const Machine box;
    box.add_pmu("power", {{"type", "4000"},
                          {"cpumask", "0"},
                          {"format/event", "config:0-7"},
                          {"events/energy-pkg", "event=0x02"}});
    box.record({"-e", "power/energy-pkg/", "--", "true"});
    CHECK_CONTAINS(box.report("counters").named("power/energy-pkg/")["status"].toString(), "it needs -a");
  }

  void root_in_a_container_is_told_that_debians_level_3_holds_it_too() {
    if (geteuid() != 0) QSKIP("it needs root, to give up capabilities");
    const Machine box("debian");
    box.set("/proc/sys/kernel/perf_event_paranoid", "3");
    const Result doctor = box.run({"setpriv", "--bounding-set=-sys_admin", "cyclescope", "doctor"});
    if (doctor.err.contains("setpriv")) QSKIP("this process may not give up capabilities");
    CHECK_CONTAINS(doctor.out, QRegularExpression("NO  Perf events .*paranoid is 3.*\n +fix: sudo sysctl "
                                                  "kernel.perf_event_paranoid=2 +# on the host"));
  }
};

QTEST_GUILESS_MAIN(TestMachines)
#include "test_machines.moc"
