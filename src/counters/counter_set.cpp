#include "counters/counter_set.hpp"

#include "counters/detach_guard.hpp"
#include "counters/switch_meter.hpp"
#include "probe/core/event_names.hpp"
#include "probe/core/fitting.hpp"

#include <sys/eventfd.h>

namespace cs::counters {
namespace {

using perf::Levels;

bool is_clock(const perf::Event& event) {
  return event.is(PERF_COUNT_SW_TASK_CLOCK) || event.is(PERF_COUNT_SW_CPU_CLOCK);
}

const ProcCounter* find_substitute(const perf::Event& event, kernel::TargetKind kind) {
  // /proc does not tell user space from the kernel, so it can stand in only for an event that counts both.
  if (event.levels != Levels::unsaid && event.levels != Levels::both && !event.happens_only_in_kernel() &&
      !is_clock(event))
    return nullptr;
  for (const perf::GenericEvent& generic : perf::generic_events) {
    if (generic.type != event.encodings[0].type || generic.config != event.encodings[0].config[0]) continue;
    for (const ProcCounter& counter :
         kind == kernel::TargetKind::machine ? machine_counters() : process_counters()) {
      if (counter.name == generic.name) return &counter;
    }
  }
  return nullptr;
}

void add_note(std::string& note, std::string_view more) {
  if (!note.empty() && !more.empty()) note += "; ";
  note += more;
}

// Names the types of core that count an event, if some do not.
std::string note_on_core_types(const perf::Event& event) {
  if (event.part_count() == event.encoding_count) return "";
  std::string names;
  for (const perf::CoreTypes::Entry& core : perf::find_core_types()) {
    for (const perf::Encoding& encoding : std::span(event.encodings).first(event.encoding_count)) {
      if (encoding.pmu() == core.type)
        names += fmt::format("{}{}", names.empty() ? "" : " and ", core.name.data());
    }
  }
  return "it counts only on the cores of " + names;
}

}  // namespace

void CounterSet::add(std::span<const Request> requests) {
  // Counters take a descriptor for each thread, and must leave some for the session and for /proc.
  std::array<FileDescriptor, 16> spared;
  for (FileDescriptor& fd : spared) fd = FileDescriptor(eventfd(0, EFD_CLOEXEC));
  const PerfMeter* leader = nullptr;
  for (const Request& request : requests) {
    auto member = std::find_if(members_.begin(), members_.end(),
                               [&](const Member& other) { return other.counter.name == request.name; });
    if (member == members_.end()) member = members_.emplace(members_.end());
    if (!request.follows_leader) leader = nullptr;
    if (member->meter) continue;
    member->counter = describe(request, target_.kind());
    member->counter.id = CounterId{static_cast<std::uint32_t>(member - members_.begin())};
    try {
      const PerfMeter* opened = open(request, *member, leader);
      member->follows_leader = leader != nullptr && opened != nullptr;
      if (leader == nullptr) leader = opened;
    } catch (const kernel::Unavailable& reason) {
      member->counter.problem = reason.what();
    }
  }
}

void CounterSet::remove(std::string_view name) {
  for (Member& member : members_) {
    if (member.counter.name == name) member = {member.counter, nullptr, std::nullopt};
  }
}

std::vector<Counter> CounterSet::update_notes() {
  std::vector<Counter> changed;
  for (Member& member : members_) {
    const std::string_view note = member.meter ? member.meter->later_note() : "";
    if (member.counter.note.ends_with(note)) continue;
    add_note(member.counter.note, note);
    changed.push_back(member.counter);
  }
  return changed;
}

const PerfMeter* CounterSet::open(const Request& request, Member& member, const PerfMeter* leader) const {
  OpenCounter opened;
  const PerfMeter* perf_meter = nullptr;
  if (request.event) {
    perf::Event event = *request.event;
    perf::fit_to_machine(event);
    try {
      opened = open_event(event, leader);
      perf_meter = dynamic_cast<const PerfMeter*>(opened.meter.get());
      add_note(opened.note, note_on_core_types(event));
      opened = guarded(std::move(opened), *request.event);
      member.event = event;
    } catch (const kernel::Unavailable& refusal) {
      opened = open_substitute(*request.event, refusal);
      member.event = request.event;
    }
  } else {
    opened = request.from_proc->open(target_);
    opened.note += opened.meter->get_ready(is_being_read_ ? 0 : 2 * second);
  }
  member.meter = std::move(opened.meter);
  member.counter.note = request.note;
  add_note(member.counter.note, opened.note);
  return perf_meter;
}

OpenCounter CounterSet::guarded(OpenCounter opened, const perf::Event& event) const {
  if (options_.records != nullptr) {
    opened.meter = std::make_unique<DetachGuard>(std::move(opened.meter), *options_.records,
                                                 find_substitute(event, target_.kind()), target_);
  }
  return opened;
}

OpenCounter CounterSet::open_event(perf::Event& event, const PerfMeter* leader) const {
  const auto open_with = [&](Levels levels) {
    event.levels = levels;
    return std::make_unique<PerfMeter>(
        event, target_, PerfMeter::Options{event.is_software() || options_.hardware_by_thread, leader});
  };
  if (event.happens_only_in_kernel()) return {open_with(Levels::both), ""};
  if (event.levels != Levels::unsaid) return {open_with(event.levels), ""};
  try {
    return {open_with(Levels::both), ""};
  } catch (const kernel::Unavailable&) {
    if (target_.kind() == kernel::TargetKind::machine) throw;
    return {open_with(Levels::user), is_clock(event) ? "" : "it counts user space only"};
  }
}

OpenCounter CounterSet::open_substitute(const perf::Event& event, const kernel::Unavailable& refusal) const {
  if (options_.records != nullptr && options_.records->keeps() != kernel::PerfRecords::Keep::execs_only &&
      (event.is(PERF_COUNT_SW_CONTEXT_SWITCHES) || event.is(PERF_COUNT_SW_CPU_MIGRATIONS))) {
    const SwitchMeter::Of of =
        event.is(PERF_COUNT_SW_CPU_MIGRATIONS) ? SwitchMeter::Of::migrations : SwitchMeter::Of::switches;
    return guarded({std::make_unique<SwitchMeter>(*options_.records, of),
                    "counted from the kernel's context-switch records"},
                   event);
  }
  const ProcCounter* substitute = find_substitute(event, target_.kind());
  if (substitute == nullptr) throw refusal;
  try {
    OpenCounter opened = substitute->open(target_);
    opened.note = opened.note.empty() ? "read from /proc" : "read from /proc: " + opened.note;
    return opened;
  } catch (const kernel::Unavailable&) {
    throw refusal;
  }
}

rlimit raise_descriptor_limit() {
  static const rlimit original = [] {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    const rlimit raised{limit.rlim_max, limit.rlim_max};
    setrlimit(RLIMIT_NOFILE, &raised);
    return limit;
  }();
  return original;
}

}  // namespace cs::counters
