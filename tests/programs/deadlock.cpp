// Two threads that each hold the mutex that the other wants, for good.
#include "modes.hpp"

#include <pthread.h>

#include <atomic>
#include <mutex>

// The waits are to name these two.
std::mutex g_left;
std::mutex g_right;

int main() {
  std::atomic<int> holding = 0;
  const auto take_both = [&holding](const char* name, std::mutex* own, std::mutex* other) {
    pthread_setname_np(pthread_self(), name);
    const std::lock_guard first(*own);
    for (++holding; holding < 2;) std::this_thread::yield();
    const std::lock_guard second(*other);
  };
  std::thread left(take_both, "left", &g_left, &g_right);
  std::thread right(take_both, "right", &g_right, &g_left);
  left.join();
  right.join();
}
