// The names of counters, and what 'list' and 'doctor' say about them.
#include "counters/libpfm.hpp"
#include "counters/request.hpp"
#include "probe/core/event_names.hpp"
#include "support/property.hpp"
#include "support/sandbox.hpp"

#include <fmt/format.h>

using namespace cs::test;
namespace perf = cyclescope::perf;

namespace {

constexpr const char* hybrid = SOURCE_DIR "/tests/counters/hybrid";

// "TYPE:CONFIG:CONFIG1" for each type of core, and then the levels; or else the reason.
QString encoded(const QString& name, const char* pmus) {
  perf::Event event;
  perf::Reason reason{};
  if (perf::parse_event(name.toStdString(), event, reason, pmus) != perf::Parsed::event) return reason.data();
  QStringList parts;
  for (const perf::Encoding& encoding : std::span(event.encodings).first(event.encoding_count))
    parts.append(fmt::format("{}:{:x}:{:x}", encoding.type, encoding.config[0], encoding.config[1]).c_str());
  parts.sort();
  return parts.join(' ') + std::array{"", " u", " k", " uk"}.at(static_cast<std::size_t>(event.levels));
}

// A '+' marks one that follows its group's leader.
QString requested(const std::vector<std::string>& lists) {
  QStringList names;
  const QString error = error_of([&] {
    for (const cs::counters::Request& request : cs::counters::parse_requests(lists))
      names.append(QString(request.follows_leader ? "+" : "") + request.name.c_str());
  });
  return error + names.join(' ');
}

}  // namespace

class TestCatalogue : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void generic_cache_and_raw_names_have_the_kernels_numbers() {
    for (const auto& [name, expected] :
         std::map<QString, QString>{{"cycles", "0:0:0"},
                                    {"Instructions:u", "0:1:0 u"},
                                    {"branch-misses:k", "0:5:0 k"},
                                    {"branch-load-misses", "3:10005:0"},
                                    {"faults:ku", "1:2:0 uk"},
                                    {"L1-dcache-load-misses", "3:10000:0"},
                                    {"LLC-stores", "3:102:0"},
                                    {"dTLB-prefetch-misses", "3:10203:0"},
                                    {"r1a8:u", "4:1a8:0 u"},
                                    {"cycles:p", "the modifiers are u and k, not 'p'"},
                                    {"r10000000000000000", "there is no event named 'r10000000000000000'"},
                                    {"", "there is no event named ''"}}) {
      QCOMPARE(encoded(name, SOURCE_DIR "/tests/counters/none"), expected);
    }
  }

  void a_hybrid_cpu_counts_on_each_type_of_core() {
    QCOMPARE(encoded("instructions", hybrid), "0:400000001:0 0:a00000001:0");
    QCOMPARE(encoded("LLC-loads:u", hybrid), "3:400000002:0 3:a00000002:0 u");
    QCOMPARE(encoded("r3c", hybrid), "10:3c:0 4:3c:0");
    QCOMPARE(encoded("page-faults", hybrid), "1:2:0");
    QCOMPARE(encoded("cpu_atom/config=0x3c/", hybrid), "10:3c:0");
    QCOMPARE(encoded("cpu_core/cycles/", hybrid), "0:400000000:0");
    QCOMPARE(encoded("cpu_atom/LLC-loads,name=x/u", hybrid), "3:a00000002:0 u");
    QCOMPARE(encoded("cpu_atom/r3c/", hybrid), "10:3c:0");
    for (const char* name : {"cpu_core/cycles,edge/", "cpu_core/page-faults/", "uncore_imc/cycles/"})
      CHECK_CONTAINS(encoded(name, hybrid), "does not exist");
  }

  void a_pmu_that_cannot_leave_out_the_kernel_says_so() {
    if (!QFile::exists("/sys/bus/event_source/devices/msr/events/tsc") || perf::paranoid_level() != 2 ||
        !perf_works(Rights::no_root))
      QSKIP("it needs the PMU msr, and kernel.perf_event_paranoid at 2");
    const Sandbox box;
    box.record({"-e", "msr/tsc/,msr/tsc/u", "--", "true"}, Rights::no_root);
    const QStringList reasons = box.report("counters").texts("status");
    CHECK_CONTAINS(reasons.at(0), "this PMU also counts in the kernel, which needs 1 or less");
    CHECK_CONTAINS(reasons.at(1), "cannot tell user space from the kernel");
  }

  void terms_go_to_the_bits_that_sysfs_names() {
    QCOMPARE(encoded("cpu_core/event=0x1c2,umask=3,edge/k", hybrid), "4:1000403c2:0 k");
    QCOMPARE(encoded("cpu_core/mem-loads/", hybrid), "4:1cd:3");
    QCOMPARE(encoded("cpu_core/mem-loads,ldlat=16,name=slow/:u", hybrid), "4:1cd:10 u");
    for (const auto& [name, part] :
         std::map<QString, QString>{{"cpu_core/umask=256/", "'umask' of the PMU 'cpu_core' is too narrow"},
                                    {"cpu_core/colour=1/", "does not exist"},
                                    {"cpu_core/event=x/", "needs a number"},
                                    {"cpu_core/event=1/z", "the modifiers are u and k"},
                                    {"cpu_core/event=1", "is written pmu/term=value"},
                                    {"gpu/event=1/", "no PMU named 'gpu'"},
                                    {"../event=1/", "no PMU named '..'"}}) {
      CHECK_CONTAINS(encoded(name, hybrid), part);
    }
  }

  void lists_split_at_commas_outside_terms_and_groups() {
    QCOMPARE(requested({"threads, {cycles,instructions:k}:u", "threads,{cs,faults}"}),
             "threads cycles:u +instructions:k cs +faults");
    QCOMPARE(requested({"cs", "{cs,cycles,instructions}"}), "cs cycles +instructions");
    for (const auto& [list, part] :
         std::map<std::string, QString>{{"page-fault", "Did you mean 'page-faults'"},
                                        {"cs,,faults", "name is missing"},
                                        {"{cs,faults", "do not pair up"},
                                        {"{cs,{faults}}", "do not pair up"},
                                        {"{cs}x", "only :u or :k"},
                                        {"{cs,threads}", "cannot be in a group"}}) {
      CHECK_CONTAINS(requested({list}), part);
    }
  }

  void sysfs_names_and_groups_count_what_the_generic_name_does() {
    if (!perf_works(Rights::ours)) QSKIP("this machine refuses perf events");
    const Sandbox box;
    box.record({"-e", "software/config=2,name=mine/u,{task-clock,page-faults}:u", "--", "known_counted",
                "scopes", "2"});
    const Rows counters = box.report("counters");
    QVERIFY(counters.integer("mine", "total") > 2000);
    QCOMPARE(counters.integer("page-faults:u", "total"), counters.integer("mine", "total"));
    QCOMPARE(box.report("scopes").integer("inner", "mine"), 1400);
    CHECK_CONTAINS(requested({"software/config=2,name=x/,software/config=3,name=x/"}),
                   "two different counters are named 'x'");
  }

  void libpfms_names_are_listed_for_the_cpu_that_it_finds() {
    Sandbox box;
    box.set_variable("LIBPFM_FORCE_PMU", "skl");
    const Rows rows =
        parse_rows(box.run({"cyclescope", "list", "MEM_LOAD_RETIRED:L1_H*", "--format", "json"}).out);
    if (rows.isEmpty() && QSysInfo::currentCpuArchitecture() != "x86_64")
      QSKIP("libpfm4 has Skylake's tables only on x86-64");
    QCOMPARE(rows.named("MEM_LOAD_RETIRED:L1_HIT")["event"], "0x1d1");
    QCOMPARE(rows.named("MEM_LOAD_RETIRED:L1_HIT")["block"], "skl");
  }

  void list_says_what_works_and_why_the_rest_does_not() {
    const Sandbox box;
    const auto list = [&](const QString& pattern) {
      return parse_rows(box.run({"cyclescope", "list", pattern, "--format", "json"}, Rights::no_perf).out);
    };
    const Rows all = list("");
    for (const char* name : {"task-clock", "page-faults", "threads", "read-bytes", "machine-cpu"}) {
      QCOMPARE(all.named(name)["works"], "yes");
      QVERIFY(!all.named(name)["description"].toString().isEmpty());
    }
    QCOMPARE(all.named("task-clock")["unit"], "ns");
    CHECK_CONTAINS(all.named("page-faults")["note"].toString(), "/proc");
    QCOMPARE(all.named("instructions")["event"], "0x1");
    QCOMPARE(all.named("instructions")["device"], "cpu");
    QCOMPARE(all.named("instructions")["works"], "no");
    CHECK_CONTAINS(all.named("instructions")["status"].toString(), "perf");
    QCOMPARE(list("m??or-FAULTS").texts("name"), (QStringList{"minor-faults", "major-faults"}));
    QVERIFY(list("no such thing").isEmpty());
  }

  void doctor_agrees_with_what_the_kernel_allows_data() { add_a_row_for_each_of_the_rights(); }
  void doctor_agrees_with_what_the_kernel_allows() {
    QFETCH(Rights, rights);
    const Result result = Sandbox().run({"cyclescope", "doctor"}, rights);
    QCOMPARE(result.status, 0);
    CHECK_CONTAINS(result.out, "ok  Scopes and events");
    CHECK_CONTAINS(result.out,
                   QRegularExpression(perf_works(rights) ? "ok  Perf events"
                                                         : "NO  Perf events .*\n +fix: (sudo|docker) "));
    if (rights == Rights::no_root && perf::paranoid_level() >= 2) {
      CHECK_CONTAINS(result.out,
                     QRegularExpression("NO  The whole machine .*paranoid is \\d.*\n +fix: sudo sysctl "
                                        "kernel.perf_event_paranoid=0"));
    }
  }

  void doctor_names_a_low_limit_and_a_slow_clock() {
    const QString out =
        Sandbox().run({"sh", "-c", "ulimit -n 200; CYCLESCOPE_CLOCK=monotonic cyclescope doctor"}).out;
    CHECK_CONTAINS(out, QRegularExpression("NO  File descriptors +200,.*\n +fix: sudo prlimit"));
    CHECK_CONTAINS(out, QRegularExpression("NO  Cycle clock .*\n +fix: unset CYCLESCOPE_CLOCK"));
  }
};

QTEST_GUILESS_MAIN(TestCatalogue)
#include "test_catalogue.moc"
