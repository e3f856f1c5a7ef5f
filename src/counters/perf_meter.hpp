// A counter that is a perf event.
#pragma once

#include "base/file_descriptor.hpp"
#include "counters/meter.hpp"
#include "probe/core/perf_event.hpp"

namespace cs::counters {

namespace perf = cyclescope::perf;

// The CPUs on which a PMU counts, or none if it is not tied to any.
std::vector<int> cpus_of_pmu(std::uint32_t type);

// What an event counted, and for how long it should have been counting and really was.
struct RawCount {
  std::uint64_t value = 0;
  std::uint64_t enabled_ns = 0;
  std::uint64_t running_ns = 0;

  // The count, scaled up if the event was multiplexed, and missing if it never had its turn.
  [[nodiscard]] Amount scaled() const;
  void operator+=(const RawCount& other) {
    *this = {value + other.value, enabled_ns + other.enabled_ns, running_ns + other.running_ns};
  }
};

class PerfMeter final : public Meter {
 public:
  struct Options {
    bool by_thread = false;
    // The first event of this one's group, whose events count at the same times.
    const PerfMeter* leader = nullptr;
  };

  // Throws Unavailable.
  PerfMeter(const perf::Event& event, const kernel::Target& target, Options options);

  Reading read(const kernel::Target& target) override;
  void follow(const kernel::Target& target) override;
  [[nodiscard]] std::string_view later_note() const override;

 private:
  struct Part {
    FileDescriptor fd;
    std::uint32_t pmu = 0;
    bool is_timer = false;
    RawCount previous{};
  };

  // One thread or CPU, with a part for each type of core.
  struct Place {
    std::vector<Part> parts;
    std::uint64_t skew_ns = 0;  // how long the threads ran during the latest reading of the parts
    Nanos read_at_ns = 0;

    std::optional<RawCount> read_change();
  };

  enum class Reach : std::uint8_t { thread_alone, thread_and_offspring, cpu };

  std::optional<Place> open_place(int id, Reach reach, bool at_exec, const PerfMeter* leader) const;
  [[nodiscard]] int leader_fd_for(int id, const PerfMeter& member, std::uint32_t pmu) const;
  Reading read_cpus();
  bool open_returned_cpus();

  perf::Event event_;
  bool by_thread_;
  std::map<int, Place> places_;
  std::map<pid_t, Place> threads_;
  std::uint64_t target_version_ = 0;
  ThreadSplit split_;
  std::vector<int> online_;  // the CPUs that have a place, or need none
  bool follows_cpus_ = false;
  bool has_missed_a_cpu_ = false;
};

}  // namespace cs::counters
