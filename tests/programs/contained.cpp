// A program for a container. It uses only what the first release's probe has, and is built with both.
//   known_contained NAME [late]
// For each line of its input, a new thread makes quick calls of the scope NAME, and then a few that wait for
// a mutex which the main thread holds in its sleep. It prints 'ready' at first, and 'done' for each line.
// With 'late', the thread first lives long enough to be found by a recorder that polls or is slow.
#include "modes.hpp"

#include <cyclescope/cyclescope.hpp>

#include <atomic>
#include <mutex>

std::mutex g_lock;

namespace contained {

using namespace std::chrono_literals;

constexpr int stalls = 5;
std::atomic<int> g_held;
std::atomic<int> g_served;

[[gnu::noinline]] void take_lock(const char* name) {
  CYCLESCOPE_NAMED(name);
  const std::lock_guard lock(g_lock);
  known::spin_for(20us);
}

[[gnu::noinline]] void hold_lock() {
  const std::lock_guard lock(g_lock);
  ++g_held;
  std::this_thread::sleep_for(60ms);
}

void serve(const char* name, bool is_late) {
  pthread_setname_np(pthread_self(), name);
  for (int nap = 0; is_late && nap < 140; ++nap) std::this_thread::sleep_for(10ms);
  for (int stall = 1; stall <= stalls; ++stall) {
    for (int call = 0; call < 39; ++call) take_lock(name);
    ++g_served;
    while (g_held < stall) std::this_thread::sleep_for(1ms);
    take_lock(name);
  }
}

}  // namespace contained

int main(int argc, char** argv) {
  using namespace contained;
  for (known::say("ready"); known::wait_for_line(); known::say("done")) {
    g_held = g_served = 0;
    std::thread worker(serve, argv[1], argc > 2);
    for (int stall = 1; stall <= stalls; ++stall) {
      while (g_served < stall) std::this_thread::sleep_for(1ms);
      hold_lock();
    }
    worker.join();
  }
}
