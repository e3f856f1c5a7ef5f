// SPDX-License-Identifier: MIT
//
// Carries out a module's plan.
#pragma once

#include "channel.hpp"

namespace cyclescope::timed {

struct Region {
  std::uintptr_t start;
  std::uintptr_t end;
};

// Reads the plan, and patches the module, whose code no thread may be running. Returns the memory that its
// patches need for as long as it is loaded. `is_first` says that no other module's constructor has run yet.
Region patch_module(Channel& channel, std::uintptr_t bias, Region module, bool is_first);

void unmap(Region region);

}  // namespace cyclescope::timed
