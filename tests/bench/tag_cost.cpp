// Prints the nanoseconds that an empty scope takes with an integer tag, and without.
#include "bursts.hpp"

#include <cyclescope/cyclescope.hpp>

int main() {
  unsigned count = 0;
  print_costs<10'000>(
      [&] {
        CYCLESCOPE("tagged");
        CYCLESCOPE_TAG("batch", count % 16);
        asm volatile("" : "+r"(++count) : : "memory");
      },
      [&] {
        CYCLESCOPE("plain");
        asm volatile("" : "+r"(++count) : : "memory");
      });
}
