// SPDX-License-Identifier: MIT
//
// Making and faulting in the memory of an arena, for both the probe and the recorder.
#pragma once

#include "layout.hpp"

namespace cyclescope::layout {

// Returns a sealed, empty arena that closes on exec, or -1 with errno set. It takes no memory until it is
// used.
int create_arena_file() noexcept;

// Moves a descriptor away from the low numbers that programs and shells take for granted. It closes on exec.
int move_out_of_the_way(int fd) noexcept;

// Faults in every page that recording touches, short of thousands of names, so that no timed call pays for
// one.
void fault_in(Arena& arena) noexcept;

}  // namespace cyclescope::layout
