#include "counters/perf_meter.hpp"

#include "base/clocks.hpp"
#include "kernel/proc_file.hpp"
#include "probe/core/pmus.hpp"
#include "probe/core/refusals.hpp"

#include <fcntl.h>

#include <cmath>
#include <filesystem>

namespace cs::counters {
namespace {

bool counts_on(const perf::Encoding& encoding, int cpu) {
  if (encoding.type == PERF_TYPE_SOFTWARE) return true;
  const std::vector<int> cpus = cpus_of_pmu(encoding.pmu());
  return cpus.empty() || std::binary_search(cpus.begin(), cpus.end(), cpu);
}

std::optional<RawCount> read_count(const FileDescriptor& event) {
  RawCount count;
  return ::read(event.get(), &count, sizeof count) == sizeof count ? std::optional(count) : std::nullopt;
}

}  // namespace

std::vector<int> cpus_of_pmu(std::uint32_t type) {
  std::error_code ignored;
  for (const auto& pmu : std::filesystem::directory_iterator(perf::pmu_folder, ignored)) {
    if (kernel::number_at(kernel::read_file(pmu.path() / "type"), 0) != type) continue;
    return kernel::parse_cpu_list(kernel::read_file(pmu.path() / "cpus") + "," +
                                  kernel::read_file(pmu.path() / "cpumask"));
  }
  return {};
}

Amount RawCount::scaled() const {
  if (running_ns >= enabled_ns) return {static_cast<Number>(value), 1};
  if (running_ns == 0) return {std::nullopt, 0};
  const Number coverage = static_cast<Number>(running_ns) / static_cast<Number>(enabled_ns);
  return {std::round(static_cast<Number>(value) / coverage), static_cast<double>(coverage)};
}

// A thread is on one type of core at a time. Each type's part is enabled throughout, but they take turns to
// run, so only their running times add up.
std::optional<RawCount> PerfMeter::Place::read_change() {
  RawCount change;
  for (Part& part : parts) {
    const std::optional<RawCount> now = read_count(part.fd);
    if (!now) return std::nullopt;
    if (!part.is_timer) change.value += now->value - part.previous.value;
    change.enabled_ns = std::max(change.enabled_ns, now->enabled_ns - part.previous.enabled_ns);
    change.running_ns += now->running_ns - part.previous.running_ns;
    part.previous = *now;
  }
  if (parts.size() == 1) return change;
  // The threads run on while the parts are read, so the sum may fall short by that much with nothing missed.
  const RawCount& first = parts.front().previous;
  const std::uint64_t skew_before_ns =
      std::exchange(skew_ns, read_count(parts.front().fd).value_or(first).enabled_ns - first.enabled_ns);
  if (change.enabled_ns <= change.running_ns + skew_before_ns + skew_ns)
    change.enabled_ns = change.running_ns;
  return change;
}

PerfMeter::PerfMeter(const perf::Event& event, const kernel::Target& target, Options options)
    : event_(event), by_thread_(options.by_thread) {
  const auto add = [&](int id, Reach reach) {
    auto place = open_place(id, reach, target.kind() == kernel::TargetKind::before_exec, options.leader);
    if (place) places_.emplace(id, std::move(*place));
  };
  if (target.kind() == kernel::TargetKind::machine) {
    for (const int cpu : online_ = kernel::online_cpus()) add(cpu, Reach::cpu);
    // When a package's CPU goes offline, the kernel moves its events to another.
    follows_cpus_ = perf::kind_of_pmu(event.encodings[0].type) != perf::PmuKind::of_packages;
  }
  for (const auto& [tid, task] : target.threads()) add(tid, Reach::thread_and_offspring);
  if (places_.empty()) throw kernel::Unavailable("the process has ended");
  follow(target);
}

// A group is on one PMU, so on a hybrid CPU there is one for each type of core.
int PerfMeter::leader_fd_for(int id, const PerfMeter& member, std::uint32_t pmu) const {
  const auto place = places_.find(id);
  if (place == places_.end()) return -1;
  const bool is_split = event_.part_count() > 1 || member.event_.part_count() > 1;
  for (const Part& part : place->second.parts) {
    if (!is_split || part.pmu == pmu) return part.fd.get();
  }
  return -1;
}

std::optional<PerfMeter::Place> PerfMeter::open_place(int id, Reach reach, bool at_exec,
                                                      const PerfMeter* leader) const {
  const pid_t tid = reach == Reach::cpu ? -1 : id;
  const int cpu = reach == Reach::cpu ? id : -1;
  Place place;
  for (std::size_t i = 0; i < event_.part_count(); ++i) {
    const perf::Encoding& encoding = event_.encodings.at(i);
    const bool is_timer = i >= event_.encoding_count;
    if (reach == Reach::cpu && (is_timer || !counts_on(encoding, id))) continue;
    const int leader_fd = leader != nullptr ? leader->leader_fd_for(id, *this, encoding.pmu()) : -1;
    perf_event_attr attributes = perf::attributes_for(encoding, event_.levels);
    attributes.inherit = reach == Reach::thread_and_offspring;
    // A group is off while its leader is. The kernel would not see that members which are off need registers.
    attributes.disabled = attributes.enable_on_exec = at_exec && leader_fd < 0;
    FileDescriptor fd(is_timer && leader_fd >= 0 ? fcntl(leader_fd, F_DUPFD_CLOEXEC, 0)
                                                 : perf::open_event(attributes, tid, cpu, leader_fd));
    if (!fd && (errno == ESRCH || reach == Reach::thread_alone)) return std::nullopt;
    if (!fd) throw kernel::Unavailable(perf::explain_refusal(errno, attributes, tid).data());
    if (leader_fd >= 0 && places_.empty() && !is_timer && !event_.is_software() &&
        !perf::leaves_room(attributes, tid, cpu, leader_fd, false)) {
      throw kernel::Unavailable(
          "its group would never count, since the NMI watchdog holds a register; make the group smaller, or "
          "run sudo sysctl kernel.nmi_watchdog=0");
    }
    place.parts.push_back({std::move(fd), encoding.pmu(), is_timer});
  }
  if (place.parts.empty()) return std::nullopt;
  if (place.parts.size() > 1) place.read_change();  // They did not all start at one moment.
  place.read_at_ns = raw_clock_ns();
  return place;
}

void PerfMeter::follow(const kernel::Target& target) {
  if (!by_thread_ || std::exchange(target_version_, target.version()) == target.version()) return;
  // Every read interrupts a running thread, so a lone thread is not read twice.
  if (target.threads().size() < 2) return;
  for (const auto& [tid, task] : target.threads()) {
    if (threads_.size() >= max_thread_instances || threads_.contains(tid)) continue;
    if (auto place = open_place(tid, Reach::thread_alone, false, nullptr))
      threads_.emplace(tid, std::move(*place));
  }
}

// Returns whether any CPU has been at work with no event to count it.
bool PerfMeter::open_returned_cpus() {
  const std::vector<int> before = std::exchange(online_, {});
  bool any = false;
  for (const int cpu : kernel::online_cpus()) {
    try {
      const bool is_new = !std::ranges::binary_search(before, cpu);
      if (auto place = is_new ? open_place(cpu, Reach::cpu, false, nullptr) : std::nullopt) {
        places_.insert_or_assign(cpu, std::move(*place));
        any = true;
      }
      online_.push_back(cpu);
    } catch (const kernel::Unavailable&) {
      any = true;
    }
  }
  has_missed_a_cpu_ |= any;
  return any;
}

// The kernel stops the events of a CPU that goes offline, and does not start them again when it returns. They
// go on giving their last values, so only their time enabled shows it.
Reading PerfMeter::read_cpus() {
  Reading by_cpu{{0}, {}};
  RawCount total;
  bool is_whole = true;
  std::vector<int> stopped;
  for (auto& [cpu, place] : places_) {
    const Nanos passed_ns = raw_clock_ns() - place.read_at_ns;
    const std::optional<RawCount> change = place.read_change();
    place.read_at_ns = raw_clock_ns();
    is_whole &= change.has_value();
    if (!change) continue;
    if (follows_cpus_ && static_cast<Nanos>(change->enabled_ns) < passed_ns - passed_ns / 10) {
      stopped.push_back(cpu);
      if (change->enabled_ns == 0) continue;
    }
    total += *change;
    const Amount amount = change->scaled();
    by_cpu.parts.push_back({{Instance::Kind::cpu, cpu}, amount});
    by_cpu.whole.value = by_cpu.whole.value && amount.value
                             ? std::optional(*by_cpu.whole.value + *amount.value)
                             : std::nullopt;
  }
  for (const int cpu : stopped) {
    places_.erase(cpu);
    std::erase(online_, cpu);
    has_missed_a_cpu_ = true;
  }
  if (follows_cpus_ && open_returned_cpus()) is_whole = false;
  if (!is_whole || by_cpu.parts.empty()) return {{std::nullopt, 0}, {}};
  if (!by_cpu.whole.value) return {total.scaled(), {}};
  by_cpu.whole.coverage = total.scaled().coverage;
  return by_cpu;
}

Reading PerfMeter::read(const kernel::Target& target) {
  if (target.kind() == kernel::TargetKind::machine) return read_cpus();
  RawCount total;
  for (auto& [id, place] : places_) {
    const std::optional<RawCount> change = place.read_change();
    if (!change) return {{std::nullopt, 0}, {}};
    total += *change;
  }
  for (auto& [tid, place] : threads_) {
    if (const std::optional<RawCount> change = place.read_change()) split_.add(tid, change->scaled());
  }
  // A thread that has ended has just given its last counts, so it is dropped to make room for another.
  if (std::erase_if(threads_, [&](const auto& entry) { return !target.threads().contains(entry.first); }) > 0)
    target_version_ = 0;
  follow(target);
  return split_.finish(total.scaled());
}

std::string_view PerfMeter::later_note() const {
  return has_missed_a_cpu_ ? "a CPU has no samples while it is offline, and the interval in which it returns "
                             "is a gap"
                           : "";
}

}  // namespace cs::counters
