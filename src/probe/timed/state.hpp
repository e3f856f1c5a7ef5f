// SPDX-License-Identifier: MIT
//
// What the library's files share. It is compiled to touch no vector register, so a hook has to save those
// only around code that calls the C library.
#pragma once

#include "plan.hpp"
#include "stubs.h"

#include <cyclescope/detail/fast_path.h>

#pragma GCC visibility push(hidden)

namespace cyclescope::timed {

// A patched function.
struct Site {
  cyclescope_site scope;
  std::uintptr_t body;  // its displaced instructions
  plan::Role role;
};

// The kernel wipes it in the child of a fork, however that was made and before any handler runs.
struct alignas(4096) SinceFork {
  std::uint32_t prepared_gate;
  int pid;
};

struct Process {
  bool is_connected;
  bool has_cycle_clock;
  bool is_stopped;  // the recorder has found that no more calls can be timed safely
  plan::Tally* tally;
  std::uintptr_t main_thread;  // its thread pointer
  std::uintptr_t main_stack_top;
  std::uintptr_t stack_bytes;
};

struct Thread {
  bool is_in_own_work;  // signals are blocked, so any call is the library's own
  bool is_exiting;
  std::uint8_t slow_depth;
};

extern SinceFork since_fork;
extern Process process;
extern __thread Thread this_thread;

inline void count_loss(plan::Loss loss, std::uint64_t count = 1) {
  if (process.tally != nullptr)
    __atomic_fetch_add(&process.tally->losses[static_cast<std::size_t>(loss)], count, __ATOMIC_RELAXED);
}

// The C library's wrappers may be timed or replaced, and set errno. It returns -errno on failure.
template <typename... Arguments>
long system_call(long number, Arguments... arguments) {
  const long all[6] = {(long)arguments...};
  register long fourth asm("r10") = all[3];
  register long fifth asm("r8") = all[4];
  register long sixth asm("r9") = all[5];
  asm volatile("syscall"
               : "+a"(number)
               : "D"(all[0]), "S"(all[1]), "d"(all[2]), "r"(fourth), "r"(fifth), "r"(sixth)
               : "rcx", "r11", "memory");
  return number;
}

template <typename Type>
Type* pointer_to(std::uintptr_t address) {
  return reinterpret_cast<Type*>(address);  // NOLINT(performance-no-int-to-ptr)
}

inline std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

inline std::uintptr_t thread_pointer() {
  std::uintptr_t value = 0;
  asm("mov %%fs:0, %0" : "=r"(value));
  return value;
}

// Has the child of each fork own its memory at once, before a child of its posix_spawn can pass for it.
void follow_forks();
// Gives the thread its ring, and the site, if there is one, its name. Returns false if it cannot write.
bool prepare(Site* site);
// Whether the address is in a program or a library, and not in code that was generated.
bool is_in_module(std::uintptr_t address);
// Patches the modules that are new, and forgets those that have gone.
void follow_modules();
// Touches the tables that every call uses, so that no call has to fault them in.
void fault_in_tables();

}  // namespace cyclescope::timed

extern "C" {
void cyclescope_timed_enter();
void cyclescope_timed_keeping_vectors(void (*function)(void*), void* argument);
extern const char cyclescope_timed_stubs[];
extern std::uintptr_t cyclescope_timed_return_addresses[1U << STUB_BITS];
extern std::uint64_t cyclescope_timed_vector_bytes;
}

#pragma GCC visibility pop
