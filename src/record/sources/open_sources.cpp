#include "record/sources/open_sources.hpp"

#include "record/family.hpp"
#include "record/session_info.hpp"
#include "record/sources/polled_wait_source.hpp"
#include "record/sources/probe_source.hpp"
#include "record/sources/stack_source.hpp"
#include "store/schema.hpp"

namespace cs::record {
namespace {

using kernel::PerfRecords;
using kernel::TargetKind;

TargetKind kind_of(const Options& options) {
  return options.all_cpus ? TargetKind::machine : options.pid ? TargetKind::running : TargetKind::before_exec;
}

// Returns null if the kernel's records cannot be had. They give causes, they show when the kernel stops
// counting a process, and they stand in for perf's counters of context switches where those need root.
std::unique_ptr<PerfRecords> open_records(const Options& options, const kernel::Target& target,
                                          std::string& why_no_causes) {
  namespace perf = cyclescope::perf;
  if (target.kind() == TargetKind::machine) {
    why_no_causes = "they are not recorded for the whole machine";
    return nullptr;
  }
  PerfRecords::Keep keep = PerfRecords::Keep::records;
  if (!options.causes) {
    why_no_causes = "--no-causes turned them off";
    const perf_event_attr switches =
        perf::attributes_for({PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_CONTEXT_SWITCHES}}, perf::Levels::both);
    keep = FileDescriptor(perf::open_event(switches, 0, -1, -1)) ? PerfRecords::Keep::execs_only
                                                                 : PerfRecords::Keep::counts_only;
  }
  try {
    return std::make_unique<PerfRecords>(
        target, PerfRecords::Options{keep, options.sample_hz.has_value(),
                                     std::max(options.interval_ns, 100 * millisecond)});
  } catch (const kernel::Unavailable& reason) {
    if (options.causes) why_no_causes = fmt::format("{}. 'cyclescope doctor' gives the fix", reason.what());
    return nullptr;
  }
}

// Counting on a running target starts as each counter opens, so they open just before the session's time
// starts.
Timebase open_counters_and_start_clock(Counting& counting, std::span<const counters::Request> requests) {
  const Clock clock = cyclescope::detail::choose_clock();
  const ClockPair earlier = read_clocks(clock);
  std::this_thread::sleep_for(std::chrono::milliseconds(3));
  if (counting.target->kind() == TargetKind::running) counting.target->refresh();
  counting.set->add(requests);
  return {clock, earlier, read_clocks(clock)};
}

template <typename Kind, typename... Arguments>
Kind& add_source(Sources& sources, Arguments&&... arguments) {
  auto source = std::make_unique<Kind>(*sources.context, std::forward<Arguments>(arguments)...);
  Kind& added = *source;
  sources.list.push_back(std::move(source));
  return added;
}

}  // namespace

OpenSources open_sources(const Options& options, std::span<const counters::Request> requests, pid_t pid,
                         std::unique_ptr<SharedArena> arena) {
  std::string why_no_causes;
  Counting counting{std::make_unique<kernel::Target>(
      kind_of(options), pid, options.wait_all ? std::optional(parent_of(pid)) : std::nullopt)};
  const kernel::Target& target = *counting.target;
  const std::shared_ptr<PerfRecords> records = counting.records =
      open_records(options, target, why_no_causes);
  counting.set = std::make_unique<counters::CounterSet>(
      target, counters::CounterSet::Options{records.get(), options.hardware_by_thread});

  Sources sources{std::make_unique<SourceContext>(open_counters_and_start_clock(counting, requests))};
  SourceContext& context = *sources.context;
  context.processes = target.processes();
  const bool is_refused = !records && options.causes && !options.all_cpus;
  if (!why_no_causes.empty())
    context.builder.set_info(
        store::info_key::no_causes,
        why_no_causes +
            (is_refused ? "; until then, only CYCLESCOPE_COUNTED scopes and long waits get a cause" : ""));
  describe_start(context.builder, options, pid, context.timebase);

  // The counters come first, since the probes have to know what to count before the first call.
  const auto counted = std::make_shared<CountedCalls>(context.builder, options.causes && !records);
  auto& counters = add_source<CounterSource>(sources, std::move(counting), counted, options.interval_ns);
  auto& probes = add_source<ProbeSource>(sources, counted, std::move(arena), options.pid);
  const auto calls_of = [&probes](ThreadId thread) { return probes.calls_of(thread); };
  if (records) {
    auto& schedule = add_source<ScheduleSource>(sources, records, target.threads());
    if (options.causes) add_source<StackSource>(sources, schedule, calls_of, target, options);
  } else if (is_refused && options.stacks) {
    add_source<PolledWaitSource>(sources, calls_of, options, why_no_causes);
  }
  if (!why_no_causes.empty() && !(is_refused && options.stacks))
    context.builder.set_info(store::info_key::no_turns,
                             "context switches were not recorded: " + why_no_causes);
  return {std::move(sources), counters};
}

}  // namespace cs::record
