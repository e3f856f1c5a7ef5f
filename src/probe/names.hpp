// SPDX-License-Identifier: MIT
//
// The shared table of names. It lies outside the rings, so a name outlives an overflow and a dlclose.
#pragma once

#include "layout.hpp"

#include <string_view>

namespace cyclescope::probe {

struct SourceLine {
  const char* file = nullptr;
  std::uint32_t line = 0;
};

// Returns the name's id, adding it if it is new. It takes no lock, and never returns 0.
std::uint32_t intern(layout::Arena& arena, layout::NameKind kind, std::string_view name,
                     SourceLine source = {}) noexcept;

inline std::string_view view_of(const char* text) noexcept { return text == nullptr ? "(null)" : text; }

}  // namespace cyclescope::probe
