// Prints the CPU time of one context switch, page fault or thread, in ns:
// bench_kernel_work switches|faults|threads.
#include "../programs/modes.hpp"

#include <sched.h>

#include <algorithm>
#include <array>

namespace {

double cpu_ns() {
  timespec used{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return static_cast<double>(used.tv_sec) * 1e9 + static_cast<double>(used.tv_nsec);
}

void print_median_ns(long each_batch, const std::function<void()>& batch) {
  std::vector<double> costs_ns(51);
  for (double& cost_ns : costs_ns) {
    const double start_ns = cpu_ns();
    batch();
    cost_ns = (cpu_ns() - start_ns) / static_cast<double>(each_batch);
  }
  std::sort(costs_ns.begin(), costs_ns.end());
  std::printf("%f\n", costs_ns[costs_ns.size() / 2]);
}

// Two threads on one CPU pass a byte back and forth.
void switches(long /*number*/) {
  cpu_set_t one_cpu{};
  CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one_cpu);
  std::array<int, 2> there{};
  std::array<int, 2> back{};
  if (sched_setaffinity(0, sizeof one_cpu, &one_cpu) != 0 || pipe(there.data()) != 0 ||
      pipe(back.data()) != 0)
    std::abort();
  std::thread echo([&] {
    for (char byte = 0; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;) {
    }
  });
  constexpr long trips = 250;
  print_median_ns(2 * trips, [&] {
    char byte = 0;
    for (long trip = 0; trip < trips; ++trip) {
      if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) std::abort();
    }
  });
  close(there[1]);
  echo.join();
}

void faults(long /*number*/) {
  constexpr long pages = 1000;
  print_median_ns(pages, [] { known::FreshPages(pages).touch(pages); });
}

void threads(long /*number*/) {
  constexpr long count = 40;
  print_median_ns(count, [] {
    for (long i = 0; i < count; ++i) std::thread([] {}).join();
  });
}

}  // namespace

int main(int argc, char** argv) {
  return known::run({{"switches", switches}, {"faults", faults}, {"threads", threads}}, argc, argv);
}
