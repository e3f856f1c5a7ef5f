#include "counters/perf_meter.hpp"

#include "kernel/proc_file.hpp"
#include "probe/core/event_names.hpp"

#include <cmath>
#include <filesystem>

namespace cs::counters {
namespace {

bool counts_on(const perf::Encoding& encoding, int cpu) {
  const bool generic = encoding.type == PERF_TYPE_HARDWARE || encoding.type == PERF_TYPE_HW_CACHE;
  const auto type = generic ? static_cast<std::uint32_t>(encoding.config[0] >> 32U) : encoding.type;
  if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_SOFTWARE) return true;
  const std::vector<int> cpus = cpus_of_pmu(type);
  return cpus.empty() || std::binary_search(cpus.begin(), cpus.end(), cpu);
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

std::optional<RawCount> PerfMeter::Place::read_change() {
  RawCount change;
  for (std::size_t i = 0; i < fds.size(); ++i) {
    RawCount now;
    if (!fds[i]) continue;
    if (::read(fds[i].get(), &now, sizeof now) != sizeof now) return std::nullopt;
    // A thread is on one type of core at a time. Each type's event is enabled throughout, but they take turns
    // to run, so only their running times add up.
    change.value += now.value - previous[i].value;
    change.enabled_ns = std::max(change.enabled_ns, now.enabled_ns - previous[i].enabled_ns);
    change.running_ns += now.running_ns - previous[i].running_ns;
    previous[i] = now;
  }
  return change;
}

PerfMeter::PerfMeter(const perf::Event& event, const kernel::Target& target, Options options)
    : event_(event), by_thread_(options.by_thread) {
  const auto add = [&](int id, Reach reach) {
    auto place = open_place(id, reach, target.kind() == kernel::TargetKind::before_exec, options.leader);
    if (place) places_.emplace(id, std::move(*place));
  };
  if (target.kind() == kernel::TargetKind::machine) {
    for (const int cpu : kernel::online_cpus()) add(cpu, Reach::cpu);
  }
  for (const auto& [tid, task] : target.threads()) add(tid, Reach::thread_and_offspring);
  if (places_.empty()) throw kernel::Unavailable("the process has ended");
  follow(target);
}

std::optional<PerfMeter::Place> PerfMeter::open_place(int id, Reach reach, bool at_exec,
                                                      const PerfMeter* leader) const {
  Place place{std::vector<FileDescriptor>(event_.encoding_count),
              std::vector<RawCount>(event_.encoding_count)};
  bool any = false;
  for (std::size_t i = 0; i < event_.encoding_count; ++i) {
    if (reach == Reach::cpu && !counts_on(event_.encodings.at(i), id)) continue;
    int leader_fd = -1;
    if (leader != nullptr && leader->places_.contains(id) && i < leader->event_.encoding_count) {
      leader_fd = leader->places_.at(id).fds[i].get();
    }
    perf_event_attr attributes = perf::attributes_for(event_.encodings.at(i), event_.levels);
    attributes.inherit = reach == Reach::thread_and_offspring;
    attributes.disabled = attributes.enable_on_exec = at_exec;
    const pid_t tid = reach == Reach::cpu ? -1 : id;
    const int fd = perf::open_event(attributes, tid, reach == Reach::cpu ? id : -1, leader_fd);
    if (fd < 0 && (errno == ESRCH || reach == Reach::thread_alone)) return std::nullopt;
    if (fd < 0) throw kernel::Unavailable(perf::explain_refusal(errno, attributes, tid).data());
    place.fds[i] = FileDescriptor(fd);
    any = true;
  }
  return any ? std::optional(std::move(place)) : std::nullopt;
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

Reading PerfMeter::read(const kernel::Target& target) {
  Reading by_cpu{{0}, {}};
  RawCount total;
  for (auto& [id, place] : places_) {
    const std::optional<RawCount> change = place.read_change();
    if (!change) return {{std::nullopt, 0}, {}};
    total = {total.value + change->value, total.enabled_ns + change->enabled_ns,
             total.running_ns + change->running_ns};
    if (target.kind() != kernel::TargetKind::machine) continue;
    const Amount amount = change->scaled();
    by_cpu.parts.push_back({{Instance::Kind::cpu, id}, amount});
    by_cpu.whole.value = by_cpu.whole.value && amount.value
                             ? std::optional(*by_cpu.whole.value + *amount.value)
                             : std::nullopt;
  }
  if (target.kind() == kernel::TargetKind::machine) {
    if (!by_cpu.whole.value) return {total.scaled(), {}};
    by_cpu.whole.coverage = total.scaled().coverage;
    return by_cpu;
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

}  // namespace cs::counters
