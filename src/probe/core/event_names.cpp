// SPDX-License-Identifier: MIT
#include "event_names.hpp"

#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cstdio>

namespace cyclescope::perf {

constexpr std::uint32_t software = PERF_TYPE_SOFTWARE;
constexpr std::uint32_t hardware = PERF_TYPE_HARDWARE;

constexpr std::array<GenericEvent, 20> generic_events{{
    {"task-clock", "", software, PERF_COUNT_SW_TASK_CLOCK, "Time on a CPU"},
    {"cpu-clock", "", software, PERF_COUNT_SW_CPU_CLOCK, "Time on a CPU, by that CPU's own timer"},
    {"page-faults", "faults", software, PERF_COUNT_SW_PAGE_FAULTS, "Page faults of every kind"},
    {"minor-faults", "", software, PERF_COUNT_SW_PAGE_FAULTS_MIN, "Page faults that needed no disk"},
    {"major-faults", "", software, PERF_COUNT_SW_PAGE_FAULTS_MAJ, "Page faults that waited for a disk"},
    {"context-switches", "cs", software, PERF_COUNT_SW_CONTEXT_SWITCHES, "Times that a thread left its CPU"},
    {"cpu-migrations", "migrations", software, PERF_COUNT_SW_CPU_MIGRATIONS, "Moves from one CPU to another"},
    {"alignment-faults", "", software, PERF_COUNT_SW_ALIGNMENT_FAULTS,
     "Unaligned accesses that the kernel fixed up"},
    {"emulation-faults", "", software, PERF_COUNT_SW_EMULATION_FAULTS,
     "Instructions that the kernel emulated"},
    {"cgroup-switches", "", software, 11, "Context switches to a task in another cgroup"},
    {"cycles", "cpu-cycles", hardware, PERF_COUNT_HW_CPU_CYCLES,
     "Core cycles, which follow the CPU's frequency"},
    {"instructions", "", hardware, PERF_COUNT_HW_INSTRUCTIONS, "Retired instructions"},
    {"cache-references", "", hardware, PERF_COUNT_HW_CACHE_REFERENCES,
     "Cache accesses, usually of the last level"},
    {"cache-misses", "", hardware, PERF_COUNT_HW_CACHE_MISSES, "Cache misses, usually of the last level"},
    {"branches", "branch-instructions", hardware, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "Retired branches"},
    {"branch-misses", "", hardware, PERF_COUNT_HW_BRANCH_MISSES, "Mispredicted branches"},
    {"bus-cycles", "", hardware, PERF_COUNT_HW_BUS_CYCLES, "Cycles of the bus clock"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", hardware, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND,
     "Cycles in which no instruction was issued"},
    {"stalled-cycles-backend", "idle-cycles-backend", hardware, PERF_COUNT_HW_STALLED_CYCLES_BACKEND,
     "Cycles in which no instruction retired"},
    {"ref-cycles", "", hardware, PERF_COUNT_HW_REF_CPU_CYCLES, "Cycles on a CPU at the nominal frequency"},
}};

namespace {

using Text = std::string_view;
using Buffer = PmuFiles::Buffer;

// Takes the text up to a separator. It avoids Text::substr, which can throw, and so would need the C++
// runtime.
Text take_until(Text& text, char separator) {
  const std::size_t size = std::min(text.find(separator), text.size());
  const Text first(text.data(), size);
  text.remove_prefix(std::min(size + 1, text.size()));
  return first;
}

int width(Text text) { return static_cast<int>(std::min<std::size_t>(text.size(), 100)); }

bool same_name(Text a, Text b) {
  return !a.empty() && a.size() == b.size() && strncasecmp(a.data(), b.data(), a.size()) == 0;
}

std::optional<std::uint64_t> number_in(Text text, int base = 10) {
  if (text.size() > 2 && text[0] == '0' && (text[1] == 'x' || text[1] == 'X')) {
    text.remove_prefix(2);
    base = 16;
  }
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<Levels> levels_in(Text modifiers) {
  if (modifiers == "u") return Levels::user;
  if (modifiers == "k") return Levels::kernel;
  if (modifiers == "uk" || modifiers == "ku") return Levels::both;
  return std::nullopt;
}

std::optional<std::size_t> config_word(Text name) {
  if (name == "config") return 0;
  if (name == "config1") return 1;
  if (name == "config2") return 2;
  return std::nullopt;
}

// A format such as "config:0-7,32-35" says which bits take the value, lowest first.
bool place_bits(Text format, std::uint64_t value, Encoding& encoding) {
  const std::optional<std::size_t> word = config_word(take_until(format, ':'));
  while (word && !format.empty()) {
    Text range = take_until(format, ',');
    const std::optional<std::uint64_t> low = number_in(take_until(range, '-'));
    const std::optional<std::uint64_t> high = range.empty() ? low : number_in(range);
    if (!low || !high || *high > 63) return false;
    for (std::uint64_t bit = *low; bit <= *high; ++bit, value >>= 1U) {
      encoding.config[*word] = (encoding.config[*word] & ~(1ULL << bit)) | (value & 1U) << bit;
    }
  }
  return word && value == 0;
}

bool apply_term(const PmuFiles& pmu, Text term, Encoding& encoding, Reason& reason) {
  const bool has_value = term.find('=') != Text::npos;
  const Text key = take_until(term, '=');
  const auto fail = [&](const char* what) {
    std::snprintf(reason.data(), reason.size(), "the term '%.*s' of the PMU '%.*s' %s", width(key),
                  key.data(), width(pmu.name), pmu.name.data(), what);
    return false;
  };
  if (key == "name") return true;
  const std::optional<std::uint64_t> value = has_value ? number_in(term) : 1;
  if (!value) return fail("needs a number");
  if (const std::optional<std::size_t> word = config_word(key)) {
    encoding.config[*word] = *value;
    return true;
  }
  Buffer buffer{};
  const Text format = pmu.read("format/", key, buffer);
  if (format.empty()) return fail("does not exist");
  return place_bits(format, *value, encoding) || fail("is too narrow for its value");
}

// A core's PMU also takes a plain name that it does not list, as in cpu_core/cycles/. Only a name may follow.
std::optional<Encoding> find_plain_term(const PmuFiles& pmu, std::uint32_t type, Text terms) {
  const Text first = take_until(terms, ',');
  const std::optional<Encoding> plain = find_plain_event(first);
  Buffer buffer{};
  if (!plain || plain->type == software || !pmu.is_of_cores() || !pmu.read("events/", first, buffer).empty())
    return std::nullopt;
  while (!terms.empty()) {
    if (Text term = take_until(terms, ','); take_until(term, '=') != "name") return std::nullopt;
  }
  return plain->is_generic() && find_core_types(pmu.folder).count == 0 ? *plain : plain->on_pmu(type);
}

Parsed parse_pmu_event(Text name, Event& event, Reason& reason, const char* pmus) {
  if (std::count(name.begin(), name.end(), '/') != 2) {
    std::snprintf(reason.data(), reason.size(), "a PMU's event is written pmu/term=value,.../");
    return Parsed::invalid;
  }
  const PmuFiles pmu{pmus, take_until(name, '/')};
  Text terms = take_until(name, '/');
  const std::optional<std::uint32_t> type = pmu.type();
  if (!type || (!name.empty() && !levels_in(name))) {
    const Text wrong = type ? name : pmu.name;
    std::snprintf(reason.data(), reason.size(), "%s '%.*s'",
                  type ? "the modifiers are u and k, not" : "this machine has no PMU named", width(wrong),
                  wrong.data());
    return Parsed::invalid;
  }
  event.levels = levels_in(name).value_or(event.levels);
  Encoding& encoding = event.encodings[event.encoding_count++];
  if (const std::optional<Encoding> plain = find_plain_term(pmu, *type, terms)) {
    encoding = *plain;
    return Parsed::event;
  }
  encoding.type = *type;
  while (!terms.empty()) {
    const Text term = take_until(terms, ',');
    Buffer buffer{};
    Text meaning = pmu.read("events/", term, buffer);
    if (meaning.empty()) meaning = term;
    while (!meaning.empty()) {
      if (!apply_term(pmu, take_until(meaning, ','), encoding, reason)) return Parsed::invalid;
    }
  }
  return Parsed::event;
}

}  // namespace

std::optional<Encoding> find_plain_event(Text name) noexcept {
  for (const GenericEvent& generic : generic_events) {
    if (same_name(name, generic.name) || same_name(name, generic.alias))
      return Encoding{generic.type, {generic.config}};
  }
  for (std::uint64_t cache = 0; cache < caches.size(); ++cache) {
    const std::size_t size = caches[cache].size();
    if (name.size() <= size || name[size] != '-' || !same_name({name.data(), size}, caches[cache])) continue;
    for (std::uint64_t access = 0; access < cache_accesses.size(); ++access) {
      if (same_name({name.data() + size + 1, name.size() - size - 1}, cache_accesses[access])) {
        return Encoding{PERF_TYPE_HW_CACHE, {cache | access / 2 << 8U | access % 2 << 16U}};
      }
    }
  }
  if (name.empty() || name[0] != 'r') return std::nullopt;
  name.remove_prefix(1);
  const std::optional<std::uint64_t> raw = number_in(name, 16);
  return raw ? std::optional(Encoding{PERF_TYPE_RAW, {*raw}}) : std::nullopt;
}

Levels take_modifiers(Text& name) noexcept {
  const std::size_t colon = name.rfind(':');
  if (colon == Text::npos) return Levels::unsaid;
  const std::optional<Levels> levels = levels_in({name.data() + colon + 1, name.size() - colon - 1});
  if (levels) name.remove_suffix(name.size() - colon);
  return levels.value_or(Levels::unsaid);
}

Parsed parse_event(Text name, Event& event, Reason& reason, const char* pmus) noexcept {
  event = {};
  event.levels = take_modifiers(name);
  if (name.find('/') != Text::npos) return parse_pmu_event(name, event, reason, pmus);
  if (const std::optional<Encoding> encoding = find_plain_event(name)) {
    for (const CoreTypes::Entry& core : encoding->type == software ? CoreTypes() : find_core_types(pmus))
      event.encodings[event.encoding_count++] = encoding->on_pmu(core.type);
    if (event.encoding_count == 0) event.encodings[event.encoding_count++] = *encoding;
    return Parsed::event;
  }
  if (Text modifiers = name; find_plain_event(take_until(modifiers, ':'))) {
    std::snprintf(reason.data(), reason.size(), "the modifiers are u and k, not '%.*s'", width(modifiers),
                  modifiers.data());
    return Parsed::invalid;
  }
  std::snprintf(reason.data(), reason.size(), "there is no event named '%.*s'", width(name), name.data());
  return Parsed::unknown_name;
}

}  // namespace cyclescope::perf
