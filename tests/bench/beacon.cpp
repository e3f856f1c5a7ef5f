// Keeps a dashboard busy with a scope and two values. Now and then it makes a call that is longer than any
// before, and prints when that ended, by the steady clock, and how long it was.
#include <cyclescope/cyclescope.hpp>

#include <chrono>
#include <cstdio>
#include <random>
#include <thread>

int main() {
  using Clock = std::chrono::steady_clock;
  std::minstd_rand random(1);
  std::chrono::microseconds longest(20'000);
  for (long round = 1;; ++round) {
    const bool is_beacon = round % 300 == 0;
    const auto length = is_beacon ? longest += std::chrono::microseconds(2000)
                                  : std::chrono::microseconds(20 + random() % 40);
    {
      CYCLESCOPE("call");
      for (const auto end = Clock::now() + length; Clock::now() < end;) {
      }
    }
    if (is_beacon) {
      std::printf("%lld %lld\n", static_cast<long long>(Clock::now().time_since_epoch().count()),
                  static_cast<long long>(length.count()) * 1000);
      std::fflush(stdout);
    }
    if (round % 10 == 0) {
      for (const char* name : {"first", "second"}) CYCLESCOPE_VALUE(name, random() % 100);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}
