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

 private:
  // One thread or CPU, with a descriptor for each type of core.
  struct Place {
    std::vector<FileDescriptor> fds;
    std::vector<RawCount> previous;

    std::optional<RawCount> read_change();
  };

  enum class Reach : std::uint8_t { thread_alone, thread_and_offspring, cpu };

  std::optional<Place> open_place(int id, Reach reach, bool at_exec, const PerfMeter* leader) const;

  perf::Event event_;
  bool by_thread_;
  std::map<int, Place> places_;
  std::map<pid_t, Place> threads_;
  std::uint64_t target_version_ = 0;
  ThreadSplit split_;
};

}  // namespace cs::counters
