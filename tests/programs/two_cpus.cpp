// Takes 300 page faults on CPU 0 and 700 on CPU 1, three times, in a counted scope. It prints what the events
// that its arguments name counted each time, as VALUE@COVERAGE.
#include "modes.hpp"

#include <cyclescope/cyclescope.hpp>

#include <sched.h>

namespace {

void move_to(std::size_t cpu) {
  cpu_set_t one_cpu{};
  CPU_SET(cpu, &one_cpu);
  if (sched_setaffinity(0, sizeof one_cpu, &one_cpu) != 0) std::abort();
}

}  // namespace

int main(int argc, char** argv) {
  known::FreshPages pages(3001);
  pages.touch(1);
  move_to(0);
  cyclescope::Counters counters(std::vector<std::string>(argv + 1, argv + argc));
  const auto work = [&] {
    move_to(0);
    pages.touch(300);
    move_to(1);
    pages.touch(700);
  };
  for (int round = 0; round < 3; ++round) {
    CYCLESCOPE_COUNTED("work");
    if (argc == 1) {
      work();
      continue;
    }
    counters.start();
    work();
    const cyclescope::Counts counts = counters.stop();
    for (std::size_t i = 0; i < counts.size(); ++i) {
      if (counts[i]) {
        std::printf("%s@%.9g ", std::to_string(counts[i].value_or(0)).c_str(), counts.coverage(i));
      } else {
        std::printf("(%s) ", counters.why_missing(i).c_str());
      }
    }
  }
}
