#include "record/watch/gil.hpp"

#include "record/watch/process.hpp"

namespace cs::record {
namespace {

// What comes just before the GIL's condition, in every CPython from 3.7 on.
struct GilHead {
  std::uint64_t interval_us;
  std::uint64_t last_holder;  // a PyThreadState
  std::int32_t locked;
  std::uint64_t switches;
};

// From 3.11 on, a PyThreadState has its thread's pthread_t and then its id, at a place that differs by
// version. The C library keeps the same id in the structure that a pthread_t points to, which proves the
// pair.
pid_t thread_of_state(LiveMemory& memory, std::uint64_t state) {
  constexpr std::uint64_t lowest_pointer = 1U << 16U;
  constexpr std::uint64_t highest_tid = 1U << 22U;
  const auto words = memory.value_at<std::array<std::uint64_t, 28>>(state);
  for (std::size_t place = 1; words && place < words->size(); ++place) {
    const std::uint64_t pthread = words->at(place - 1);
    const std::uint64_t tid = words->at(place);
    if (pthread < lowest_pointer || tid == 0 || tid > highest_tid) continue;
#if defined(__x86_64__)
    constexpr std::uint64_t tid_offset = 720;
#else
    constexpr std::uint64_t tid_offset = 208;
#endif
    if (memory.value_at<std::uint32_t>(pthread + tid_offset) == tid) return static_cast<pid_t>(tid);
  }
  return 0;
}

}  // namespace

// Python exports _PyRuntime even when it is stripped, and the only conditions in there are the GIL's two: one
// to wait for it, and one to wait until another thread has taken it over.
bool is_of_gil(symbols::AddressSpace& space, std::uint64_t futex) {
  return symbols::variable_symbol(space, futex) == "_PyRuntime";
}

pid_t read_gil_holder(pid_t tid, std::uint64_t futex) {
  LiveMemory memory(tid);
  // The futexes moved within pthread_cond_t in version 2.41 of the C library.
  for (const std::uint64_t futex_offset : {40U, 32U}) {
    const auto gil = memory.value_at<GilHead>(futex - futex_offset - sizeof(GilHead));
    if (!gil || gil->locked != 1) continue;
    if (const pid_t holder = thread_of_state(memory, gil->last_holder)) return holder;
  }
  return 0;
}

}  // namespace cs::record
