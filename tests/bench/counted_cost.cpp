// Prints the nanoseconds that an empty counted scope takes, and those of two bare reads of a group of
// task-clock, page-faults and minor-faults.
#include "bursts.hpp"

#include <cyclescope/cyclescope.hpp>

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

int main() {
  int leader = -1;
  for (const perf_sw_ids id :
       {PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_PAGE_FAULTS_MIN}) {
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = id;
    attributes.exclude_kernel = 1;
    attributes.read_format =
        PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    const auto fd = static_cast<int>(syscall(SYS_perf_event_open, &attributes, 0, -1, leader, 0));
    if (fd < 0) return 1;
    if (leader < 0) leader = fd;
  }
  print_costs<1000>(
      [] {
        CYCLESCOPE_COUNTED("empty");
        asm volatile("" : : : "memory");
      },
      [leader] {
        std::array<std::uint64_t, 6> words;
        for (int i = 0; i < 2; ++i) {
          if (read(leader, words.data(), sizeof words) != sizeof words) std::abort();
        }
      });
}
