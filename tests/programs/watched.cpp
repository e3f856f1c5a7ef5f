// Programs with no scopes, whose stacks and waits are known. They are built with -O2 -g.
#include "modes.hpp"

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <mutex>

std::mutex g_left;
std::mutex g_right;

namespace watched {

using namespace known;

// Runs `step` in 200 turns, and tells it when one is to be slow.
void serve(const std::function<void(bool is_slow)>& step) {
  const int poller = epoll_create1(0);
  for (int turn = 1; turn <= 200; ++turn) {
    epoll_event event{};
    epoll_wait(poller, &event, 1, 2);
    step(turn % 50 == 49);
  }
}

std::atomic<int> g_holding;

[[gnu::noinline]] void take_both(std::mutex& first, std::mutex& second, const char* name) {
  pthread_setname_np(pthread_self(), name);
  const std::lock_guard one(first);
  for (++g_holding; g_holding < 2;) std::this_thread::yield();
  const std::lock_guard other(second);
}

void deadlock(long /*number*/) {
  std::thread([] { take_both(g_left, g_right, "lefty"); }).detach();
  std::thread([] { take_both(g_right, g_left, "righty"); }).detach();
  wait_for_line();
  _exit(0);
}

void load_a_library(long /*number*/) {
  using Checksum = unsigned long (*)(unsigned long, const char*, std::size_t);
  const std::vector<char> bytes(1 << 20, 'x');
  serve([&](bool is_slow) {
    if (!is_slow) return;
    static const auto checksum =
        reinterpret_cast<Checksum>(dlsym(dlopen("libz.so.1", RTLD_NOW), "adler32_z"));
    for (const auto end = std::chrono::steady_clock::now() + 60ms; std::chrono::steady_clock::now() < end;)
      checksum(1, bytes.data(), bytes.size());
  });
}

[[gnu::noinline]] void always_busy() {
  for (int left = 12'000'000; left > 0; --left) asm volatile("");
}

[[gnu::noinline]] void seldom_busy() {
  for (int left = 200'000'000; left > 0; --left) asm volatile("nop");
}

void mix_work(long /*number*/) {
  serve([](bool is_slow) {
    always_busy();
    if (is_slow) seldom_busy();
  });
}

// Each wait follows a late stretch on the CPU. Prints how many failed with EINTR.
void count_interruptions(long rounds) {
  const int poller = epoll_create1(0);
  sem_t never;
  sem_init(&never, 0, 0);
  long interrupted = 0;
  for (long round = 0; round < rounds; ++round) {
    spin_for(round % 10 == 9 ? 5ms : 0ms);
    epoll_event event{};
    const timespec length{0, 2'000'000};
    timespec until{};
    const auto count = [&](int result) { interrupted += result < 0 && errno == EINTR ? 1 : 0; };
    count(epoll_wait(poller, &event, 1, 2));
    count(poll(nullptr, 0, 2));
    count(nanosleep(&length, nullptr));
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec = std::min(until.tv_nsec + length.tv_nsec, 999'999'999L);
    count(sem_timedwait(&never, &until));
  }
  std::printf("%ld\n", interrupted);
}

[[gnu::noinline]] void nap() {
  usleep(50'000);
  asm volatile("");
}

// Its last turn is slow, and then it waits for its input.
void fall_silent(long /*number*/) {
  const int poller = epoll_create1(0);
  epoll_event event{EPOLLIN, {}};
  epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event);
  for (int turn = 0; turn < 20; ++turn) epoll_wait(poller, &event, 1, 10);
  nap();
  say("silent");
  epoll_wait(poller, &event, 1, -1);
}

void hang(long /*number*/) {
  serve([](bool /*is_slow*/) {});
  g_left.lock();
  say("hanging");
  g_left.lock();
}

// Every turn asks a backend, and polls for its answer.
void ask_a_backend(long /*number*/) {
  std::array<int, 2> answers{};
  if (pipe(answers.data()) != 0) std::abort();
  serve([&](bool is_slow) {
    pollfd answer{answers[0], POLLIN, 0};
    poll(&answer, 1, is_slow ? 80 : 3);
  });
}

void notify_and_keep_the_lock(long /*number*/) {
  std::condition_variable changed;
  bool is_ready = false;
  std::unique_lock lock(g_left);
  std::thread notifier([&] {
    pthread_setname_np(pthread_self(), "notifier");
    const std::lock_guard kept(g_left);
    is_ready = true;
    changed.notify_one();
    for (int naps = 0; naps < 4; ++naps) nap();
  });
  changed.wait(lock, [&] { return is_ready; });
  notifier.join();
}

// Each line of input starts a new thread that serves, and naps in its slow turns.
void serve_when_told(long /*number*/) {
  for (say("ready"); wait_for_line(); say("served")) {
    std::thread([] {
      pthread_setname_np(pthread_self(), "newcomer");
      serve([](bool is_slow) {
        if (is_slow) nap();
      });
    }).join();
  }
}

}  // namespace watched

int main(int argc, char** argv) {
  using namespace watched;
  return run({{"deadlock", deadlock},
              {"dlopen", load_a_library},
              {"mixed", mix_work},
              {"interruptions", count_interruptions},
              {"silent", fall_silent},
              {"notify", notify_and_keep_the_lock},
              {"hang", hang},
              {"backend", ask_a_backend},
              {"told", serve_when_told}},
             argc, argv);
}
