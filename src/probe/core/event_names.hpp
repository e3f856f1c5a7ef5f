// SPDX-License-Identifier: MIT
//
// Event names as perf writes them: generic and cache names, rNNN and pmu/term=value/, with :u and :k.
#pragma once

#include "pmus.hpp"

namespace cyclescope::perf {

struct GenericEvent {
  std::string_view name;
  std::string_view alias;
  std::uint32_t type;
  std::uint64_t config;
  std::string_view description;
};

extern const std::array<GenericEvent, 20> generic_events;

// A cache event is a cache and an access, joined by a hyphen. Their indexes make up its config.
inline constexpr std::array<std::string_view, 7> caches{"L1-dcache", "L1-icache", "LLC", "dTLB",
                                                        "iTLB",      "branch",    "node"};
inline constexpr std::array<std::string_view, 6> cache_accesses{
    "loads", "load-misses", "stores", "store-misses", "prefetches", "prefetch-misses"};

enum class Parsed : std::uint8_t {
  event,
  unknown_name,  // it has none of these forms, and may be a name that libpfm4 knows
  invalid,
};

// Fills in `event`, or else `reason`. `pmus` is the folder in which the kernel describes its PMUs.
Parsed parse_event(std::string_view name, Event& event, Reason& reason,
                   const char* pmus = pmu_folder) noexcept;

// A generic, cache or raw name, with no modifiers and for no PMU in particular.
std::optional<Encoding> find_plain_event(std::string_view name) noexcept;

// Takes ":u", ":k" or ":uk" off the end of a name.
Levels take_modifiers(std::string_view& name) noexcept;

}  // namespace cyclescope::perf
