// A loop that times its own turns of about 40 µs, each with four scopes. Prints their p50, p99 and p99.9 in
// ns.
#include <cyclescope/cyclescope.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

int main() {
  using Clock = std::chrono::steady_clock;
  std::vector<Clock::duration> turns(50'000, Clock::duration::max());
  std::uint64_t value = 3;
  for (Clock::duration& turn : turns) {
    const Clock::time_point start = Clock::now();
    {
      CYCLESCOPE("turn");
      for (int stage = 0; stage < 3; ++stage) {
        CYCLESCOPE("stage");
        for (int left = 13'000; left > 0; --left) {
          value *= value;
          asm volatile("" : "+r"(value));
        }
      }
    }
    turn = Clock::now() - start;
  }
  std::sort(turns.begin(), turns.end());
  for (const std::size_t thousandths : {500U, 990U, 999U})
    std::printf("%ld\n", static_cast<long>(
                             std::chrono::nanoseconds(turns[turns.size() * thousandths / 1000 - 1]).count()));
}
