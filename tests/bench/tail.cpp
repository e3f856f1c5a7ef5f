// Short calls, of which about 4% wait for about TAIL_US, in bursts at random: bench_tail CALLS TAIL_US.
#include <cyclescope/cyclescope.hpp>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <random>
#include <thread>

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const long calls = std::strtol(argv[1], nullptr, 10);
  const double tail_us = std::strtod(argv[2], nullptr);
  std::mt19937 random(std::random_device{}());
  std::uniform_real_distribution<double> wait_us(0.75 * tail_us, 1.25 * tail_us);
  std::uint64_t state = 1;
  for (long call = 0, left_in_burst = 0; call < calls; ++call) {
    if (left_in_burst == 0 && random() % 50 == 0) left_in_burst = 1 + static_cast<long>(random() % 3);
    CYCLESCOPE("step");
    for (int round = 0; round < 10'000; ++round) {
      state = state * 6364136223846793005U + 1;
      asm volatile("" : "+r"(state));
    }
    if (left_in_burst == 0) continue;
    --left_in_burst;
    std::this_thread::sleep_for(std::chrono::duration<double, std::micro>(wait_us(random)));
  }
}
