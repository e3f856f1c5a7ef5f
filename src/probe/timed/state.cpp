// SPDX-License-Identifier: MIT
#include "../core/names.hpp"
#include "../core/ring.hpp"
#include "own_work.hpp"

#include <dlfcn.h>
#include <pthread.h>

std::uint64_t cyclescope_timed_vector_bytes;

namespace cyclescope::timed {

SinceFork since_fork;
Process process;
__thread Thread this_thread;

namespace {

// The child of a vfork has its parent's memory, where a ring of its own would pass for the parent's. After a
// fork, the first to ask is taken for the owner.
bool owns_its_memory() {
  const auto pid = static_cast<int>(system_call(SYS_getpid));
  if (since_fork.pid == 0) {
    probe::after_fork_in_child();
    since_fork.pid = pid;
  }
  return since_fork.pid == pid;
}

}  // namespace

void follow_forks() {
  owns_its_memory();
  pthread_atfork(nullptr, nullptr, [] {
    const OwnWork own_work;
    owns_its_memory();
  });
}

bool prepare(Site* site) {
  const OwnWork own_work;
  if (!owns_its_memory()) return false;
  layout::Arena* arena = probe::recording_arena();
  if (arena == nullptr) return true;
  const probe::Ring ring(*arena);
  if (site != nullptr) probe::id_of(*arena, site->scope);
  process.has_cycle_clock = arena->header.clock == detail::Clock::cycles;
  since_fork.prepared_gate = arena->header.gate.load();
  return true;
}

bool is_in_module(std::uintptr_t address) {
#if __GLIBC_PREREQ(2, 35)
  dl_find_object found{};
  return _dl_find_object(pointer_to<void>(address), &found) == 0;
#else
  return address != 0;
#endif
}

}  // namespace cyclescope::timed
