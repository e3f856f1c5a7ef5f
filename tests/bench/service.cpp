// A program with no scopes: service THREADS SECONDS PAUSE_US. Each thread works for about 40 µs, twelve
// functions deep, and then pauses. It prints the p50, p99 and p99.9 of that work, its mean, and the CPU time
// of the whole process, all in ns.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

template <int Depth>
[[gnu::noinline]] std::uint64_t work(std::uint64_t value) {
  if constexpr (Depth > 0) return work<Depth - 1>(value) + 1;
  for (int left = 39'000; left > 0; --left) {
    value *= value;
    asm volatile("" : "+r"(value));
  }
  return value;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  std::vector<std::thread> threads(std::stoul(argv[1]));
  const Clock::time_point end = Clock::now() + std::chrono::seconds(std::stol(argv[2]));
  const std::chrono::microseconds pause(std::stol(argv[3]));
  std::vector<long> lengths(1 << 18);  // the first thread's latest
  std::size_t turns = 0;
  for (std::size_t index = 0; index < threads.size(); ++index) {
    threads[index] = std::thread([&, index] {
      std::this_thread::sleep_for(pause * index / threads.size());
      for (Clock::time_point start = Clock::now(); start < end; start = Clock::now()) {
        work<12>(3);
        if (index == 0)
          lengths[turns++ % lengths.size()] = std::chrono::nanoseconds(Clock::now() - start).count();
        std::this_thread::sleep_for(pause);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  timespec used{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  lengths.resize(std::min(turns, lengths.size()));
  std::sort(lengths.begin(), lengths.end());
  for (const std::size_t thousandths : {500U, 990U, 999U})
    std::printf("%ld\n", lengths[(lengths.size() - 1) * thousandths / 1000]);
  std::printf("%ld\n%ld\n", std::accumulate(lengths.begin(), lengths.end(), 0L) / std::ssize(lengths),
              used.tv_sec * 1'000'000'000 + used.tv_nsec);
}
