#include "counters/libpfm.hpp"

#ifdef CYCLESCOPE_HAS_LIBPFM

#include "probe/core/event_names.hpp"

#include <perfmon/pfmlib.h>

namespace cs::counters {
namespace {

namespace perf = cyclescope::perf;

// A copy of libpfm4's pfm_perf_encode_arg_t. The header that declares it brings a perf_event_attr of its own,
// which clashes with the kernel's.
struct EncodeArguments {
  perf_event_attr* attributes = nullptr;
  char** full_name = nullptr;
  std::size_t size = sizeof(EncodeArguments);
  int index = 0;
  int cpu = 0;
  int flags = 0;
  int padding = 0;
};

bool ready() {
  static const bool initialised = pfm_initialize() == PFM_SUCCESS;
  return initialised;
}

void add_event(int index, const char* pmu, std::vector<LibpfmEvent>& events) {
  pfm_event_info_t event{};
  event.size = sizeof event;
  if (pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS) return;
  const std::size_t before = events.size();
  for (int i = 0; i < event.nattrs; ++i) {
    pfm_event_attr_info_t mask{};
    mask.size = sizeof mask;
    if (pfm_get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &mask) != PFM_SUCCESS ||
        mask.type != PFM_ATTR_UMASK)
      continue;
    events.push_back({std::string(event.name) + ":" + mask.name, pmu, mask.desc});
  }
  if (events.size() == before) events.push_back({event.name, pmu, event.desc});
}

}  // namespace

std::vector<LibpfmEvent> libpfm_events() {
  std::vector<LibpfmEvent> events;
  for (int id = PFM_PMU_NONE; ready() && id < PFM_PMU_MAX; ++id) {
    pfm_pmu_info_t pmu{};
    pmu.size = sizeof pmu;
    if (pfm_get_pmu_info(static_cast<pfm_pmu_t>(id), &pmu) != PFM_SUCCESS) continue;
    if (pmu.is_present == 0 || pmu.type != PFM_PMU_TYPE_CORE) continue;
    for (int index = pmu.first_event; index != -1; index = pfm_get_event_next(index))
      add_event(index, pmu.name, events);
  }
  return events;
}

std::optional<perf::Event> find_libpfm_event(std::string_view name) {
  const perf::Levels levels = perf::take_modifiers(name);
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  EncodeArguments arguments{&attributes};
  const std::string text(name);
  if (text.find('\0') != std::string::npos || !ready() ||
      pfm_get_os_event_encoding(text.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &arguments) !=
          PFM_SUCCESS) {
    return std::nullopt;
  }
  return perf::Event{
      {{{attributes.type, {attributes.config, attributes.config1, attributes.config2}}}}, 1, levels};
}

}  // namespace cs::counters

#else

namespace cs::counters {

std::vector<LibpfmEvent> libpfm_events() { return {}; }

std::optional<cyclescope::perf::Event> find_libpfm_event(std::string_view /*name*/) { return std::nullopt; }

}  // namespace cs::counters

#endif
