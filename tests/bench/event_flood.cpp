// Eight threads make as many events each as the argument says, as fast as they can.
#include <cyclescope/cyclescope.hpp>

#include <array>
#include <thread>

int main(int argc, char** argv) {
  const long events = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 0;
  std::array<std::thread, 8> threads;
  for (std::thread& thread : threads) {
    thread = std::thread([events] {
      for (long event = 0; event < events; ++event) CYCLESCOPE_EVENT("flood", "event %ld", event);
    });
  }
  for (std::thread& thread : threads) thread.join();
}
