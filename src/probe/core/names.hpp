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

inline std::uint32_t id_of(layout::Arena& arena, cyclescope_site& site) noexcept {
  std::uint32_t id = __atomic_load_n(&site.id, __ATOMIC_ACQUIRE);
  if (id == 0) {
    id = intern(arena, layout::NameKind::scope, view_of(site.name), {site.file, site.line});
    __atomic_store_n(&site.id, id, __ATOMIC_RELEASE);
  }
  return id;
}

}  // namespace cyclescope::probe
