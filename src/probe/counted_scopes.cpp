// SPDX-License-Identifier: MIT
//
// Scopes that also take the recording's counters. These are read outside the timing, so they add nothing to
// it.
#include "names.hpp"
#include "process.hpp"
#include "ring.hpp"
#include "thread_events.hpp"

#include <algorithm>

struct cyclescope_thread_counters {
  cyclescope::perf::ThreadEvents events;
  std::uint32_t plan;
  std::uint64_t opening;  // differs for each time that any thread opens its counters
  bool busy;              // keeps a scope in a signal handler away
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
  counters->events.close();
  std::free(counters);
}

// After a dlclose, the key's destructor would be a jump into nothing.
__attribute__((destructor)) void forget_key() {
  if (has_key) pthread_key_delete(key);
  has_key = false;
}

void write_counts(Arena& arena, std::uint32_t name, std::uint32_t plan, const std::uint64_t* words,
                  std::uint32_t size) {
  Ring ring(arena);
  std::uint64_t* room = ring.reserve(2 + size);
  if (room == nullptr) return count_loss(arena, layout::Loss::counts);
  room[0] = layout::extended(layout::Type::counts, name, 1 + size);
  room[1] = plan;
  std::copy_n(words, size, room + 2);
  ring.publish(2 + size);
}

using Readings = std::array<perf::Reading, layout::max_counted>;

void finish(Arena* arena, const Counters& counters, const cyclescope_counted_scope& scope,
            const Readings& now, std::uint32_t good) {
  std::array<std::uint64_t, layout::max_counted> words;
  for (std::uint32_t i = 0; i < counters.events.size(); ++i) {
    words[i] = (good >> i & 1U) == 0 ? 0 : layout::pack(perf::count_between(scope.readings[i], now[i]));
  }
  if (arena != nullptr) write_counts(*arena, scope.name, counters.plan, words.data(), counters.events.size());
}

// The first use of any code or stack takes a page fault, which an outer scope would count.
void warm_up(Counters& counters) {
  perf::touch_stack();
  Readings now;
  finish(nullptr, counters, {}, now, counters.events.read(now.data()));
  for (const auto* code : {reinterpret_cast<const volatile char*>(&write_counts),
                           reinterpret_cast<const volatile char*>(&cyclescope_counted_end),
                           reinterpret_cast<const volatile char*>(&cyclescope_begin_slowly),
                           reinterpret_cast<const volatile char*>(&cyclescope_end_slowly)}) {
    static_cast<void>(*code);
  }
}

Counters* open_counters(Arena& arena, std::uint32_t plan) {
  pthread_once(&key_once, [] { has_key = pthread_key_create(&key, close_counters) == 0; });
  auto* counters = static_cast<Counters*>(std::calloc(1, sizeof(Counters)));
  if (counters == nullptr) return nullptr;
  counters->busy = true;
  cyclescope_this_threads_counters = counters;
  if (has_key) pthread_setspecific(key, counters);

  const layout::CountingPlan& wanted = arena.header.plans[plan % arena.header.plans.size()];
  const std::uint32_t size = std::min(wanted.size, layout::max_counted);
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

// Null if there is nothing to count, or this is a signal handler that interrupted the counting.
Counters* counters_for(Arena* arena) {
  Counters* counters = cyclescope_this_threads_counters;
  if (counters != nullptr && counters->busy) return nullptr;
  const std::uint32_t plan = arena == nullptr ? 0 : arena->header.plan.load(std::memory_order_acquire);
  if (counters != nullptr && counters->plan == plan && !counters->events.is_from_parent()) return counters;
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
  const probe::KeepErrno keep_errno;
  probe::Arena* arena = probe::recording_arena();
  probe::Counters* counters = probe::counters_for(arena);
  if (arena == nullptr) return;
  scope->name = probe::id_of(*arena, *site);
  scope->opening = 0;
  if (cyclescope_thread_writer->state != arena->header.gate.load(std::memory_order_relaxed)) {
    probe::Ring(*arena).reserve(1);  // A thread's first use of its ring is not the scope's doing.
  }
  if (counters != nullptr) {
    scope->opening = counters->opening;
    probe::set_busy(*counters, true);
    scope->good = counters->events.read(scope->readings);
    probe::set_busy(*counters, false);
  }
  scope->scope = cyclescope_begin(site);
}

void cyclescope_counted_end(cyclescope_counted_scope* scope) {
  cyclescope_end(&scope->scope);
  const probe::KeepErrno keep_errno;
  probe::Arena* arena = probe::recording_arena();
  if (arena == nullptr || !probe::began_in_this_recording(*arena, scope->scope.start)) return;
  probe::Counters* counters = cyclescope_this_threads_counters;
  if (counters != nullptr && !counters->busy && counters->opening == scope->opening) {
    probe::set_busy(*counters, true);
    probe::Readings now;
    const std::uint32_t good = scope->good & counters->events.read(now.data());
    probe::finish(arena, *counters, *scope, now, good);
    probe::set_busy(*counters, false);
  } else if (arena->header.plan.load(std::memory_order_relaxed) != 0) {
    probe::count_loss(*arena, cyclescope::layout::Loss::counts);
  }
}
