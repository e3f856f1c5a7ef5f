#include "counters/proc_meters.hpp"
#include "kernel/proc_file.hpp"
#include "probe/core/perf_event.hpp"

#include <ctime>

namespace cs::counters {
namespace {

using Count = std::optional<std::uint64_t>;
using Parse = Count (*)(std::string_view text);
using FromUsage = std::uint64_t (*)(const rusage& usage);

Count add(Count a, Count b) { return a && b ? Count(*a + *b) : std::nullopt; }

// The same file of each of a target's processes or threads, and the number last read from it.
class FileSet {
 public:
  enum class Of : std::uint8_t { processes, threads };
  struct Entry {
    kernel::ProcFile file;
    pid_t pid;
    Count last;
    // The thread started during the recording and has not been read yet, so all of its count is new.
    bool is_newcomer = false;
  };

  FileSet(Of of, const char* name) : of_(of), name_(name) {}

  std::map<pid_t, Entry>& entries(const kernel::Target& target) {
    const bool first = version_ == 0;
    if (std::exchange(version_, target.version()) == target.version()) return entries_;
    std::erase_if(entries_, [&](const auto& entry) { return !target.threads().contains(entry.first); });
    for (const auto& [tid, task] : target.threads()) {
      if (entries_.contains(tid) || (of_ == Of::processes && tid != task.pid)) continue;
      const std::string path = of_ == Of::threads ? fmt::format("/proc/{}/task/{}/{}", task.pid, tid, name_)
                                                  : fmt::format("/proc/{}/{}", tid, name_);
      entries_.emplace(tid, Entry{kernel::ProcFile(path), task.pid, std::nullopt, task.is_newborn && !first});
    }
    return entries_;
  }

  void require_readable(const kernel::Target& target, Parse parse) {
    for (auto& [id, entry] : entries(target)) {
      if (parse(entry.file.read())) return;
    }
    throw kernel::Unavailable("/proc/{}/{} does not give it on this machine", target.pid(), name_);
  }

 private:
  Of of_;
  const char* name_;
  std::uint64_t version_ = 0;
  std::map<pid_t, Entry> entries_;
};

// Adds up a gauge of each process.
class ProcessGauge final : public Meter {
 public:
  ProcessGauge(const kernel::Target& target, const char* file, Parse parse)
      : files_(FileSet::Of::processes, file), parse_(parse) {
    files_.require_readable(target, parse);
  }

  Reading read(const kernel::Target& target) override {
    Number sum = 0;
    for (auto& [pid, entry] : files_.entries(target))
      sum += static_cast<Number>(parse_(entry.file.read()).value_or(0));
    // The sum is 0 only once the processes have ended, and then the gauge has no value at all.
    if (sum == 0 || target.final_usage()) return {{std::nullopt, 0}, {}};
    return {{sum}, {}};
  }

 private:
  FileSet files_;
  Parse parse_;
};

// What a process has counted, including its threads that have ended.
struct Tally {
  std::uint64_t own = 0;
  // The part to which the kernel adds a child's tally, once the process has waited for that child.
  std::uint64_t with_children = 0;
};

using MaybeTally = std::optional<Tally>;

// Which files of /proc give a count, and how to parse them.
struct CountRecipe {
  const char* thread_file = nullptr;
  Parse of_thread = nullptr;
  const char* process_file = nullptr;
  MaybeTally (*of_process)(std::string_view text, pid_t pid) = nullptr;
  FromUsage at_exit = nullptr;
  // How far the kernel's rounding may leave each process's figure for its children short.
  Number rounding = 0;
};

class ProcessCount final : public Meter {
 public:
  ProcessCount(const kernel::Target& target, const CountRecipe& recipe)
      : recipe_(recipe),
        threads_(FileSet::Of::threads, recipe.thread_file),
        processes_(FileSet::Of::processes, recipe.process_file),
        from_the_start_(target.kind() == kernel::TargetKind::before_exec) {
    if (const std::optional<pid_t> reaper = target.reaper(); reaper && recipe.process_file != nullptr)
      reaper_file_.emplace(fmt::format("/proc/{}/{}", *reaper, recipe.process_file));
    if (recipe.of_thread != nullptr) threads_.require_readable(target, recipe.of_thread);
    read_threads(target);
    split_.finish({});
    if (recipe.of_process == nullptr) {
      for (const auto& [tid, entry] : threads_.entries(target))
        total_ += static_cast<Number>(entry.last.value_or(0));
    } else if (!change_in_processes(target)) {
      throw kernel::Unavailable("/proc/{}/{} cannot be read", target.pid(), recipe.process_file);
    }
  }

  Reading read(const kernel::Target& target) override {
    std::optional<Number> change = recipe_.of_process != nullptr ? change_in_processes(target) : std::nullopt;
    const Number in_threads = read_threads(target);
    if (recipe_.of_process == nullptr) {
      change = in_threads;
      total_ += in_threads;
    }
    const bool has_final_word = target.final_usage() && recipe_.at_exit != nullptr && from_the_start_;
    if (has_final_word && (change || tallies_.empty())) {
      change = change.value_or(0) +
               std::max<Number>(static_cast<Number>(recipe_.at_exit(*target.final_usage())) - total_, 0);
    }
    return split_.finish({change, change ? 1.0 : 0.0});
  }

 private:
  using Tallies = std::map<pid_t, Tally>;

  Number read_threads(const kernel::Target& target) {
    Number sum = 0;
    if (recipe_.of_thread == nullptr) return sum;
    std::size_t told_apart = 0;
    for (auto& [tid, entry] : threads_.entries(target)) {
      const Count now = recipe_.of_thread(entry.file.read());
      if (!now) continue;
      const bool is_newcomer = std::exchange(entry.is_newcomer, false);
      const std::uint64_t before = std::exchange(entry.last, now).value_or(is_newcomer ? 0 : *now);
      const auto change = static_cast<Number>(*now - std::min(*now, before));
      sum += change;
      if (change == 0 || target.threads().size() == 1 || ++told_apart > max_thread_instances) continue;
      is_newcomer ? split_.add_newcomer(tid, change) : split_.add(tid, {change});
    }
    return sum;
  }

  // Parents have the lower ids, and so are read first: a child that is reaped in between is missed by this
  // reading, not counted twice.
  Tallies read_processes(const kernel::Target& target) {
    Tallies tallies;
    // A reaper takes over the tallies of the orphans. What it counts itself is not the target's.
    if (const std::optional<pid_t> reaper = target.reaper(); reaper && reaper_file_) {
      if (const MaybeTally tally = recipe_.of_process(reaper_file_->read(), *reaper))
        tallies[*reaper].with_children = tally->with_children;
    }
    for (auto& [pid, entry] : processes_.entries(target)) {
      const std::string_view text = entry.file.read();
      if (kernel::is_being_reaped(text)) continue;
      if (const MaybeTally tally = recipe_.of_process(text, pid)) tallies.emplace(pid, *tally);
    }
    return tallies;
  }

  // The growth in the processes' `with_children` since the last reading, less the tallies of the processes
  // that have gone since, which are counted already.
  [[nodiscard]] Number balance(const Tallies& now) const {
    Number sum = -owed_;
    for (const auto& [pid, tally] : now) sum += static_cast<Number>(tally.with_children);
    for (const auto& [pid, tally] : tallies_)
      sum -= static_cast<Number>(tally.with_children + (now.contains(pid) ? 0 : tally.own));
    return sum;
  }

  // What the processes have counted since the last reading. It is missing if a process has gone and no parent
  // in the target took over its tally, since its last counts are then lost.
  std::optional<Number> change_in_processes(const kernel::Target& target) {
    const auto falls_short = [&](const Tallies& tallies) {
      return tallies.empty() || balance(tallies) < -recipe_.rounding * static_cast<Number>(tallies.size());
    };
    Tallies now = read_processes(target);
    if (falls_short(now)) now = read_processes(target);
    const bool is_whole = !falls_short(now);
    const Number taken_in = is_whole ? balance(now) : 0;
    owed_ = std::max<Number>(-taken_in, 0);
    Number change = taken_in + owed_;
    if (!now.empty()) total_ = owed_;
    for (const auto& [pid, tally] : now) {
      change += static_cast<Number>(tally.own - std::min(tally.own, tallies_[pid].own));
      total_ += static_cast<Number>(tally.own + tally.with_children);
    }
    tallies_ = std::move(now);
    return is_whole ? std::optional(change) : std::nullopt;
  }

  CountRecipe recipe_;
  FileSet threads_;
  FileSet processes_;
  std::optional<kernel::ProcFile> reaper_file_;
  bool from_the_start_;
  Tallies tallies_;
  // What is already counted for children, but still hidden by the rounding in their parents' figures.
  Number owed_ = 0;
  Number total_ = 0;  // All that has been accounted for since the processes began.
  ThreadSplit split_;
};

const kernel::Target& one_program(const kernel::Target& target) {
  if (target.kind() == kernel::TargetKind::machine)
    throw kernel::Unavailable("it belongs to a process, not to the whole machine");
  return target;
}

OpenCounter gauge(const kernel::Target& target, const char* file, Parse parse) {
  return {std::make_unique<ProcessGauge>(one_program(target), file, parse), ""};
}

OpenCounter count(const kernel::Target& target, const CountRecipe& recipe) {
  std::string note;
  if (recipe.of_process == nullptr) {
    note = recipe.at_exit != nullptr && target.kind() == kernel::TargetKind::before_exec
               ? "what threads count just before they end is added to the last interval"
               : "it misses what threads count just before they end";
  }
  return {std::make_unique<ProcessCount>(one_program(target), recipe), note};
}

Count resident_bytes(std::string_view statm) {
  const Count pages = kernel::number_at(statm, 1);
  return pages ? Count(*pages * cyclescope::perf::page_bytes()) : std::nullopt;
}

Count live_threads(std::string_view stat) {
  const Count threads = kernel::stat_field(stat, 20);
  return threads && kernel::is_zombie(stat) ? *threads - 1 : threads;
}

std::uint64_t tick_ns() { return static_cast<std::uint64_t>(second / sysconf(_SC_CLK_TCK)); }

MaybeTally cpu_ns_with_children(std::string_view stat, pid_t pid) {
  clockid_t clock{};
  timespec own{};
  const Count child_ticks = add(kernel::stat_field(stat, 16), kernel::stat_field(stat, 17));
  if (!child_ticks || clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &own) != 0)
    return std::nullopt;
  return Tally{static_cast<std::uint64_t>(own.tv_sec * second + own.tv_nsec), *child_ticks * tick_ns()};
}

std::uint64_t cpu_ns_in(const rusage& usage) {
  return static_cast<std::uint64_t>((usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * second +
                                    (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * microsecond);
}

// `fields` are the numbers of the stat file's fields that hold faults. The field after each has the
// children's.
template <std::size_t... fields>
OpenCounter faults(const kernel::Target& target) {
  return count(target,
               {"stat",
                [](std::string_view stat) {
                  return stat.empty() ? Count() : (kernel::stat_field(stat, fields).value_or(0) + ...);
                },
                "stat",
                [](std::string_view stat, pid_t) {
                  return stat.empty() ? MaybeTally()
                                      : Tally{(kernel::stat_field(stat, fields).value_or(0) + ...),
                                              (kernel::stat_field(stat, fields + 1).value_or(0) + ...)};
                }});
}

constexpr std::size_t minor_faults = 10;
constexpr std::size_t major_faults = 12;
constexpr std::array<std::string_view, 4> io_keys{"rchar", "wchar", "read_bytes", "write_bytes"};

template <std::size_t key>
OpenCounter io(const kernel::Target& target) {
  OpenCounter opened = count(target, {.process_file = "io", .of_process = [](std::string_view text, pid_t) {
                                        const Count bytes =
                                            kernel::number_at(kernel::value_of(text, io_keys[key]), 0);
                                        return bytes ? MaybeTally({0, *bytes}) : std::nullopt;
                                      }});
  if (key == 0)
    opened.note +=
        std::string(opened.note.empty() ? "" : "; ") + "takes in the reads that counted scopes make";
  return opened;
}

OpenCounter context_switches(const kernel::Target& target) {
  return count(
      target,
      {.thread_file = "status",
       .of_thread =
           [](std::string_view status) {
             return add(kernel::number_at(kernel::value_of(status, "voluntary_ctxt_switches"), 0),
                        kernel::number_at(kernel::value_of(status, "nonvoluntary_ctxt_switches"), 0));
           },
       .at_exit =
           [](const rusage& usage) { return static_cast<std::uint64_t>(usage.ru_nvcsw + usage.ru_nivcsw); }});
}

OpenCounter migrations(const kernel::Target& target) {
  return count(target, {"sched", [](std::string_view sched) {
                          return kernel::number_at(kernel::value_of(sched, "se.nr_migrations"), 0);
                        }});
}

CountRecipe cpu_time_recipe() {
  // The kernel rounds the children's user and system time down to whole ticks, so their sum may be two ticks
  // short.
  return {nullptr, nullptr, "stat", cpu_ns_with_children, cpu_ns_in, static_cast<Number>(2 * tick_ns())};
}

OpenCounter task_clock(const kernel::Target& target) {
  CountRecipe recipe = cpu_time_recipe();
  recipe.thread_file = "schedstat";
  recipe.of_thread = [](std::string_view text) { return kernel::number_at(text, 0); };
  return count(target, recipe);
}

OpenCounter run_queue_wait(const kernel::Target& target) {
  return count(target, {"schedstat", [](std::string_view text) { return kernel::number_at(text, 1); }});
}

constexpr CounterKind counts = CounterKind::count;
constexpr CounterOrigin process = CounterOrigin::process;

constexpr std::array<ProcCounter, 14> all{{
    {"resident-memory", CounterKind::gauge, process, "bytes", "Memory in RAM, added up over the processes",
     [](const kernel::Target& target) { return gauge(target, "statm", resident_bytes); }},
    {"threads", CounterKind::gauge, process, "", "Threads that are alive",
     [](const kernel::Target& target) { return gauge(target, "stat", live_threads); }},
    {"run-queue-wait", counts, process, "ns", "Time that threads were ready to run, and waited for a CPU",
     run_queue_wait},
    {"read-bytes", counts, process, "bytes", "Bytes read from files, pipes and terminals, cached or not",
     io<0>},
    {"write-bytes", counts, process, "bytes", "Bytes written to files, pipes and terminals, cached or not",
     io<1>},
    {"disk-read-bytes", counts, process, "bytes", "Bytes fetched from storage", io<2>},
    {"disk-write-bytes", counts, process, "bytes", "Bytes sent to storage", io<3>},
    {"task-clock", counts, process, "ns", "", task_clock},
    {"cpu-clock", counts, process, "ns", "", task_clock},
    {"page-faults", counts, process, "", "", faults<minor_faults, major_faults>},
    {"minor-faults", counts, process, "", "", faults<minor_faults>},
    {"major-faults", counts, process, "", "", faults<major_faults>},
    {"context-switches", counts, process, "", "", context_switches},
    {"cpu-migrations", counts, process, "", "", migrations},
}};

}  // namespace

std::span<const ProcCounter> process_counters() { return all; }

std::unique_ptr<Meter> open_cpu_time(const kernel::Target& target) {
  return count(target, cpu_time_recipe()).meter;
}

}  // namespace cs::counters
