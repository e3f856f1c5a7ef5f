// A second of calls that each do the same work: bench_steady ROUNDS.
#include <cyclescope/cyclescope.hpp>

#include <chrono>
#include <cstdint>
#include <cstdlib>

int main(int argc, char** argv) {
  using Clock = std::chrono::steady_clock;
  const long rounds = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 0;
  std::uint64_t state = 1;
  for (const Clock::time_point end = Clock::now() + std::chrono::seconds(1); Clock::now() < end;) {
    CYCLESCOPE("step");
    for (long round = 0; round < rounds; ++round) {
      state = state * 6364136223846793005U + 1;
      asm volatile("" : "+r"(state));
    }
  }
}
