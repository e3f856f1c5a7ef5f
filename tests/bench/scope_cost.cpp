// Prints the nanoseconds that an empty scope takes, and those of two bare clock reads.
#include <cyclescope/cyclescope.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <thread>
#include <vector>

namespace {

constexpr int burst = 20'000;

template <typename Body>
__attribute__((noinline)) double time_burst(Body body) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < burst; ++i) body();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / burst;
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

}  // namespace

int main() {
  std::vector<double> scopes;
  std::vector<double> reads;
  // The two take turns, so that noise falls on both. The pauses keep the ring from filling, which is another
  // path.
  for (int round = 0; round < 501; ++round) {
    reads.push_back(time_burst([] {
      const std::uint64_t start = cyclescope_read_cycle_clock();
      const std::uint64_t end = cyclescope_read_cycle_clock();
      asm volatile("" : : "r"(start), "r"(end) : "memory");
    }));
    scopes.push_back(time_burst([] {
      CYCLESCOPE("empty");
      asm volatile("" : : : "memory");
    }));
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
  }
  std::printf("%.3f %.3f\n", median(scopes), median(reads));
}
