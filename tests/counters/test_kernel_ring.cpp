// What a real ring tells of its losses. It holds this thread's own page faults.
#include "counters/kernel_ring.hpp"
#include "model/file_descriptor.hpp"
#include "probe/perf_event.hpp"
#include "support/sandbox.hpp"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

using namespace cs;
using namespace cs::test;
using counters::KernelRecord;
using cyclescope::perf::page_bytes;

class TestKernelRing : public QObject {
  Q_OBJECT

  using Records = std::vector<KernelRecord>;
  static constexpr std::size_t ring_bytes = 256 << 10;
  static constexpr std::size_t capacity = ring_bytes / 32;

  void count_faults(bool on) const {
    ioctl(event_.get(), on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
  }

  void take_faults(std::size_t count) const {
    void* page = mmap(nullptr, page_bytes(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    count_faults(true);
    for (; count > 0; --count) {
      *static_cast<volatile char*>(page) = 1;
      madvise(page, page_bytes(), MADV_DONTNEED);
    }
    count_faults(false);
    munmap(page, page_bytes());
  }

  Records read() {
    Records records;
    ring_->read_until(end_of_time, records);
    return records;
  }

  static Records only(KernelRecord::Kind kind, Records records) {
    std::erase_if(records, [&](const KernelRecord& record) { return record.kind != kind; });
    return records;
  }

  FileDescriptor event_;
  std::unique_ptr<counters::KernelRing> ring_;

 private Q_SLOTS:
  void init() {
    namespace perf = cyclescope::perf;
    if (!perf_works(Rights::ours)) QSKIP("this machine refuses perf events");
    perf_event_attr attributes =
        perf::attributes_for({PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_PAGE_FAULTS}}, perf::Levels::user);
    attributes.sample_period = attributes.disabled = 1;
    counters::KernelRing::ask_for_fields(attributes);
    event_ = FileDescriptor(perf::open_event(attributes, 0, -1, -1));
    ring_ = std::make_unique<counters::KernelRing>(event_.get(), 0, ring_bytes);
  }
  void cleanup() { ring_.reset(); }

  void a_ring_with_room_loses_nothing() {
    for (int turn = 0; turn < 3; ++turn) {
      take_faults(capacity * 3 / 4);
      const Records records = read();
      QVERIFY(records.size() >= capacity * 3 / 4);
      QCOMPARE(only(KernelRecord::Kind::page_fault, records).size(), records.size());
    }
  }

  void a_loss_is_told_at_once_and_its_count_follows() {
    take_faults(capacity + 1000);
    const Records first = read();
    const KernelRecord& loss = first.back();
    QCOMPARE(loss.kind, KernelRecord::Kind::lost);
    QCOMPARE(loss.since_ns, first[first.size() - 2].clock_ns);

    take_faults(1);
    const Records later = read();
    QVERIFY(only(KernelRecord::Kind::lost, later).empty());
    QCOMPARE(later.front().kind, KernelRecord::Kind::lost_count);
    QVERIFY(loss.clock_ns <= later.back().clock_ns);
    SKIP_UNDER_SANITIZERS("they take page faults of their own");
    CHECK_BETWEEN(std::ssize(first) - 1 + loss.count + later.front().count, capacity + 1000, capacity + 1005);
  }

  void a_ring_that_fills_while_it_is_read_tells_of_the_loss() {
    // The list is too large for used memory, so each page of it that is written adds a fault to the ring.
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    Records records;
    records.reserve(1U << 20U);
    take_faults(capacity - capacity * sizeof(KernelRecord) / page_bytes() / 2);
    count_faults(true);
    ring_->read_until(end_of_time, records);
    count_faults(false);
    QCOMPARE(records.back().kind, KernelRecord::Kind::lost);

    take_faults(1);
    const Records later = read();
    QVERIFY(only(KernelRecord::Kind::lost, later).empty());
    QCOMPARE(only(KernelRecord::Kind::lost_count, later).size(), 1U);
  }
};

QTEST_GUILESS_MAIN(TestKernelRing)
#include "test_kernel_ring.moc"
