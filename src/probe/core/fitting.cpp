// SPDX-License-Identifier: MIT
#include "fitting.hpp"

#include "event_names.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>

namespace cyclescope::perf {
namespace {

bool is_rejected(const Encoding& encoding) {
  const int fd = open_event(attributes_for(encoding, Levels::user), 0, -1, -1);
  if (fd < 0) return errno == ENOENT || errno == EINVAL || errno == EOPNOTSUPP;
  close(fd);
  return false;
}

// Before Linux 6.6, arm64 cannot be told which PMU a generic event is for. Each PMU still lists the same
// event under a name of its own: the Arm architecture's, or Apple's.
constexpr std::array<std::array<const char*, 2>, 21> own_names{{
    {"cycles", "cpu_cycles"},
    {"cycles", "cycles"},
    {"instructions", "inst_retired"},
    {"instructions", "instructions"},
    {"cache-references", "l1d_cache"},
    {"cache-misses", "l1d_cache_refill"},
    {"branches", "br_retired"},
    {"branch-misses", "br_mis_pred"},
    {"bus-cycles", "bus_cycles"},
    {"stalled-cycles-frontend", "stall_frontend"},
    {"stalled-cycles-backend", "stall_backend"},
    {"L1-dcache-loads", "l1d_cache"},
    {"L1-dcache-load-misses", "l1d_cache_refill"},
    {"L1-icache-loads", "l1i_cache"},
    {"L1-icache-load-misses", "l1i_cache_refill"},
    {"dTLB-loads", "l1d_tlb"},
    {"dTLB-load-misses", "l1d_tlb_refill"},
    {"iTLB-loads", "l1i_tlb"},
    {"iTLB-load-misses", "l1i_tlb_refill"},
    {"branch-loads", "br_pred"},
    {"branch-load-misses", "br_mis_pred"},
}};

// The encoding itself if this type of core accepts it, or else the PMU's own for the same generic event.
std::optional<Encoding> as_accepted(const Encoding& encoding, const CoreTypes::Entry& core) {
  if (!is_rejected(encoding)) return encoding;
  for (const auto& [generic_name, own_name] : own_names) {
    const Encoding generic = find_plain_event(generic_name).value_or(Encoding()).on_pmu(core.type);
    if (generic.type != encoding.type || generic.config != encoding.config) continue;
    std::array<char, 128> name{};
    std::snprintf(name.data(), name.size(), "%s/%s/", core.name.data(), own_name);
    Event own;
    Reason unused{};
    if (parse_event(name.data(), own, unused) == Parsed::event && !is_rejected(own.encodings[0]))
      return own.encodings[0];
  }
  return std::nullopt;
}

void fit_to_core_types(Event& event, const CoreTypes& types) {
  Event fitted{{}, 0, event.levels};
  CoreTypes others{};
  for (const CoreTypes::Entry& core : types) {
    const Encoding* const begin = event.encodings.data();
    const Encoding* const end = begin + event.encoding_count;
    const Encoding* wanted =
        std::find_if(begin, end, [&](const Encoding& encoding) { return encoding.pmu() == core.type; });
    // A top-down metric cannot be tried by itself.
    const std::optional<Encoding> accepted = wanted == end                  ? std::nullopt
                                             : wanted->is_top_down_metric() ? std::optional(*wanted)
                                                                            : as_accepted(*wanted, core);
    if (accepted) {
      fitted.encodings[fitted.encoding_count++] = *accepted;
    } else {
      others.entries[others.count++] = core;
    }
  }
  if (fitted.encoding_count == 0) return;
  for (const CoreTypes::Entry& core : others) {
    const Encoding cycles = Encoding{PERF_TYPE_HARDWARE, {PERF_COUNT_HW_CPU_CYCLES}}.on_pmu(core.type);
    if (const std::optional<Encoding> timer = as_accepted(cycles, core))
      fitted.encodings[fitted.part_count()] = *timer;
  }
  event = fitted;
}

}  // namespace

void fit_to_machine(Event& event) noexcept {
  if (event.is_software()) return;
  if (kind_of_pmu(event.encodings[0].type) == PmuKind::of_cores) {
    fit_to_core_types(event, find_core_types());
  } else if (event.levels == Levels::unsaid && is_rejected(event.encodings[0])) {
    event.levels = Levels::both;
  }
}

}  // namespace cyclescope::perf
