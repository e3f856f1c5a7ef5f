// A program that does not use the probe.
#include "modes.hpp"

#include <sys/resource.h>

namespace known {
namespace {

void sleep_times(long count) {
  for (long i = 0; i < count; ++i) std::this_thread::sleep_for(1ms);
}

// Prints the kernel's count of the process's context switches.
void print_switches() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%ld\n", usage.ru_nvcsw + usage.ru_nivcsw);
}

void sleeps(long count) {
  sleep_times(count);
  print_switches();
}

void sleeps_in_threads(long count) {
  in_threads(4, [count] { sleep_times(count / 4); });
  print_switches();
}

void touch_pages(long count) {
  FreshPages pages(count);
  pages.touch(count);
  std::this_thread::sleep_for(300ms);
}

}  // namespace
}  // namespace known

int main(int argc, char** argv) {
  using namespace known;
  return run({{"sleeps", sleeps},
              {"sleeps-in-threads", sleeps_in_threads},
              {"pages", touch_pages},
              {"pages-in-threads", [](long count) { in_threads(4, [count] { touch_pages(count / 4); }); }}},
             argc, argv);
}
