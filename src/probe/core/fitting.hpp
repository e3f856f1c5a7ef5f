// SPDX-License-Identifier: MIT
//
// Fits an event to what this machine's PMUs accept, by trying it on them.
#pragma once

#include "perf_event.hpp"

namespace cyclescope::perf {

// On a hybrid CPU, this leaves the event an encoding for each type of core that has it, and gives it a timer
// for each other type. It also settles the levels for a PMU that cannot leave out the kernel. An event that
// cannot be opened at all is left as it is, so that opening it says why.
void fit_to_machine(Event& event) noexcept;

}  // namespace cyclescope::perf
