// Does what each line of its input says, such as 'work 100', and then prints 'done'.
#include "../../src/probe/core/process.hpp"
#include "../../src/probe/core/ring.hpp"
#include "modes.hpp"

#include <cyclescope/cyclescope.hpp>

#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <fstream>
#include <future>
#include <iostream>
#include <numeric>
#include <random>

namespace {

// What the probe's clock is off by in this thread, with CYCLESCOPE_CLOCK=monotonic.
thread_local std::int64_t clock_error_ns = 0;

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const auto result = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  if (result != 0 || clock != CLOCK_MONOTONIC_RAW) return result;
  constexpr std::int64_t second = 1'000'000'000;
  const std::int64_t ns = std::max<std::int64_t>(time->tv_sec * second + time->tv_nsec + clock_error_ns, 1);
  *time = {ns / second, ns % second};
  return 0;
}

namespace known {
namespace {

long next_number() {
  long number = 0;
  std::cin >> number;
  return number;
}

void work(long calls) {
  for (long i = 0; i < calls; ++i) {
    CYCLESCOPE("work");
  }
}

// Their lengths differ, so they do not compress to nothing.
void jitter(long calls) {
  static std::minstd_rand random;
  for (long i = 0; i < calls; ++i) {
    CYCLESCOPE("jitter");
    for (auto left = random() % 2000; left > 0; --left) asm volatile("");
  }
}

// The last call is the slowest.
void flood(long calls) {
  CYCLESCOPE("around");
  work(calls - 1);
  CYCLESCOPE("work");
  std::this_thread::sleep_for(300ms);
}

std::vector<cyclescope_scope> open_scopes;
std::vector<cyclescope::Span> open_spans;

void open_calls(long count) {
  for (long i = 0; i < count; ++i) {
    CYCLESCOPE_BEGIN(call, "scope");
    open_scopes.push_back(call);
    open_spans.emplace_back("span");
  }
}

void close_calls(long count) {
  for (long i = 0; i < count; ++i, open_scopes.pop_back(), open_spans.pop_back())
    CYCLESCOPE_END(open_scopes.back());
}

void enter_span(long stretches) {
  for (; stretches > 0; --stretches) {
    const auto stretch = open_spans.back().enter();
    spin_for(1us);
  }
}

void await_recorder(long /*number*/) {
  for (int waited = 0; waited < 10'000 && !cyclescope_is_recording(); ++waited)
    std::this_thread::sleep_for(1ms);
}

// The child does its work once the probes record again.
void fork_worker(long calls) {
  if (fork() != 0) return;
  await_recorder(0);
  work(calls);
  _exit(0);
}

void spawn_worker(long calls) {
  if (fork() == 0) execl("/proc/self/exe", "worker", "work", std::to_string(calls).c_str(), nullptr);
  wait(nullptr);
}

std::atomic<bool> busy = false;
std::vector<std::thread> busy_threads;

void keep_busy(long threads) {
  busy = threads > 0;
  for (long i = 0; i < threads; ++i) {
    busy_threads.emplace_back([] {
      while (busy) {
        CYCLESCOPE("busy");
        CYCLESCOPE_NAMED("named");
        spin_for(1us);
      }
    });
  }
  for (; !busy && !busy_threads.empty(); busy_threads.pop_back()) busy_threads.back().join();
}

// Takes an offset in the shared memory, a length, and a byte, or a seed above 255 for random ones.
void scribble(long offset) {
  const long length = next_number();
  const auto fill = static_cast<std::uint32_t>(next_number());
  std::minstd_rand random(fill);
  char* bytes = reinterpret_cast<char*>(cyclescope_gate) + offset;
  for (long i = 0; i < length; ++i) bytes[i] = static_cast<char>(fill > 255 ? random() : fill);
}

// A type of record that no release has, with words that would be begins and ends if they were read.
void write_newer_record(long length) {
  namespace layout = cyclescope::layout;
  const auto words = static_cast<std::uint32_t>(length);
  cyclescope::probe::Ring ring(*cyclescope::probe::recording_arena());
  std::uint64_t* room = ring.reserve(1 + words);
  room[0] = layout::extended(layout::Type{200}, 0, words);
  std::iota(room + 1, room + 1 + words, 1);
  ring.publish(1 + words);
}

// A thread locks a robust mutex before its first scope, and holds it until it dies.
pthread_mutex_t robust;
std::promise<void> may_die;
std::thread holder;

void hold_mutex(long /*number*/) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&robust, &attributes);
  static std::promise<void> holding;
  holder = std::thread([] {
    pthread_mutex_lock(&robust);
    work(1);
    holding.set_value();
    may_die.get_future().wait();
    work(1);
  });
  holding.get_future().wait();
}

void inherit_mutex(long /*number*/) {
  may_die.set_value();
  holder.join();
  if (pthread_mutex_trylock(&robust) != EOWNERDEAD) std::abort();
}

// Once a file has a time in it, makes another with the number of calls that had ended by then, and of all.
void tick_until_told(long id) {
  using std::chrono::steady_clock;
  std::vector<std::int64_t> ends;
  std::int64_t told_ns = 0;
  while (ends.size() < 30'000 && !(std::ifstream(std::to_string(id) + ".when") >> told_ns)) {
    work(1);
    ends.push_back(steady_clock::now().time_since_epoch().count());
    if (ends.size() == 1) std::ofstream(std::to_string(id) + ".started").put('\n');
    std::this_thread::sleep_for(5ms);
  }
  std::ofstream(std::to_string(id) + ".calls")
      << std::upper_bound(ends.begin(), ends.end(), told_ns) - ends.begin() << ' ' << ends.size() << '\n';
}

}  // namespace
}  // namespace known

int main(int argc, char** argv) {
  using namespace known;
  const Modes modes{
      {"work", work},
      {"threads", [](long calls) { in_threads(3, [calls] { work(calls); }); }},
      {"flood", flood},
      {"jitter", jitter},
      {"open", open_calls},
      {"close", close_calls},
      {"close-elsewhere", [](long count) { in_threads(1, [count] { close_calls(count); }); }},
      {"fork", fork_worker},
      {"wait", [](long /*number*/) { wait(nullptr); }},
      {"busy", keep_busy},
      {"scribble", scribble},
      {"newer-record", write_newer_record},
      {"hold-mutex", hold_mutex},
      {"inherit-mutex", inherit_mutex},
      {"shift-clock", [](long ms) { clock_error_ns += ms * 1'000'000; }},
      {"event", [](long number) { CYCLESCOPE_EVENT("event", "%ld", number); }},
      {"events",
       [](long count) {
         while (count-- > 0) CYCLESCOPE_EVENT("event", "%ld", count);
       }},
      {"spawn", spawn_worker},
      {"enter", enter_span},
      {"keep-entered", [](long /*number*/) { static const auto stretch = open_spans.back().enter(); }},
      {"enter-elsewhere", [](long count) { in_threads(1, [count] { enter_span(count); }); }},
      {"await-recorder", await_recorder},
      {"close-descriptors",
       [](long limit) {
         while (--limit > STDERR_FILENO) close(static_cast<int>(limit));
       }},
      {"is-recorded",
       [](long wanted) {
         if (cyclescope_is_recording() != wanted) std::abort();
       }},
      {"raise", [](long signal) { std::raise(static_cast<int>(signal)); }},
      {"tick", tick_until_told}};
  if (argc > 1) return run(modes, argc, argv);
  for (std::string mode; std::cin >> mode; say("done")) modes.at(mode)(next_number());
  _exit(0);  // Open calls stay open.
}
