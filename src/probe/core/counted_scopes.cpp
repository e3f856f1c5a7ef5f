// SPDX-License-Identifier: MIT
//
// Scopes that also take the recording's counters. These are read outside the timing, so they add nothing to
// it.
#include "names.hpp"
#include "packed_count.hpp"
#include "process.hpp"
#include "ring.hpp"
#include "thread_events.hpp"

#include <algorithm>

struct cyclescope_thread_counters {
  cyclescope::perf::ThreadEvents events;
  std::uint32_t plan;
  std::uint64_t opening;  // a number that is new each time any thread opens its counters
  std::uint64_t checked_at;
  bool busy;  // keeps a scope in a signal handler from using the counters meanwhile
};

__thread cyclescope_thread_counters* cyclescope_this_threads_counters = nullptr;

namespace cyclescope::probe {
namespace {

using layout::Arena;
using Counters = cyclescope_thread_counters;

pthread_once_t key_once = PTHREAD_ONCE_INIT;
pthread_key_t key;
bool has_key = false;
std::atomic<std::uint64_t> openings{0};

void close_counters(void* /*value*/ = nullptr) {
  Counters* counters = cyclescope_this_threads_counters;
  if (counters == nullptr) return;
  cyclescope_this_threads_counters = nullptr;
  const NoCancellation no_cancellation;
  counters->events.close();
  std::free(counters);
}

// Deletes the key when the library is unloaded, since after a dlclose its destructor would be a jump into
// unmapped code. Only the calling thread's counters can be closed here.
__attribute__((destructor)) void forget_key() {
  if (const Counters* counters = cyclescope_this_threads_counters; counters != nullptr && !counters->busy)
    close_counters();
  if (has_key) pthread_key_delete(key);
  has_key = false;
}

using Readings = std::array<perf::Reading, layout::max_counted>;

constexpr std::uint32_t header_words = 2;

[[gnu::always_inline]] inline void fill_record(std::uint64_t* room, const Counters& counters,
                                               const cyclescope_counted_scope& scope, const Readings& now,
                                               std::uint32_t good) {
  const std::uint32_t size = counters.events.size();
  room[0] = layout::extended(layout::Type::counts, scope.name, 1 + size);
  room[1] = counters.plan;
  for (std::uint32_t i = 0; i < size; ++i) {
    const cyclescope_count count =
        (good >> i & 1U) == 0 ? cyclescope_count{} : perf::count_between(scope.readings[i], now[i]);
    room[header_words + i] =
        (count.present == 0 ? PackedCount() : PackedCount::of(count.value, count.coverage)).word();
  }
}

[[gnu::noinline]] void write_slowly(Arena& arena, const Counters& counters,
                                    const cyclescope_counted_scope& scope, const Readings& now,
                                    std::uint32_t good) {
  const KeepErrno keep_errno;
  Ring ring(arena);
  std::uint64_t* room = ring.reserve(header_words + counters.events.size());
  if (room == nullptr) return count_loss(arena, layout::Loss::counts);
  fill_record(room, counters, scope, now, good);
  ring.publish(header_words + counters.events.size());
}

// Writes the counts record directly in the usual case, as a plain scope's inline code does, and leaves every
// other case to Ring.
void write_counts(Arena& arena, const Counters& counters, const cyclescope_counted_scope& scope,
                  const Readings& now, std::uint32_t good) {
  cyclescope_writer* writer = cyclescope_thread_writer;
  const std::uint32_t open = arena.header.gate.load(std::memory_order_relaxed);
  const std::uint32_t words = header_words + counters.events.size();
  std::uint32_t position = 0;
  if (open == 0 || writer->state != open || cyclescope_take_writer(writer, open, &position) == 0)
    return write_slowly(arena, counters, scope, now, good);
  const bool fits = position % layout::block_words + words < layout::block_words;
  if (fits) {
    fill_record(&arena.pool[position % layout::pool_words], counters, scope, now, good);
    __atomic_store_n(&writer->position, position + words, __ATOMIC_RELEASE);
  }
  std::atomic_signal_fence(std::memory_order_seq_cst);
  __atomic_store_n(&writer->state, open, __ATOMIC_RELAXED);
  if (!fits) write_slowly(arena, counters, scope, now, good);
}

// The first use of any code or stack takes a page fault, which an outer scope would count, so they are
// touched now.
void warm_up(Counters& counters) {
  perf::touch_stack();
  Readings now;
  counters.events.read(now.data());
  for (const auto* code : {reinterpret_cast<const volatile char*>(&write_slowly),
                           reinterpret_cast<const volatile char*>(&cyclescope_counted_end),
                           reinterpret_cast<const volatile char*>(&cyclescope_begin_slowly),
                           reinterpret_cast<const volatile char*>(&cyclescope_end_slowly)}) {
    static_cast<void>(*code);
  }
}

Counters* open_counters(Arena& arena, std::uint32_t plan) {
  const NoCancellation no_cancellation;
  pthread_once(&key_once, [] { has_key = pthread_key_create(&key, close_counters) == 0; });
  auto* counters = static_cast<Counters*>(std::calloc(1, sizeof(Counters)));
  if (counters == nullptr) return nullptr;
  counters->busy = true;
  cyclescope_this_threads_counters = counters;
  if (has_key) pthread_setspecific(key, counters);

  const layout::CountingPlan& wanted = arena.header.plans[plan % arena.header.plans.size()];
  const std::uint32_t size = std::min(wanted.size, layout::max_counted);
  if (arena.header.shares_registers.load(std::memory_order_relaxed) == 0) counters->events.keep_registers();
  for (std::uint32_t i = 0; i < size; ++i) {
    const layout::CountingPlan::Entry entry = wanted.entries[i];
    perf::Reason unused;
    entry.usage != perf::Usage::none ? counters->events.add(entry.usage)
                                     : counters->events.add(entry.event, unused);
  }
  counters->plan = plan;
  counters->opening = ++openings;
  warm_up(*counters);
  counters->busy = false;
  return counters;
}

// Whether the counters' descriptors are still ours. Reading one that the program has closed and reused would
// take the program's data. Checking costs a system call, so an answer is trusted for a while, but for less
// time than it takes to close ours and open hundreds of files.
bool has_its_descriptors(const Arena& arena, Counters& counters) {
  constexpr std::uint64_t trusted_ticks = 1U << 17U;
  const std::uint64_t ticks = now(arena);
  if (ticks - counters.checked_at < trusted_ticks) return true;
  const KeepErrno keep_errno;
  if (counters.events.has_lost_a_descriptor()) return false;
  counters.checked_at = ticks;
  return true;
}

// Returns this thread's counters for the current plan. They are null if there is nothing to count, or if the
// caller is a signal handler that interrupted the counting.
Counters* counters_for(Arena* arena) {
  Counters* counters = cyclescope_this_threads_counters;
  if (counters != nullptr && counters->busy) return nullptr;
  const std::uint32_t plan = arena == nullptr ? 0 : arena->header.plan.load(std::memory_order_acquire);
  if (counters != nullptr && counters->plan == plan && !counters->events.is_from_parent() &&
      has_its_descriptors(*arena, *counters))
    return counters;
  const KeepErrno keep_errno;
  close_counters();
  return plan == 0 ? nullptr : open_counters(*arena, plan);
}

void set_busy(Counters& counters, bool busy) {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  counters.busy = busy;
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

}  // namespace
}  // namespace cyclescope::probe

namespace probe = cyclescope::probe;

void cyclescope_counted_begin(cyclescope_counted_scope* scope, cyclescope_site* site) {
  probe::Arena* arena = probe::recording_arena();
  probe::Counters* counters = probe::counters_for(arena);
  if (arena == nullptr) return;
  scope->name = probe::id_of(*arena, *site);
  scope->opening = 0;
  if (cyclescope_thread_writer->state != arena->header.gate.load(std::memory_order_relaxed)) {
    const probe::KeepErrno keep_errno;
    // A thread's first use of its ring comes before the counters are read, so that the scope is not charged
    // for it.
    probe::Ring(*arena).reserve(1);
  }
  if (counters != nullptr) {
    scope->opening = counters->opening;
    probe::set_busy(*counters, true);
    scope->good = counters->events.read(scope->readings);
    probe::set_busy(*counters, false);
  }
  // The fields are copied one by one. A copy of the whole struct would wait for the stores that have just
  // filled it.
  const auto [nesting, start, covered, name] = cyclescope_begin(site);
  scope->scope = {nesting, start, covered, name};
}

void cyclescope_counted_end(cyclescope_counted_scope* scope) {
  cyclescope_end(&scope->scope);
  probe::Arena* arena = probe::recording_arena();
  if (arena == nullptr || !probe::began_in_this_recording(*arena, scope->scope.start)) return;
  probe::Counters* counters = cyclescope_this_threads_counters;
  if (counters != nullptr && !counters->busy && counters->opening == scope->opening &&
      probe::has_its_descriptors(*arena, *counters)) {
    probe::set_busy(*counters, true);
    probe::Readings now;
    const std::uint32_t good = scope->good & counters->events.read(now.data());
    probe::write_counts(*arena, *counters, *scope, now, good);
    probe::set_busy(*counters, false);
  } else if (arena->header.plan.load(std::memory_order_relaxed) != 0) {
    probe::count_loss(*arena, cyclescope::layout::Loss::counts);
  }
}
