// SPDX-License-Identifier: MIT
#include "../core/names.hpp"
#include "../core/ring.hpp"
#include "own_work.hpp"

#include <dlfcn.h>

std::uint64_t cyclescope_timed_vector_bytes;

namespace cyclescope::timed {

SinceFork since_fork;
Process process;
__thread Thread this_thread;

bool prepare(Site* site) {
  const OwnWork own_work;
  const auto pid = static_cast<int>(system_call(SYS_getpid));
  if (since_fork.pid == 0) {
    probe::after_fork_in_child();
    since_fork.pid = pid;
  }
  // The child of a vfork has its parent's memory, where a ring of its own would pass for the parent's.
  if (since_fork.pid != pid) return false;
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
