// Prints the nanoseconds that an empty stretch takes, and those of an empty scope.
#include "bursts.hpp"

#include <cyclescope/cyclescope.hpp>

int main() {
  const cyclescope::Span span("request");
  print_costs<10'000>(
      [&span] {
        const auto stretch = span.enter();
        asm volatile("" : : : "memory");
      },
      [] {
        CYCLESCOPE("empty");
        asm volatile("" : : : "memory");
      });
}
