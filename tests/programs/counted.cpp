// A program whose page faults are known, for counters around code and for attaching.
#include "modes.hpp"

#include <cyclescope/cyclescope.hpp>

#include <sys/wait.h>

#include <csignal>
#include <iostream>

#include <atomic>

namespace known {
namespace {

void print(const char* label, const cyclescope::Counts& counts) {
  std::cout << label;
  for (std::size_t i = 0; i < counts.size(); ++i)
    std::cout << ' ' << (counts[i] ? std::to_string(counts[i].value_or(0)) : "missing");
  std::cout << std::endl;
}

void regions(long /*unused*/) {
  FreshPages pages(2000);
  pages.touch(1);
  cyclescope::Counters counters({"page-faults", "no-such-event"});
  counters.start();
  pages.touch(100);
  counters.start();
  pages.touch(700);
  const auto inner = counters.stop();
  pages.touch(200);
  const auto outer = counters.stop();

  counters.reset();
  counters.start();
  pages.touch(10);
  counters.pause();
  pages.touch(500);
  const auto while_paused = counters.read();
  counters.resume();
  pages.touch(5);
  const auto since_reset = counters.read();
  counters.reset();
  pages.touch(3);
  const auto around_both = counters.stop();
  const auto after_reset = counters.read();

  print("inner", inner);
  print("outer", outer);
  print("while paused", while_paused);
  print("since reset", since_reset);
  print("around a pause and a reset", around_both);
  print("after reset", after_reset);
  print("no start", counters.stop());
  std::cout << counters.why_missing(0) << '\n' << counters.why_missing(1) << '\n';
}

void sleeps(long count) {
  cyclescope::Counters counters({"context-switches", "task-clock"});
  CYCLESCOPE_COUNTED("sleeps");
  counters.start();
  for (long i = 0; i < count; ++i) std::this_thread::sleep_for(1ms);
  print("slept", counters.stop());
}

void forks(long /*unused*/) {
  const cyclescope::Counters counters({"page-faults"});
  if (fork() == 0) {
    print("child", counters.read());
    std::cout << counters.why_missing(0) << std::endl;
    _exit(0);
  }
  wait(nullptr);
}

void counted_round() {
  FreshPages pages(1001);
  pages.touch(1);
  CYCLESCOPE_COUNTED("outer");
  pages.touch(300);
  CYCLESCOPE_COUNTED("inner");
  pages.touch(700);
}

void scopes(long rounds) {
  CYCLESCOPE("plain");
  for (long i = 0; i < rounds; ++i) counted_round();
}

// For each line of input, worker N touches N thousand pages in a counted scope.
void workers(long /*unused*/) {
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, nullptr, 4);
  std::atomic<bool> go_on = true;
  const auto meet = [&] { pthread_barrier_wait(&barrier); };
  const auto work = [&](long number) {
    pthread_setname_np(pthread_self(), ("worker" + std::to_string(number)).c_str());
    for (meet(), meet(); go_on; meet(), meet()) {
      FreshPages pages(1000 * number);
      CYCLESCOPE_COUNTED("work");
      pages.touch(1000 * number);
    }
  };
  std::array threads{std::thread(work, 1), std::thread(work, 2), std::thread(work, 3)};
  while (go_on) {
    meet();
    say(cyclescope_is_recording() ? "recorded" : "idle");
    go_on = wait_for_line();
    meet();
  }
  for (std::thread& thread : threads) thread.join();
}

void short_threads(long count) {
  for (long i = 0; i < count; ++i) in_threads(1, [] { FreshPages(100).touch(100); });
}

// For each line of input, starts a thread that touches 5,000 pages and stays.
void newcomers(long /*unused*/) {
  say("ready");
  while (wait_for_line()) {
    std::thread([] {
      FreshPages(5000).touch(5000);
      say("worked");
      pause();
    }).detach();
  }
}

// For each line of input in turn: starts a child that works, ends it, and then works itself.
void with_child(long waits) {
  if (waits == 0) std::signal(SIGCHLD, SIG_IGN);
  say("ready");
  wait_for_line();
  const pid_t child = fork();
  if (child == 0) {
    FreshPages(5000).touch(5000);
    while (std::clock() < CLOCKS_PER_SEC * 77 / 1000) spin_for(100us);
    say("child worked");
    pause();
  }
  wait_for_line();
  kill(child, SIGKILL);
  while (wait(nullptr) >= 0) {
  }
  say("child gone");
  wait_for_line();
  FreshPages(500).touch(500);
  say("parent worked");
  wait_for_line();
}

}  // namespace
}  // namespace known

int main(int argc, char** argv) {
  using namespace known;
  return run({{"regions", regions},
              {"sleeps", sleeps},
              {"forks", forks},
              {"scopes", scopes},
              {"workers", workers},
              {"short-threads", short_threads},
              {"newcomers", newcomers},
              {"with-child", with_child}},
             argc, argv);
}
