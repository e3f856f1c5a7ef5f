// Tells a wait for CPython's global interpreter lock from other waits, and finds its holder.
#pragma once

#include "symbols/address_space.hpp"

namespace cs::record {

// `futex` is what a thread in pthread_cond_wait or pthread_cond_timedwait is blocked on.
bool is_of_gil(symbols::AddressSpace& space, std::uint64_t futex);

// The holder's id in the process's own PID namespace, or 0 if there is none or it cannot be proved. `tid` is
// any thread of the process.
pid_t read_gil_holder(pid_t tid, std::uint64_t futex);

}  // namespace cs::record
