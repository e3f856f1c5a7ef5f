// SPDX-License-Identifier: MIT
//
// Why the kernel would not open a perf event.
#pragma once

#include "perf_event.hpp"

namespace cyclescope::perf {

Reason explain_refusal(int error, const perf_event_attr& attributes, pid_t tid) noexcept;

// Something needs kernel.perf_event_paranoid at `needed` or less, unless the process is privileged. This
// returns the level that it would have to be lowered to for this process, or nothing if it is not in the way.
std::optional<int> paranoid_level_wanted(int needed) noexcept;

}  // namespace cyclescope::perf
