#include "counters/request.hpp"

#include "base/text.hpp"
#include "counters/catalogue.hpp"
#include "counters/gpu_meters.hpp"
#include "counters/libpfm.hpp"
#include "probe/core/event_names.hpp"

namespace cs::counters {
namespace {

namespace perf = cyclescope::perf;

// Splits a list at its commas, except for those between a PMU's slashes or between braces.
std::vector<std::string_view> split_list(std::string_view list) {
  std::vector<std::string_view> items;
  bool in_terms = false;
  bool in_group = false;
  std::size_t start = 0;
  for (std::size_t i = 0; i <= list.size(); ++i) {
    const char character = i < list.size() ? list[i] : ',';
    if (character == '/') in_terms = !in_terms;
    if (character == '{' || character == '}') {
      if (in_group != (character == '}')) throw Error("the braces in '{}' do not pair up", list);
      in_group = !in_group;
    }
    if (character != ',' || ((in_terms || in_group) && i < list.size())) continue;
    items.push_back(trim(list.substr(start, i - start)));
    if (items.back().empty()) throw Error("a counter's name is missing in '{}'", list);
    start = i + 1;
  }
  if (in_group) throw Error("the braces in '{}' do not pair up", list);
  return items;
}

// As in perf, the term name=x in pmu/...,name=x/ chooses the counter's name.
std::string shown_name(std::string_view text) {
  const auto parts = split(text, '/');
  if (parts.size() == 3) {
    constexpr std::string_view key = "name=";
    for (const std::string_view term : split(parts[1], ',')) {
      if (term.starts_with(key) && term != key) return std::string(term.substr(key.size()));
    }
  }
  return std::string(text);
}

// Returns a note on what one count is worth, if the kernel gives the event a scale, as it does for energy.
std::string scale_of(std::string_view text) {
  const auto parts = split(text, '/');
  const std::string path = parts.size() == 3 ? fmt::format("{}/{}/events/{}", perf::pmu_folder, parts[0],
                                                           split(parts[1], ',').front())
                                             : "";
  const std::string scale = path.empty() ? "" : kernel::read_file(path + ".scale");
  return scale.empty()
             ? ""
             : std::string(trim(fmt::format("one count is {} {}", scale, kernel::read_file(path + ".unit"))));
}

Request parse_one(std::string_view text) {
  for (const std::span<const ProcCounter> table : {process_counters(), machine_counters(), gpu_counters()}) {
    for (const ProcCounter& counter : table) {
      if (counter.name == text && !counter.description.empty())
        return {std::string(text), std::nullopt, &counter};
    }
  }
  perf::Event event;
  perf::Reason reason{};
  const perf::Parsed parsed = perf::parse_event(text, event, reason);
  if (parsed == perf::Parsed::event)
    return {.name = shown_name(text), .event = event, .note = scale_of(text)};
  if (parsed == perf::Parsed::invalid) throw Error("cannot count '{}': {}", text, reason.data());
  if (const std::optional<perf::Event> known = find_libpfm_event(text)) return {std::string(text), known};
  throw Error("there is no counter named '{}'.{} 'cyclescope list' shows them all", text,
              suggest(text, catalogue_names()));
}

std::vector<Request> parse_item(std::string_view item) {
  if (!item.starts_with('{')) return {parse_one(item)};
  const std::size_t close = item.find('}');
  const std::string_view modifiers = item.substr(close + 1);
  if (std::string_view rest = modifiers;
      !rest.empty() && (perf::take_modifiers(rest) == perf::Levels::unsaid || !rest.empty())) {
    throw Error("only :u or :k may follow a group, not '{}'", modifiers);
  }
  std::vector<Request> group;
  for (const std::string_view member : split_list(item.substr(1, close - 1))) {
    std::string_view bare = member;
    const bool has_its_own = perf::take_modifiers(bare) != perf::Levels::unsaid;
    Request request = parse_one(fmt::format("{}{}", member, has_its_own ? "" : modifiers));
    if (!request.event) throw Error("'{}' is not a perf event, so it cannot be in a group", member);
    request.follows_leader = !group.empty();
    group.push_back(std::move(request));
  }
  return group;
}

bool is_repeat(const Request& request, const std::vector<Request>& earlier) {
  const auto what_it_counts = [](const Request& any) {
    const perf::Event event = any.event.value_or(perf::Event());
    return std::tuple(any.from_proc, event.levels, event.encodings[0].type, event.encodings[0].config);
  };
  for (const Request& other : earlier) {
    if (other.name != request.name) continue;
    if (what_it_counts(other) != what_it_counts(request))
      throw Error("two different counters are named '{}'", request.name);
    return true;
  }
  return false;
}

}  // namespace

std::vector<Request> parse_requests(std::span<const std::string> lists) {
  std::vector<Request> requests;
  for (const std::string& list : lists) {
    for (const std::string_view item : split_list(list)) {
      bool has_leader = false;
      for (Request& request : parse_item(item)) {
        if (is_repeat(request, requests)) continue;
        request.follows_leader &= std::exchange(has_leader, true);
        requests.push_back(std::move(request));
      }
    }
  }
  return requests;
}

std::vector<std::string> default_counters(kernel::TargetKind kind) {
  const bool machine = kind == kernel::TargetKind::machine;
  return {machine ? "machine-cpu" : "task-clock",
          "page-faults",
          "context-switches",
          "cpu-migrations",
          machine ? "machine-memory" : "resident-memory",
          "cycles",
          "instructions",
          "cache-misses",
          "branch-misses"};
}

Counter describe(const Request& request, kernel::TargetKind kind) {
  if (!request.event) {
    const ProcCounter& counter = *request.from_proc;
    return {.name = request.name,
            .kind = counter.kind,
            .origin = counter.origin,
            .unit = std::string(counter.unit)};
  }
  const perf::Event& event = *request.event;
  return {.name = request.name,
          .origin = !event.is_software()                  ? CounterOrigin::hardware
                    : kind == kernel::TargetKind::machine ? CounterOrigin::machine
                                                          : CounterOrigin::process,
          .unit = event.is(PERF_COUNT_SW_TASK_CLOCK) || event.is(PERF_COUNT_SW_CPU_CLOCK) ? "ns" : ""};
}

}  // namespace cs::counters
