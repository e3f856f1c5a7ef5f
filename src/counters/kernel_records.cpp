#include "counters/kernel_records.hpp"

#include "counters/proc_file.hpp"
#include "probe/perf_event.hpp"

#include <cyclescope/detail/common.hpp>

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <bit>
#include <span>

namespace cs::counters {
namespace {

namespace perf = cyclescope::perf;
using Kind = KernelRecord::Kind;

std::size_t page_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

template <typename T>
T field_at(std::span<const char> bytes, std::size_t offset) {
  T value{};
  if (offset + sizeof value <= bytes.size()) std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

// A sample is the pid, the tid, the time and the address. Every other record ends with the first three.
std::optional<KernelRecord> parse(const perf_event_header& header, std::span<const char> body, int cpu) {
  constexpr std::size_t trailer_bytes = 16;
  if (body.size() < trailer_bytes) return std::nullopt;
  const std::span<const char> trailer = body.last(trailer_bytes);
  KernelRecord record{Kind::page_fault, cpu, field_at<pid_t>(trailer, 0), field_at<pid_t>(trailer, 4),
                      field_at<Nanos>(trailer, 8)};
  switch (header.type) {
    case PERF_RECORD_SAMPLE:
      return KernelRecord{.kind = Kind::page_fault,
                          .cpu = cpu,
                          .pid = field_at<pid_t>(body, 0),
                          .tid = field_at<pid_t>(body, 4),
                          .clock_ns = field_at<Nanos>(body, 8),
                          .address = field_at<std::uint64_t>(body, 16)};
    case PERF_RECORD_SWITCH:
      record.kind = (header.misc & PERF_RECORD_MISC_SWITCH_OUT) == 0           ? Kind::switched_in
                    : (header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0 ? Kind::preempted
                                                                               : Kind::blocked;
      break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
      record.kind = header.type == PERF_RECORD_FORK ? Kind::started : Kind::exited;
      record.pid = field_at<pid_t>(body, 0);
      record.tid = field_at<pid_t>(body, 8);
      record.parent_tid = field_at<pid_t>(body, 12);
      break;
    case PERF_RECORD_COMM:
      record.kind = Kind::renamed;
      record.pid = field_at<pid_t>(body, 0);
      record.tid = field_at<pid_t>(body, 4);
      record.name = field_at<decltype(record.name)>(body, 8);
      record.name.back() = '\0';
      break;
    case PERF_RECORD_LOST:
      record.kind = Kind::lost;
      record.count = field_at<std::int64_t>(body, 8);
      break;
    default: return std::nullopt;
  }
  return record;
}

}  // namespace

class KernelRecords::Ring {
 public:
  Ring(int fd, int cpu, std::size_t data_bytes)
      : fd_(fd), cpu_(cpu), data_bytes_(data_bytes), page_(nullptr, Unmap{page_bytes() + data_bytes}) {
    void* memory = mmap(nullptr, page_bytes() + data_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
      throw RingRefused(
          "there is no locked memory left for the kernel's records; raise the limit with ulimit -l");
    page_.reset(static_cast<perf_event_mmap_page*>(memory));
  }

  [[nodiscard]] int fd() const { return fd_; }

  // Later records stay, since another CPU may still add earlier ones.
  void read_until(Nanos clock_ns, std::vector<KernelRecord>& records) {
    const std::uint64_t head = __atomic_load_n(&page_->data_head, __ATOMIC_ACQUIRE);
    std::uint64_t tail = page_->data_tail;
    std::array<char, 128> body{};
    const bool was_full = data_bytes_ - (head - tail) < body.size();
    while (tail < head) {
      perf_event_header header{};
      copy_out(tail, &header, sizeof header);
      const std::size_t size = std::max<std::size_t>(header.size, sizeof header) - sizeof header;
      if (size <= body.size()) {
        copy_out(tail + sizeof header, body.data(), size);
        const std::optional<KernelRecord> record = parse(header, {body.data(), size}, cpu_);
        if (record && record->clock_ns > clock_ns) break;
        if (record) keep(*record, records);
      }
      tail += sizeof header + size;
    }
    __atomic_store_n(&page_->data_tail, tail, __ATOMIC_RELEASE);
    // The kernel tells of a loss with the ring's next record, which may never come.
    if (was_full) records.push_back({.cpu = cpu_, .clock_ns = clock_ns, .count = 1, .since_ns = latest_ns_});
    told_of_loss_ |= was_full;
  }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(perf_event_mmap_page* page) const { munmap(page, bytes); }
  };

  void keep(KernelRecord record, std::vector<KernelRecord>& records) {
    const Nanos previous_ns = std::exchange(latest_ns_, record.clock_ns);
    const bool is_known = record.kind == Kind::lost && std::exchange(told_of_loss_, false);
    record.since_ns = record.kind == Kind::lost && !is_known ? previous_ns : record.clock_ns;
    record.count -= is_known ? 1 : 0;
    records.push_back(record);
  }

  void copy_out(std::uint64_t position, void* to, std::size_t size) const {
    const char* data = reinterpret_cast<const char*>(page_.get()) + page_->data_offset;
    const std::size_t start = position & (data_bytes_ - 1);
    const std::size_t before_wrap = std::min(size, data_bytes_ - start);
    std::memcpy(to, data + start, before_wrap);
    std::memcpy(static_cast<char*>(to) + before_wrap, data, size - before_wrap);
  }

  int fd_;
  int cpu_;
  std::size_t data_bytes_;
  std::unique_ptr<perf_event_mmap_page, Unmap> page_;
  Nanos latest_ns_ = 0;
  bool told_of_loss_ = false;
};

class KernelRecords::Tally final : public Source {
 public:
  enum class Of : std::uint8_t { switches, migrations };

  Tally(KernelRecords& records, Of of) : records_(records), of_(of) {
    const std::lock_guard lock(records_.mutex_);
    records_.tallies_.push_back(this);
  }
  ~Tally() override {
    const std::lock_guard lock(records_.mutex_);
    std::erase(records_.tallies_, this);
  }
  Tally(const Tally&) = delete;
  Tally& operator=(const Tally&) = delete;

  void add(const KernelRecord& record, bool migrated) {
    incomplete_ |= record.kind == Kind::lost;
    if (of_ == Of::migrations ? migrated : record.kind == Kind::blocked || record.kind == Kind::preempted)
      ++by_thread_[record.tid];
  }

  Reading read(const Target& target) override {
    const std::lock_guard lock(records_.mutex_);
    records_.collect();
    Number total = 0;
    std::size_t told_apart = 0;
    for (const auto& [tid, count] : std::exchange(by_thread_, {})) {
      total += count;
      if (target.threads().size() > 1 && target.threads().contains(tid) &&
          ++told_apart <= max_thread_instances)
        split_.add(tid, {count});
    }
    return split_.finish(std::exchange(incomplete_, false) ? Amount{std::nullopt, 0} : Amount{total});
  }

 private:
  KernelRecords& records_;
  Of of_;
  std::map<pid_t, Number> by_thread_;
  bool incomplete_ = false;
  ThreadSplit split_;
};

KernelRecords::KernelRecords(const Target& target, Keep keep)
    : keep_(keep), filling_(epoll_create1(EPOLL_CLOEXEC)) {
  constexpr std::size_t largest_ring = 512 << 10;
  constexpr std::size_t all_rings = 16 << 20;
  for (std::size_t bytes =
           std::clamp(std::bit_floor(all_rings / online_cpus().size()), page_bytes(), largest_ring);
       ; bytes /= 2) {
    try {
      open_rings(target, bytes);
      return;
    } catch (const RingRefused&) {
      if (bytes <= page_bytes()) throw;
      rings_.clear();
      events_.clear();
    }
  }
}

KernelRecords::~KernelRecords() = default;

// An inherited event can be mapped only if it is tied to one CPU, so there is one for each thread and CPU.
void KernelRecords::open_rings(const Target& target, std::size_t ring_bytes) {
  const bool with_faults = keep_ == Keep::records;
  perf_event_attr attributes = perf::attributes_for(
      {PERF_TYPE_SOFTWARE, {with_faults ? PERF_COUNT_SW_PAGE_FAULTS : PERF_COUNT_SW_DUMMY}},
      perf::Levels::both);
  attributes.sample_period = 1;
  attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
  attributes.sample_id_all = attributes.context_switch = attributes.task = attributes.inherit = 1;
  attributes.comm = with_faults;
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC_RAW;
  attributes.watermark = 1;
  attributes.wakeup_watermark = static_cast<std::uint32_t>(ring_bytes / 4);
  attributes.disabled = attributes.enable_on_exec = target.kind() == TargetKind::before_exec;

  for (const int cpu : online_cpus()) {
    const std::size_t ring = rings_.size();
    for (const auto& [tid, task] : target.threads()) {
      int fd = perf::open_event(attributes, tid, cpu, -1);
      if (fd < 0 && !attributes.exclude_kernel && (errno == EACCES || errno == EPERM)) {
        attributes.exclude_kernel = attributes.exclude_hv = 1;
        fd = perf::open_event(attributes, tid, cpu, -1);
      }
      if (fd < 0 && errno == ESRCH) continue;
      if (fd < 0) throw Unavailable(perf::explain_refusal(errno, attributes, tid).data());
      events_.emplace_back(fd);
      if (ring == rings_.size()) {
        rings_.emplace_back(fd, cpu, ring_bytes);
        // On edges only, since an event whose thread has gone is ready for ever.
        epoll_event filling{EPOLLIN | EPOLLET, {}};
        if (epoll_ctl(filling_.get(), EPOLL_CTL_ADD, fd, &filling) != 0)
          throw Unavailable("the kernel's records cannot be waited for: {}", describe_errno(errno));
      } else if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, rings_[ring].fd()) != 0) {
        throw Unavailable("threads cannot share a ring for the kernel's records: {}", describe_errno(errno));
      }
    }
  }
  if (rings_.empty()) throw Unavailable("the process has ended");
}

void KernelRecords::collect() {
  const auto now_ns = static_cast<Nanos>(cyclescope::detail::monotonic_ns());
  const std::ptrdiff_t old = std::ssize(kept_);
  for (Ring& ring : rings_) {
    const std::ptrdiff_t sorted = std::ssize(kept_);
    ring.read_until(now_ns, kept_);
    std::inplace_merge(kept_.begin() + old, kept_.begin() + sorted, kept_.end(),
                       [](const KernelRecord& a, const KernelRecord& b) { return a.clock_ns < b.clock_ns; });
  }
  for (const KernelRecord& record : std::span(kept_).subspan(static_cast<std::size_t>(old))) {
    bool migrated = false;
    if (record.kind == Kind::exited) {
      last_cpu_.erase(record.tid);
    } else if (record.kind == Kind::switched_in) {  // A thread's last switch out comes after its exit.
      migrated = std::exchange(last_cpu_.try_emplace(record.tid, record.cpu).first->second, record.cpu) !=
                 record.cpu;
    }
    for (Tally* tally : tallies_) tally->add(record, migrated);
  }

  // Nobody has taken records for a long time. They give way to one that says how many they were.
  constexpr std::size_t max_kept = 1U << 18U;
  if (kept_.size() <= max_kept) return;
  KernelRecord lost{.clock_ns = now_ns, .since_ns = kept_.front().since_ns};
  for (const KernelRecord& record : kept_) lost.count += record.kind == Kind::lost ? record.count : 1;
  kept_ = {lost};
}

std::vector<KernelRecord> KernelRecords::take() {
  const std::lock_guard lock(mutex_);
  collect();
  return std::exchange(kept_, {});
}

void KernelRecords::note_waking() const {
  std::array<epoll_event, 64> ready{};
  epoll_wait(filling_.get(), ready.data(), ready.size(), 0);
}

std::unique_ptr<Source> KernelRecords::count_switches() {
  return std::make_unique<Tally>(*this, Tally::Of::switches);
}

std::unique_ptr<Source> KernelRecords::count_migrations() {
  return std::make_unique<Tally>(*this, Tally::Of::migrations);
}

}  // namespace cs::counters
