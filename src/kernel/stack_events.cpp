#include "kernel/stack_events.hpp"

#include "probe/core/perf_event.hpp"

#include <sys/ioctl.h>

#include <bit>
#include <cstring>

namespace cs::kernel {
namespace {

// Besides the stack, a sample has a header and the registers.
constexpr PerfRing::Samples stack_samples{.most_field_bytes = StackCopy::max_bytes + 512};
constexpr std::size_t stack_ring_bytes = 1 << 20;

perf_event_attr stack_attributes(Nanos period_ns, std::uint64_t register_mask) {
  namespace perf = cyclescope::perf;
  perf_event_attr attributes =
      perf::attributes_for({PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_CPU_CLOCK}}, perf::Levels::both);
  PerfRing::ask_for_fields(attributes);
  attributes.sample_period = static_cast<std::uint64_t>(period_ns);
  attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attributes.sample_regs_user = register_mask;
  attributes.sample_stack_user = StackCopy::max_bytes;
  return attributes;
}

}  // namespace

// The fields are the ABI, the registers, the room for the stack, the stack, and how much of the room it took.
std::optional<StackCopy> StackCopy::in(const PerfRecord& sample, std::uint64_t register_mask) {
  std::span<const char> rest = sample.fields;
  const auto take_word = [&rest] {
    std::uint64_t word = 0;
    if (rest.size() < sizeof word) return word;
    std::memcpy(&word, rest.data(), sizeof word);
    rest = rest.subspan(sizeof word);
    return word;
  };
  if (take_word() != PERF_SAMPLE_REGS_ABI_64) return std::nullopt;
  StackCopy copy{std::vector<std::uint64_t>(static_cast<std::size_t>(std::popcount(register_mask)))};
  for (std::uint64_t& value : copy.registers) value = take_word();
  const std::uint64_t room = take_word();
  const std::span<const char> stack = rest.first(std::min(room, rest.size()));
  rest = rest.subspan(stack.size());
  copy.stack = stack.first(std::min(take_word(), stack.size()));
  return copy;
}

InheritedRings sample_all_threads(const Target& target, Nanos period_ns, std::uint64_t register_mask) {
  return {target,
          {stack_attributes(period_ns, register_mask), stack_samples, InheritedRings::Wake::when_full,
           2 * stack_ring_bytes}};
}

StackEvent::StackEvent(pid_t tid, std::uint64_t register_mask) {
  perf_event_attr attributes = stack_attributes(second, register_mask);
  attributes.disabled = attributes.watermark = 1;
  attributes.wakeup_watermark = stack_ring_bytes;
  event_ = open_as_allowed(attributes, tid, -1);
  if (!event_) throw ThreadGone("the thread has ended");
  includes_kernel_ = attributes.exclude_kernel == 0;
  for (std::size_t bytes = stack_ring_bytes; !ring_; bytes /= 2) {
    // The room of one sample stays free, so that the ring never seems to have been full.
    capacity_ = bytes / stack_samples.most_field_bytes - 1;
    try {
      ring_.emplace(event_.get(), -1, bytes).add_event(event_.get(), stack_samples);
    } catch (const RingRefused&) {
      if (capacity_ < 4) throw;
    }
  }
}

void StackEvent::start(Nanos period_ns) {
  ioctl(event_.get(), PERF_EVENT_IOC_PERIOD, &period_ns);
  ioctl(event_.get(), PERF_EVENT_IOC_REFRESH, capacity_ - std::exchange(allowed_, capacity_));
}

void StackEvent::stop() const { ioctl(event_.get(), PERF_EVENT_IOC_DISABLE, 0); }

void StackEvent::renew() {
  if (allowed_ < capacity_ * 3 / 4)
    ioctl(event_.get(), PERF_EVENT_IOC_REFRESH, capacity_ - std::exchange(allowed_, capacity_));
}

bool StackEvent::read_until(Nanos clock_ns, std::vector<PerfRecord>& records) {
  const std::size_t before = records.size();
  ring_.value().read_until(clock_ns, records);
  allowed_ -= std::min(records.size() - before, allowed_);
  return allowed_ > 0;
}

}  // namespace cs::kernel
