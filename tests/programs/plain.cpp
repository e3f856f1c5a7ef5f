// A program that does not use the probe.
#include "modes.hpp"

namespace known {
namespace {

void sleep_times(long count) {
  for (long i = 0; i < count; ++i) std::this_thread::sleep_for(1ms);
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
  return run({{"sleeps", sleep_times},
              {"sleeps-in-threads", [](long count) { in_threads(4, [count] { sleep_times(count / 4); }); }},
              {"pages", touch_pages},
              {"pages-in-threads", [](long count) { in_threads(4, [count] { touch_pages(count / 4); }); }}},
             argc, argv);
}
