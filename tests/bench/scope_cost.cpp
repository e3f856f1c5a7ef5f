// Prints the nanoseconds that an empty scope takes, and those of two bare clock reads.
#include "bursts.hpp"

#include <cyclescope/cyclescope.hpp>

int main() {
  print_costs<20'000>(
      [] {
        CYCLESCOPE("empty");
        asm volatile("" : : : "memory");
      },
      [] {
        const std::uint64_t start = cyclescope_read_cycle_clock();
        const std::uint64_t end = cyclescope_read_cycle_clock();
        asm volatile("" : : "r"(start), "r"(end) : "memory");
      });
}
