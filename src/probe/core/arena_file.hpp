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

// Whether a shared page that has been read can then be written with no fault.
#if defined(__x86_64__)
inline constexpr bool reads_map_for_writes = true;
#else
inline constexpr bool reads_map_for_writes = false;
#endif

struct Region {
  void* start;
  std::size_t bytes;
};

// The pages that a recording touches, unless the program has thousands of names or the recorder falls behind.
// Those that are needed soonest come first.
std::array<Region, 6> usual_regions(Arena& arena) noexcept;

// The blocks that are not among them.
Region reserve_region(Arena& arena) noexcept;

// The whole huge pages that hold the usual blocks and the slots.
Region huge_region(Arena& arena) noexcept;

// These fault pages in ahead of their use, so that no timed call pays for a page fault.
void fault_in(Region region) noexcept;
// The usual regions.
void fault_in(Arena& arena) noexcept;
// As much of the usual regions as takes about a tenth of a millisecond. With huge pages that is all of them.
void fault_in_briefly(Arena& arena) noexcept;

}  // namespace cyclescope::layout
