#include "counters/catalogue.hpp"

#include "base/text.hpp"
#include "counters/counter_set.hpp"
#include "counters/gpu_meters.hpp"
#include "counters/libpfm.hpp"
#include "kernel/proc_file.hpp"
#include "probe/core/event_names.hpp"

#include <fnmatch.h>

#include <filesystem>

namespace cs::counters {
namespace {

namespace fs = std::filesystem;

struct Entry {
  std::string name;
  std::string description;
  std::string block;
};

void add_sysfs_events(std::vector<Entry>& entries) {
  std::error_code ignored;
  std::set<fs::path> files;
  for (const auto& pmu : fs::directory_iterator(perf::pmu_folder, ignored)) {
    for (const auto& file : fs::directory_iterator(pmu.path() / "events", ignored)) {
      if (!file.path().has_extension()) files.insert(file.path());
    }
  }
  for (const fs::path& file : files) {
    const std::string pmu = file.parent_path().parent_path().filename();
    entries.push_back({fmt::format("{}/{}/", pmu, file.filename().string()),
                       "The kernel's name for " + kernel::read_file(file), pmu});
  }
}

std::vector<Entry> all_entries() {
  std::vector<Entry> entries;
  const auto add_generic = [&](std::uint32_t type, const char* block) {
    for (const perf::GenericEvent& event : perf::generic_events) {
      if (event.type == type)
        entries.push_back({std::string(event.name), std::string(event.description), block});
    }
  };
  add_generic(PERF_TYPE_SOFTWARE, "software");
  for (const std::span<const ProcCounter> table : {process_counters(), machine_counters()}) {
    for (const ProcCounter& counter : table) {
      if (!counter.description.empty())
        entries.push_back({std::string(counter.name), std::string(counter.description), "proc"});
    }
  }
  for (const ProcCounter& counter : gpu_counters())
    entries.push_back({std::string(counter.name), std::string(counter.description), "gpu"});
  add_generic(PERF_TYPE_HARDWARE, "hardware");
  constexpr std::array<std::string_view, perf::caches.size()> cache_words{
      "level 1 data cache", "level 1 instruction cache", "last-level cache", "data TLB",
      "instruction TLB",    "branch predictor",          "local memory node"};
  constexpr std::array<std::string_view, perf::cache_accesses.size()> access_words{
      "Loads from",         "Loads that missed", "Stores to",
      "Stores that missed", "Prefetches into",   "Prefetches that missed"};
  for (std::size_t cache = 0; cache < cache_words.size(); ++cache) {
    for (std::size_t access = 0; access < access_words.size(); ++access) {
      entries.push_back({fmt::format("{}-{}", perf::caches.at(cache), perf::cache_accesses.at(access)),
                         fmt::format("{} the {}", access_words.at(access), cache_words.at(cache)), "cache"});
    }
  }
  add_sysfs_events(entries);
  for (LibpfmEvent& event : libpfm_events())
    entries.push_back({std::move(event.name), std::move(event.description), std::move(event.pmu)});
  return entries;
}

Row try_entry(const Entry& entry, const kernel::Target& self, const kernel::Target& machine) {
  Counter counter;
  Cell event_id;
  try {
    const std::vector<Request> requests = parse_requests(std::vector{entry.name});
    const std::optional<perf::Event>& event = requests.front().event;
    const auto try_on = [&](const kernel::Target& target) {
      CounterSet set(target, {});
      set.add(requests);
      return set.members().front().counter;
    };
    counter = try_on(self);
    if (event) event_id = fmt::format("{:#x}", event->encodings[0].config[0]);
    if (event && !counter.problem.empty() && event->encodings[0].type >= PERF_TYPE_MAX &&
        try_on(machine).problem.empty()) {
      counter.problem.clear();
      counter.note = "only for the whole machine (-a)";
    }
  } catch (const Error& error) {
    counter.problem = error.what();
  }
  const bool works = counter.problem.empty();
  const char* device = entry.block == "gpu"                        ? "gpu"
                       : counter.origin == CounterOrigin::hardware ? "cpu"
                       : counter.origin == CounterOrigin::machine  ? "machine"
                                                                   : "process";
  return {entry.name,
          entry.description,
          cell_unless_empty(counter.unit),
          entry.block,
          event_id,
          device,
          works ? "yes" : "no",
          works ? "ok" : counter.problem,
          cell_unless_empty(counter.note)};
}

}  // namespace

bool matches_pattern(std::string_view pattern, const std::string& name, std::string_view block,
                     std::string_view description) {
  if (pattern.find_first_of("*?") != std::string_view::npos)
    return fnmatch(std::string(pattern).c_str(), name.c_str(), FNM_CASEFOLD) == 0;
  return contains_ignoring_case(name, pattern) || contains_ignoring_case(block, pattern) ||
         contains_ignoring_case(description, pattern);
}

std::vector<std::string> catalogue_names() {
  std::vector<std::string> names;
  for (Entry& entry : all_entries()) names.push_back(std::move(entry.name));
  return names;
}

Table catalogue(std::string_view pattern) {
  Table table({{"name", Style::text, "Name"},
               {"description", Style::text, "Description"},
               {"unit", Style::text, "Unit", true},
               {"block", Style::text, "Block"},
               {"event", Style::text, "Event", true},
               {"device", Style::text, "Device"},
               {"works", Style::text, ""},
               {"status", Style::text, "Status"},
               {"note", Style::text, ""}});
  const kernel::Target self(kernel::TargetKind::running, getpid());
  const kernel::Target machine(kernel::TargetKind::machine, 0);
  for (const Entry& entry : all_entries()) {
    if (matches_pattern(pattern, entry.name, entry.block, entry.description))
      table.add(try_entry(entry, self, machine));
  }
  return table;
}

}  // namespace cs::counters
