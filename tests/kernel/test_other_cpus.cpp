// Rings follow this process as it moves between real CPUs.
#include "kernel/other_cpus.hpp"
#include "support/sandbox.hpp"

#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <thread>

using namespace cs;
using namespace cs::test;
using namespace std::chrono_literals;

namespace {

bool keep_to_cpu(pid_t tid, std::size_t cpu) {
  cpu_set_t cpus{};
  CPU_SET(cpu, &cpus);
  return sched_setaffinity(tid, sizeof cpus, &cpus) == 0;
}

}  // namespace

class TestOtherCpus : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void a_thread_that_has_missed_the_rings_gets_them_at_the_next_check() {
    kernel::Target self(kernel::TargetKind::running, getpid());
    if (!perf_works(Rights::ours) || !keep_to_cpu(0, 1) || !keep_to_cpu(0, 0))
      QSKIP("it needs perf events, and CPUs 0 and 1");
    self.refresh();
    for (const auto& [tid, task] : self.threads()) keep_to_cpu(tid, 0);
    perf_event_attr dummy{.type = PERF_TYPE_SOFTWARE, .size = sizeof dummy, .config = PERF_COUNT_SW_DUMMY};
    dummy.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    kernel::InheritedRings rings(self, {.attributes = dummy});
    if (rings.rings().size() != 1) QSKIP("this machine has isolated CPUs, which always have rings");
    kernel::OtherCpus other_cpus(self, rings, millisecond);

    std::atomic<int> rounds = 0;
    const std::jthread mover([&rounds](const std::stop_token& stop) {
      keep_to_cpu(0, 1);
      for (; !stop.stop_requested(); ++rounds) std::this_thread::sleep_for(50us);
    });
    const auto check_after_work = [&] {
      for (const int until = rounds + 1000; rounds < until;) std::this_thread::sleep_for(1ms);
      return other_cpus.check({});
    };
    kernel::Reach reach = check_after_work().value_or(kernel::OtherCpus::Found()).reach;
    QCOMPARE(reach.cpus, (std::vector{0, 1}));
    QVERIFY(!check_after_work());

    std::erase_if(reach.threads, [](const auto& thread) { return thread.first != getpid(); });
    reach.is_anew = true;
    rings.extend_to(reach);
    QVERIFY(check_after_work());
    QVERIFY(!check_after_work());
  }
};

QTEST_GUILESS_MAIN(TestOtherCpus)
#include "test_other_cpus.moc"
