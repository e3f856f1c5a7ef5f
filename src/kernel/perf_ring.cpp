#include "kernel/perf_ring.hpp"

#include "base/clocks.hpp"
#include "probe/core/perf_event.hpp"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <utility>

namespace cs::kernel {
namespace {

using cyclescope::perf::page_bytes;
using Kind = PerfRecord::Kind;

// An upper bound on the bytes of a record without its extra fields, together with the notice of a loss that
// the kernel may put before it.
constexpr std::size_t largest_plain_record = 128;

template <typename T>
T field_at(std::span<const char> bytes, std::size_t offset) {
  T value{};
  if (offset + sizeof value <= bytes.size()) std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

}  // namespace

Mapping PerfRecord::mapping() const {
  constexpr std::size_t path_offset = 64;
  const auto start = field_at<std::uint64_t>(fields, 8);
  const std::span<const char> path = std::span(fields).subspan(std::min(path_offset, fields.size()));
  return {start,
          start + field_at<std::uint64_t>(fields, 16),
          field_at<std::uint64_t>(fields, 24),
          makedev(field_at<std::uint32_t>(fields, 32), field_at<std::uint32_t>(fields, 36)),
          field_at<std::uint64_t>(fields, 40),
          {path.begin(), std::ranges::find(path, '\0')}};
}

// A perf sample starts with its event's id, the pid, the tid, the time and the address.
PerfRecord PerfRing::parse_sample(std::span<const char> body) const {
  constexpr std::size_t shared_bytes = 32;
  PerfRecord record{Kind::lost_count, cpu_, field_at<pid_t>(body, 8), field_at<pid_t>(body, 12),
                    field_at<Nanos>(body, 16)};
  const auto samples = events_.find(field_at<std::uint64_t>(body, 0));
  if (samples == events_.end() || body.size() < shared_bytes) {
    record.count = 1;
    return record;
  }
  record.kind = samples->second.kind;
  record.event = samples->second.event;
  record.address = field_at<std::uint64_t>(body, 24);
  record.fields.assign(body.begin() + shared_bytes, body.end());
  return record;
}

// Every record other than a perf sample ends with the pid, the tid, the time and its event's id.
std::optional<PerfRecord> PerfRing::parse(const perf_event_header& header, std::span<const char> body) const {
  constexpr std::size_t trailer_bytes = 24;
  if (header.type == PERF_RECORD_SAMPLE) return parse_sample(body);
  if (body.size() < trailer_bytes) return std::nullopt;
  const std::span<const char> trailer = body.last(trailer_bytes);
  PerfRecord record{.cpu = cpu_,
                    .pid = field_at<pid_t>(trailer, 0),
                    .tid = field_at<pid_t>(trailer, 4),
                    .clock_ns = field_at<Nanos>(trailer, 8)};
  switch (header.type) {
    case PERF_RECORD_SWITCH:
      record.kind = (header.misc & PERF_RECORD_MISC_SWITCH_OUT) == 0           ? Kind::switched_in
                    : (header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0 ? Kind::preempted
                                                                               : Kind::blocked;
      break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
      record.kind = header.type == PERF_RECORD_FORK ? Kind::started : Kind::exited;
      record.pid = field_at<pid_t>(body, 0);
      record.parent_pid = field_at<pid_t>(body, 4);
      record.tid = field_at<pid_t>(body, 8);
      record.parent_tid = field_at<pid_t>(body, 12);
      break;
    case PERF_RECORD_COMM:
      record.kind = Kind::renamed;
      record.pid = field_at<pid_t>(body, 0);
      record.tid = field_at<pid_t>(body, 4);
      record.name = field_at<decltype(record.name)>(body, 8);
      record.name.back() = '\0';
      record.executed = (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0;
      break;
    case PERF_RECORD_MMAP2:
      record.kind = Kind::mapped;
      record.fields.assign(body.begin(), trailer.begin());
      break;
    case PERF_RECORD_LOST:
      record.kind = Kind::lost;
      record.count = field_at<std::int64_t>(body, 8);
      break;
    default: return std::nullopt;
  }
  return record;
}

void PerfRing::add_event(int fd, Samples samples) {
  std::uint64_t id = 0;
  if (ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0)
    throw Unavailable("the kernel does not give the id of an event: {}", describe_errno(errno));
  events_[id] = samples;
  most_field_bytes_ = std::max(most_field_bytes_, samples.most_field_bytes);
}

void PerfRing::ask_for_fields(perf_event_attr& attributes) {
  attributes.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
  attributes.sample_id_all = attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC_RAW;
}

PerfRing::PerfRing(int fd, int cpu, std::size_t data_bytes)
    : fd_(fd), cpu_(cpu), data_bytes_(data_bytes), page_(nullptr, Unmap{page_bytes() + data_bytes}) {
  void* memory = mmap(nullptr, page_bytes() + data_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (memory == MAP_FAILED)
    throw RingRefused(
        "there is no locked memory left for the kernel's records; raise the limit with ulimit -l");
  page_.reset(static_cast<perf_event_mmap_page*>(memory));
}

void PerfRing::Unmap::operator()(perf_event_mmap_page* page) const { munmap(page, bytes); }

void PerfRing::read_until(Nanos clock_ns, std::vector<PerfRecord>& records) {
  const std::uint64_t head = __atomic_load_n(&page_->data_head, __ATOMIC_ACQUIRE);
  std::uint64_t tail = page_->data_tail;
  while (tail < head) {
    perf_event_header header{};
    copy_out(tail, &header, sizeof header);
    body_.resize(std::max<std::size_t>(header.size, sizeof header) - sizeof header);
    if (!body_.empty()) copy_out(tail + sizeof header, body_.data(), body_.size());
    if (std::optional<PerfRecord> record = parse(header, body_)) {
      if (record->clock_ns > clock_ns) break;
      keep(std::move(*record), tail, records);
    }
    tail += sizeof header + body_.size();
  }
  if (!give_back(tail)) return;
  // The ring was full. The kernel reports a loss only with the ring's next record, which may come much later
  // or never, so the loss is reported here.
  const Nanos now_ns = raw_clock_ns();
  records.push_back({.cpu = cpu_, .clock_ns = now_ns, .count = 1, .since_ns = latest_ns_});
  ++told_count_;
}

void PerfRing::discard() {
  __atomic_store_n(&page_->data_tail, __atomic_load_n(&page_->data_head, __ATOMIC_ACQUIRE), __ATOMIC_RELEASE);
}

bool PerfRing::set_paused(bool paused) const {
  return ioctl(fd_, PERF_EVENT_IOC_PAUSE_OUTPUT, paused ? 1UL : 0UL) == 0;
}

// Gives the ring's space up to `tail` back to the kernel, and returns whether the ring was full. It may fill
// at any time until the kernel sees the new tail, so that is checked before and after.
bool PerfRing::give_back(std::uint64_t tail) {
  const std::uint64_t limit = page_->data_tail + data_bytes_;
  // A kernel that has written past the limit has put its own notice of any loss in the ring.
  const auto is_at_limit = [&] {
    const std::uint64_t head = __atomic_load_n(&page_->data_head, __ATOMIC_SEQ_CST);
    return head <= limit && limit - head < largest_plain_record + most_field_bytes_;
  };
  const bool was_at_limit = is_at_limit();
  __atomic_store_n(&page_->data_tail, tail, __ATOMIC_SEQ_CST);
  if (!was_at_limit && !is_at_limit()) return false;
  told_until_ = limit;
  return true;
}

void PerfRing::keep(PerfRecord record, std::uint64_t position, std::vector<PerfRecord>& records) {
  record.since_ns = record.clock_ns;
  if (record.kind == Kind::lost && position <= told_until_) {
    record.kind = Kind::lost_count;
    record.count = std::max<std::int64_t>(record.count - std::exchange(told_count_, 0), 0);
  } else if (record.kind == Kind::lost) {
    record.since_ns = latest_ns_;
  }
  latest_ns_ = record.clock_ns;
  records.push_back(std::move(record));
}

void PerfRing::copy_out(std::uint64_t position, void* to, std::size_t size) const {
  const char* data = reinterpret_cast<const char*>(page_.get()) + page_->data_offset;
  const std::size_t start = position & (data_bytes_ - 1);
  const std::size_t before_wrap = std::min(size, data_bytes_ - start);
  std::memcpy(to, data + start, before_wrap);
  std::memcpy(static_cast<char*>(to) + before_wrap, data, size - before_wrap);
}

}  // namespace cs::kernel
