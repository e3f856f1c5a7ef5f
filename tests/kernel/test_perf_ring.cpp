// What a real ring tells of its losses. It holds this thread's own page faults.
#include "base/file_descriptor.hpp"
#include "kernel/perf_ring.hpp"
#include "probe/core/perf_event.hpp"
#include "support/sandbox.hpp"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

using namespace cs;
using namespace cs::test;
using cyclescope::perf::page_bytes;
using kernel::PerfRecord;

class TestPerfRing : public QObject {
  Q_OBJECT

  using Records = std::vector<PerfRecord>;
  static constexpr std::size_t ring_bytes = 256 << 10;
  static constexpr std::size_t capacity = ring_bytes / 40;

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

  static Records only(PerfRecord::Kind kind, Records records) {
    std::erase_if(records, [&](const PerfRecord& record) { return record.kind != kind; });
    return records;
  }

  // Another event on the same faults, whose samples each hold a copy of the stack.
  FileDescriptor open_event_with_stacks() {
    namespace perf = cyclescope::perf;
    perf_event_attr attributes =
        perf::attributes_for({PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_PAGE_FAULTS}}, perf::Levels::user);
    kernel::PerfRing::ask_for_fields(attributes);
    attributes.sample_period = 1;
    attributes.sample_type |= PERF_SAMPLE_STACK_USER;
    attributes.sample_stack_user = stack_bytes;
    // In a group it counts only while the first event does.
    FileDescriptor event(perf::open_event(attributes, 0, -1, event_.get()));
    if (ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, event_.get()) != 0) return FileDescriptor();
    return event;
  }

  static constexpr std::size_t stack_bytes = 8192;
  // The stack comes between its size and how much of it was filled.
  static constexpr kernel::PerfRing::Samples with_stacks{PerfRecord::Kind::sample, 7, stack_bytes + 16};

  FileDescriptor event_;
  std::unique_ptr<kernel::PerfRing> ring_;

 private Q_SLOTS:
  void init() {
    namespace perf = cyclescope::perf;
    if (!perf_works(Rights::ours)) QSKIP("this machine refuses perf events");
    perf_event_attr attributes =
        perf::attributes_for({PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_PAGE_FAULTS}}, perf::Levels::user);
    attributes.sample_period = attributes.disabled = 1;
    kernel::PerfRing::ask_for_fields(attributes);
    event_ = FileDescriptor(perf::open_event(attributes, 0, -1, -1));
    ring_ = std::make_unique<kernel::PerfRing>(event_.get(), 0, ring_bytes);
    ring_->add_event(event_.get(), kernel::PerfRing::page_faults);
  }
  void cleanup() { ring_.reset(); }

  void a_ring_with_room_loses_nothing() {
    for (int turn = 0; turn < 3; ++turn) {
      take_faults(capacity * 3 / 4);
      const Records records = read();
      QVERIFY(records.size() >= capacity * 3 / 4);
      QCOMPARE(only(PerfRecord::Kind::page_fault, records).size(), records.size());
    }
  }

  void large_samples_of_another_event_come_whole_and_are_not_page_faults() {
    SKIP_UNDER_SANITIZERS("they take page faults of their own");
    const FileDescriptor other = open_event_with_stacks();
    QVERIFY(other);
    ring_->add_event(other.get(), with_stacks);
    for (int turn = 0; turn < 5; ++turn) {  // The ring wraps around, in the middle of a sample.
      take_faults(20);
      const Records records = read();
      const Records samples = only(PerfRecord::Kind::sample, records);
      CHECK_BETWEEN(samples.size(), 20, 25);
      QCOMPARE(only(PerfRecord::Kind::page_fault, records).size(), samples.size());
      QCOMPARE(records.size(), 2 * samples.size());
      for (const PerfRecord& sample : samples) {
        QCOMPARE(sample.event, with_stacks.event);
        QCOMPARE(sample.tid, gettid());
        QCOMPARE(sample.fields.size(), with_stacks.most_field_bytes);
      }
    }
  }

  void a_ring_with_no_room_for_a_large_sample_tells_of_the_loss() {
    const FileDescriptor other = open_event_with_stacks();
    QVERIFY(other);
    ring_->add_event(other.get(), with_stacks);
    take_faults(ring_bytes / stack_bytes + 1);
    QCOMPARE(read().back().kind, PerfRecord::Kind::lost);
  }

  void a_loss_is_told_at_once_and_its_count_follows() {
    take_faults(capacity + 1000);
    const Records first = read();
    const PerfRecord& loss = first.back();
    QCOMPARE(loss.kind, PerfRecord::Kind::lost);
    QCOMPARE(loss.since_ns, first[first.size() - 2].clock_ns);

    take_faults(1);
    const Records later = read();
    QVERIFY(only(PerfRecord::Kind::lost, later).empty());
    QCOMPARE(later.front().kind, PerfRecord::Kind::lost_count);
    QVERIFY(loss.clock_ns <= later.back().clock_ns);
    SKIP_UNDER_SANITIZERS("they take page faults of their own");
    CHECK_BETWEEN(std::ssize(first) - 1 + loss.count + later.front().count, capacity + 1000, capacity + 1005);
  }

  void a_ring_that_fills_while_it_is_read_tells_of_the_loss() {
    // The list is too large for used memory, so each page of it that is written adds a fault to the ring.
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    Records records;
    records.reserve(1U << 20U);
    take_faults(capacity - capacity * sizeof(PerfRecord) / page_bytes() / 2);
    count_faults(true);
    ring_->read_until(end_of_time, records);
    count_faults(false);
    QCOMPARE(records.back().kind, PerfRecord::Kind::lost);

    take_faults(1);
    const Records later = read();
    QVERIFY(only(PerfRecord::Kind::lost, later).empty());
    QCOMPARE(only(PerfRecord::Kind::lost_count, later).size(), 1U);
  }
};

QTEST_GUILESS_MAIN(TestPerfRing)
#include "test_perf_ring.moc"
