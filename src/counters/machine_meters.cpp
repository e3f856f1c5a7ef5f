#include "base/text.hpp"
#include "counters/proc_meters.hpp"
#include "kernel/proc_file.hpp"

namespace cs::counters {
namespace {

using Count = std::optional<std::uint64_t>;
using Parse = Count (*)(std::string_view text);

Amount change(Count& last, Count now) {
  const Count before = std::exchange(last, now);
  if (!before || !now) return {std::nullopt, 0};
  return {static_cast<Number>(*now - std::min(*now, *before))};
}

class MachineFigure final : public Meter {
 public:
  MachineFigure(const char* path, CounterKind kind, Parse parse)
      : file_(path), kind_(kind), parse_(parse), last_(parse(file_.read())) {
    if (!last_) throw kernel::Unavailable("this kernel does not give it in {}", path);
  }

  Reading read(const kernel::Target& /*target*/) override {
    const Count now = parse_(file_.read());
    if (kind_ == CounterKind::gauge && now) return {{static_cast<Number>(*now)}, {}};
    return {change(last_, now), {}};
  }

 private:
  kernel::ProcFile file_;
  CounterKind kind_;
  Parse parse_;
  Count last_;
};

// Adds up some columns of each CPU's line in /proc/stat.
class CpuTime final : public Meter {
 public:
  CpuTime(const kernel::Target& target, std::vector<std::size_t> columns) : columns_(std::move(columns)) {
    if (CpuTime::read(target).parts.empty()) throw kernel::Unavailable("/proc/stat cannot be read");
  }

  Reading read(const kernel::Target& /*target*/) override {
    Reading reading;
    for (const std::string_view line : split(file_.read(), '\n')) {
      if (!line.starts_with("cpu") || line.starts_with("cpu ")) continue;
      const auto cpu = static_cast<int>(kernel::number_at(line.substr(3), 0).value_or(0));
      std::uint64_t ticks = 0;
      for (const std::size_t column : columns_) ticks += kernel::number_at(line, column).value_or(0);
      const Amount amount =
          change(last_[cpu], ticks * static_cast<std::uint64_t>(second / sysconf(_SC_CLK_TCK)));
      reading.parts.push_back({{Instance::Kind::cpu, cpu}, amount});
      if (amount.value) reading.whole.value = reading.whole.value.value_or(0) + *amount.value;
    }
    return reading;
  }

 private:
  kernel::ProcFile file_{"/proc/stat"};
  std::vector<std::size_t> columns_;
  std::map<int, Count> last_;
};

OpenCounter cpu_time(const kernel::Target& target, std::vector<std::size_t> columns) {
  return {std::make_unique<CpuTime>(target, std::move(columns)), "the kernel counts it in steps of 10 ms"};
}

OpenCounter machine_count(const char* path, Parse parse) {
  return {std::make_unique<MachineFigure>(path, CounterKind::count, parse), ""};
}

Count stalled_ns(std::string_view pressure) {
  constexpr std::string_view key = "total=";
  const std::size_t at = pressure.find(key);
  const Count total =
      at == std::string_view::npos ? Count() : kernel::number_at(pressure.substr(at + key.size()), 0);
  return total ? Count(*total * microsecond) : std::nullopt;
}

OpenCounter memory_in_use(const kernel::Target& /*target*/) {
  const Parse parse = [](std::string_view text) {
    const Count total = kernel::number_at(kernel::value_of(text, "MemTotal"), 0);
    const Count available = kernel::number_at(kernel::value_of(text, "MemAvailable"), 0);
    return total && available ? Count((*total - *available) * 1024) : std::nullopt;
  };
  return {std::make_unique<MachineFigure>("/proc/meminfo", CounterKind::gauge, parse), ""};
}

constexpr CounterOrigin machine = CounterOrigin::machine;

constexpr std::array<ProcCounter, 9> machine_figures{{
    {"machine-cpu", CounterKind::count, machine, "ns", "Time in which the machine's CPUs were busy",
     [](const kernel::Target& target) {
       return cpu_time(target, {1, 2, 3, 6, 7});
     }},  // user, nice, system, irq, softirq
    {"machine-steal", CounterKind::count, machine, "ns",
     "Time that the hypervisor took from the machine's CPUs",
     [](const kernel::Target& target) { return cpu_time(target, {8}); }},
    {"machine-memory", CounterKind::gauge, machine, "bytes", "The machine's memory that is not available",
     memory_in_use},
    {"cpu-pressure", CounterKind::count, machine, "ns",
     "Time in which some task on the machine waited for a CPU",
     [](const kernel::Target&) { return machine_count("/proc/pressure/cpu", stalled_ns); }},
    {"memory-pressure", CounterKind::count, machine, "ns",
     "Time in which some task on the machine waited for memory",
     [](const kernel::Target&) { return machine_count("/proc/pressure/memory", stalled_ns); }},
    {"io-pressure", CounterKind::count, machine, "ns",
     "Time in which some task on the machine waited for I/O",
     [](const kernel::Target&) { return machine_count("/proc/pressure/io", stalled_ns); }},
    {"context-switches", CounterKind::count, machine, "", "",
     [](const kernel::Target&) {
       return machine_count("/proc/stat", [](std::string_view text) {
         return kernel::number_at(kernel::value_of(text, "ctxt"), 0);
       });
     }},
    {"page-faults", CounterKind::count, machine, "", "",
     [](const kernel::Target&) {
       return machine_count("/proc/vmstat", [](std::string_view text) {
         return kernel::number_at(kernel::value_of(text, "pgfault"), 0);
       });
     }},
    {"major-faults", CounterKind::count, machine, "", "",
     [](const kernel::Target&) {
       return machine_count("/proc/vmstat", [](std::string_view text) {
         return kernel::number_at(kernel::value_of(text, "pgmajfault"), 0);
       });
     }},
}};

}  // namespace

std::span<const ProcCounter> machine_counters() { return machine_figures; }

}  // namespace cs::counters
