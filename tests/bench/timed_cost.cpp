// Prints the nanoseconds of a call of `timed_function`, and those of a call between two clock reads. With
// "bare", the baseline is the call alone. With "flood", it prints the first of these for calls with no pause.
#include "bursts.hpp"

#include <cyclescope/detail/fast_path.h>

#include <string_view>

extern "C" __attribute__((noinline)) void timed_function() {
  asm volatile("nopl 1(%%rax,%%rax)" : : : "memory");
}
extern "C" __attribute__((noinline)) void other_function() {
  asm volatile("nopl 2(%%rax,%%rax)" : : : "memory");
}

int main(int count, char** arguments) {
  const std::string_view mode = count > 1 ? arguments[1] : "";
  const auto timed = [] { timed_function(); };
  if (mode == "flood") {
    std::printf("%.3f\n", time_burst<10'000'000>(timed));
  } else if (mode == "bare") {
    print_costs<20'000>(timed, [] { other_function(); });
  } else {
    print_costs<5'000>(timed, [] {
      const std::uint64_t start = cyclescope_read_cycle_clock();
      other_function();
      const std::uint64_t end = cyclescope_read_cycle_clock();
      asm volatile("" : : "r"(start), "r"(end) : "memory");
    });
  }
}
