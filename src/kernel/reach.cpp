#include "kernel/reach.hpp"

#include <sched.h>

#include <algorithm>
#include <array>

namespace cs::kernel {

Reach Reach::of(std::map<pid_t, Task> threads) {
  using Mask = std::array<cpu_set_t, 8192 / CPU_SETSIZE>;  // for as many CPUs as a kernel can have
  Mask allowed{};
  for (const auto& [tid, task] : threads) {
    if (Mask own{}; sched_getaffinity(tid, sizeof own, own.data()) == 0)
      CPU_OR_S(sizeof allowed, allowed.data(), allowed.data(), own.data());
  }
  std::vector<int> cpus = online_cpus();
  if (CPU_COUNT_S(sizeof allowed, allowed.data()) > 0) {
    const std::vector<int> isolated = parse_cpu_list(read_file("/sys/devices/system/cpu/isolated"));
    std::erase_if(cpus, [&](int cpu) {
      return !CPU_ISSET_S(static_cast<std::size_t>(cpu), sizeof allowed, allowed.data()) &&
             !std::ranges::binary_search(isolated, cpu);
    });
  }
  return {std::move(threads), std::move(cpus)};
}

}  // namespace cs::kernel
