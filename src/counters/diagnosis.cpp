#include "counters/diagnosis.hpp"

#include "base/text.hpp"
#include "base/units.hpp"
#include "counters/counter_set.hpp"
#include "counters/gpu_meters.hpp"
#include "kernel/proc_file.hpp"
#include "kernel/stack_events.hpp"
#include "kernel/thread_files.hpp"
#include "probe/core/arena_file.hpp"
#include "probe/core/event_names.hpp"
#include "probe/core/fitting.hpp"
#include "probe/core/refusals.hpp"

#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <thread>

namespace cs::counters {
namespace {

using perf::Levels;

bool is_confined() {
  std::error_code ignored;
  return std::filesystem::exists("/.dockerenv", ignored) ||
         std::filesystem::exists("/run/.containerenv", ignored) ||
         kernel::number_at(kernel::value_of(kernel::read_file("/proc/self/status"), "Seccomp"), 0) > 0U;
}

std::string fix_for_denial(int level_needed) {
  if (const std::optional<int> wanted = perf::paranoid_level_wanted(level_needed)) {
    std::string command = fmt::format("sudo sysctl kernel.perf_event_paranoid={}", *wanted);
    // Root is held to the level only where it lacks the machine's capabilities, as in a container.
    if (!is_confined() && geteuid() != 0) return command;
    return command + "  # on the host; a container may also need --cap-add PERFMON" +
           (perf::paranoid_level() > 2 ? ", which is not enough at this level" : "");
  }
  return is_confined() ? "docker run --cap-add PERFMON ...  # or the like for your container"
                       : "Look for a denial in the security policy's log: sudo journalctl -k";
}

Finding try_event(const char* topic, const char* name, Levels levels, pid_t tid, const char* if_it_works) {
  perf::Event event;
  perf::Reason reason{};
  perf::parse_event(name, event, reason);
  perf::fit_to_machine(event);
  const perf_event_attr attributes = perf::attributes_for(event.encodings[0], levels);
  if (FileDescriptor(perf::open_event(attributes, tid, tid < 0 ? kernel::online_cpus().front() : -1, -1)))
    return {topic, true, if_it_works};
  const int error = errno;
  const std::string detail = perf::explain_refusal(error, attributes, tid).data();
  if (detail.find("no PMU") != std::string::npos) {
    return {topic, false, detail,
            "A virtual machine needs its host to pass the PMU through, as QEMU does with -cpu host,pmu=on."};
  }
  return {topic, false, detail,
          error == EACCES || error == EPERM || error == ENOSYS ? fix_for_denial(tid < 0                  ? 0
                                                                                : levels == Levels::user ? 2
                                                                                                         : 1)
                                                               : ""};
}

Finding check_watchdog(bool has_counters) {
  constexpr const char* topic = "The PMU's registers";
  if (!perf::has_watchdog()) return {topic, true, "the NMI watchdog holds none of them"};
  if (!has_counters) return {topic, true, "the NMI watchdog is on, which matters only to hardware counters"};
  return {topic, false,
          "the NMI watchdog holds one, so groups have to be smaller, and more counts are estimates",
          "sudo sysctl kernel.nmi_watchdog=0"};
}

Finding try_scopes() {
  if (FileDescriptor(cyclescope::layout::create_arena_file()))
    return {"Scopes and events", true, "they and their tags need only shared memory"};
  const int error = errno;
  return {"Scopes and events", false, "shared memory cannot be made: " + describe_errno(error),
          error == EFBIG ? "ulimit -f unlimited" : ""};
}

Finding try_clock() {
  using cyclescope::detail::Clock;
  if (cyclescope::detail::kernel_rejects_tsc()) {
    return {"Cycle clock", false,
            "the kernel does not trust the TSC, so scopes use the monotonic clock, which costs more",
            "'dmesg | grep -i tsc' gives the kernel's reason."};
  }
  if (cyclescope::detail::choose_clock() == Clock::monotonic) {
    const bool chosen = std::getenv("CYCLESCOPE_CLOCK") != nullptr;
    return {"Cycle clock", false,
            fmt::format("{}, so scopes use the monotonic clock, which costs more",
                        chosen ? "CYCLESCOPE_CLOCK is set" : "this CPU has no invariant one"),
            chosen ? "unset CYCLESCOPE_CLOCK"
                   : "A virtual machine needs its host to offer it, as QEMU does with -cpu host,+invtsc."};
  }
  return {"Cycle clock", true, "it runs at a constant rate"};
}

Finding try_records(const kernel::Target& self) {
  try {
    const kernel::PerfRecords records(self, {});
    return {"Context-switch records", true, "they give turns, and tell blocked from preempted"};
  } catch (const kernel::RingRefused& reason) {
    return {"Context-switch records", false, reason.what(), "sudo sysctl kernel.perf_event_mlock_kb=2048"};
  } catch (const kernel::Unavailable& reason) {
    return {"Context-switch records", false, reason.what(), fix_for_denial(2)};
  }
}

Finding try_running_stacks() {
  constexpr const char* topic = "Running threads' stacks";
  try {
    const kernel::StackEvent event(gettid(), 1);
    return {topic, true, "late calls and turns are sampled, and -F works"};
  } catch (const kernel::RingRefused& reason) {
    return {topic, false, reason.what(), "sudo sysctl kernel.perf_event_mlock_kb=2048"};
  } catch (const kernel::Unavailable& reason) {
    return {topic, false, reason.what(), fix_for_denial(2)};
  }
}

bool can_look_into_a_child() {
  static constexpr std::uint64_t mark = 0xc1c1e5;
  const pid_t child = fork();
  if (child == 0) {
    while (true) pause();
  }
  if (child < 0) return false;
  kernel::ThreadFiles files(child, child);
  for (int left = 200;
       left > 0 && files.blocked_at() == kernel::ThreadFiles::Found(kernel::NotBlocked::running); --left)
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  std::uint64_t copy = 0;
  kernel::read_memory(child, reinterpret_cast<std::uintptr_t>(&mark),
                      std::as_writable_bytes(std::span(&copy, 1)));
  const bool works = copy == mark && std::holds_alternative<kernel::BlockedAt>(files.blocked_at());
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  return works;
}

Finding try_blocked_stacks() {
  constexpr const char* topic = "Blocked threads' stacks";
  constexpr const char* allow = "sudo sysctl kernel.yama.ptrace_scope=0";
  const std::uint64_t yama =
      kernel::number_at(kernel::read_file("/proc/sys/kernel/yama/ptrace_scope"), 0).value_or(0);
  if (!can_look_into_a_child()) {
    return {topic, false,
            "another process's system calls and memory cannot be read, so waits have no stacks or holders",
            yama == 2       ? allow
            : yama > 2      ? "Boot with kernel.yama.ptrace_scope at 0 or 1."
            : is_confined() ? "docker run --cap-add SYS_PTRACE ...  # or the like for your container"
                            : "Look for a denial in the security policy's log: sudo journalctl -k"};
  }
  if (yama > 0 && geteuid() != 0)
    return {topic, false, "they can be read in a launched command, but Yama forbids that with -p", allow};
  return {topic, true, "they name waits and their holders, and need no perf events"};
}

Finding check_locked_memory() {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  const std::uint64_t kilobytes =
      kernel::number_at(kernel::read_file("/proc/sys/kernel/perf_event_mlock_kb"), 0).value_or(0);
  constexpr std::uint64_t wanted_kilobytes = 516;
  const bool enough =
      geteuid() == 0 || kilobytes + limit.rlim_cur / 1024 / kernel::online_cpus().size() >= wanted_kilobytes;
  return {"Locked memory", enough,
          fmt::format("{} KiB for each CPU, and {} more{}", kilobytes,
                      limit.rlim_cur == RLIM_INFINITY ? "any amount"
                                                      : format_bytes(static_cast<double>(limit.rlim_cur)),
                      enough ? "" : "; the kernel's rings will be small, and may lose records"),
          enough ? "" : fmt::format("sudo sysctl kernel.perf_event_mlock_kb={}", wanted_kilobytes)};
}

Finding check_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const std::uint64_t threads = limit.rlim_max / (kernel::online_cpus().size() + 12);
  const bool enough = threads >= 256;
  return {"File descriptors", enough,
          fmt::format("{}, which is enough to attach to about {} threads", limit.rlim_max, threads),
          enough ? "" : "sudo prlimit --pid $$ --nofile=:524288"};
}

Finding try_proc(const kernel::Target& self) {
  std::vector<std::string_view> missing;
  for (const std::span<const ProcCounter> table : {process_counters(), machine_counters()}) {
    for (const ProcCounter& counter : table) {
      try {
        counter.open(self);
      } catch (const kernel::Unavailable&) {
        missing.push_back(counter.name);
      }
    }
  }
  if (missing.empty()) return {"/proc counters", true, "they need no perf events"};
  return {"/proc counters", false, fmt::format("this kernel does not give {}", fmt::join(missing, ", ")),
          missing.back().ends_with("pressure")
              ? "For the pressure counters, boot a kernel that has CONFIG_PSI with psi=1."
              : ""};
}

}  // namespace

std::vector<Finding> diagnose() {
  const kernel::Target self(kernel::TargetKind::running, getpid());
  const std::optional<int> paranoid = perf::paranoid_level();
  const Finding hardware =
      try_event("Hardware counters", "instructions", Levels::user, 0, "this CPU has a PMU");
  return {{"This process", true,
           fmt::format("{}, {}, with kernel.perf_event_paranoid {}", geteuid() == 0 ? "root" : "not root",
                       is_confined() ? "in a container or a sandbox" : "not in a container",
                       paranoid ? fmt::format("at {}", *paranoid) : "missing")},
          try_scopes(),
          try_clock(),
          try_proc(self),
          try_event("Perf events", "page-faults", Levels::user, 0, "they count a program's own user space"),
          try_event("Counting in the kernel", "page-faults", Levels::both, 0, "counts take in system calls"),
          hardware,
          check_watchdog(hardware.works),
          try_event("The whole machine (-a)", "page-faults", Levels::both, -1, "every CPU can be counted"),
          try_gpus(),
          try_records(self),
          try_running_stacks(),
          try_blocked_stacks(),
          check_locked_memory(),
          check_descriptors()};
}

std::string describe(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) {
    text += fmt::format("{:<4}{:<24}{}\n", finding.works ? "ok" : "NO", finding.topic,
                        escape_controls(finding.detail));
    if (!finding.fix.empty()) text += fmt::format("{:<28}fix: {}\n", "", finding.fix);
  }
  return text;
}

}  // namespace cs::counters
