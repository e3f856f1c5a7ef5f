// Prints the nanoseconds of a process's first scope, and the page faults in the 50,000 after it. It does so
// for itself, once a line of input has come, and then for a child that it forks.
#include <cyclescope/cyclescope.hpp>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

namespace {

long faults() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_minflt;
}

void measure() {
  using cyclescope::detail::monotonic_ns;
  monotonic_ns();
  const std::uint64_t start_ns = monotonic_ns();
  { CYCLESCOPE("first"); }
  const std::uint64_t first_ns = monotonic_ns() - start_ns;
  const long before = faults();
  for (int call = 0; call < 50'000; ++call) {
    CYCLESCOPE("later");
  }
  const long later_faults = faults() - before;
  std::printf("%llu %ld\n", static_cast<unsigned long long>(first_ns), later_faults);
  std::fflush(stdout);
}

}  // namespace

int main() {
  std::puts("ready");
  std::fflush(stdout);
  std::getchar();
  measure();
  if (fork() == 0) {
    measure();
    _exit(0);
  }
  wait(nullptr);
}
