// Times a short piece of code beside its baseline.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <thread>
#include <vector>

template <int burst, typename Body>
__attribute__((noinline)) double time_burst(Body body) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < burst; ++i) body();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / burst;
}

// Prints the median nanoseconds of each. The two take turns, so that noise falls on both. The pauses keep the
// ring from filling, which is another path.
template <int burst, typename Measured, typename Baseline>
void print_costs(Measured measured, Baseline baseline) {
  constexpr std::size_t rounds = 501;
  std::vector<double> ours;
  std::vector<double> bare;
  for (std::size_t round = 0; round < rounds; ++round) {
    bare.push_back(time_burst<burst>(baseline));
    ours.push_back(time_burst<burst>(measured));
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
  }
  std::sort(ours.begin(), ours.end());
  std::sort(bare.begin(), bare.end());
  std::printf("%.3f %.3f\n", ours[rounds / 2], bare[rounds / 2]);
}
