// Calls that are slow for a known reason. A number after the mode makes them counted scopes.
#include "modes.hpp"

#include <cyclescope/cyclescope.hpp>

#include <sched.h>
#include <semaphore.h>
#include <sys/resource.h>

#include <atomic>
#include <future>
#include <mutex>

namespace known {
namespace {

using Clock = std::chrono::steady_clock;
using Work = std::function<void()>;

long cpu_clock_ns() {
  timespec cpu{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
  return cpu.tv_sec * 1'000'000'000 + cpu.tv_nsec;
}

// What a call was like, by the thread's own account.
struct Account {
  long wall_ns = 0;
  long cpu_ns = 0;
  long waits = 0;
  long preemptions = 0;
  long stall_ns = 0;
  long inner_cpu_ns = 0;  // of the time inside the scope, where `cpu_ns` also has some around it

  static Account now() {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return {Clock::now().time_since_epoch() / 1ns, cpu_clock_ns(), usage.ru_nvcsw, usage.ru_nivcsw};
  }
  [[nodiscard]] bool only_waited() const { return waits > 0 && preemptions == 0 && cpu_ns < wall_ns / 4; }
  [[nodiscard]] bool only_ran() const { return waits == 0 && cpu_ns > wall_ns * 9 / 10; }
};

class Stepper {
 public:
  Stepper(const char* name, bool counted) : name_(name), counted_(counted) {}

  // Other programs disturb some attempts, so it goes on until five went as planned. For each of those it
  // prints the number of the step and its time on the thread's CPU clock.
  void plant(const Work& prepare, const Work& stall, const std::function<bool(const Account&)>& as_planned) {
    for (int attempt = 0, good = 0; good < 5 && attempt < 500; ++attempt) {
      for (int usual = 0; usual < 150; ++usual) step([] {});
      std::this_thread::sleep_for(10ms);
      prepare();
      const Account call = step(stall);
      if (call.stall_ns < call.wall_ns * 8 / 10 || !as_planned(call)) continue;
      std::printf("%ld %ld\n", steps_ - 1, call.inner_cpu_ns);
      ++good;
    }
  }

 private:
  long run_parts(const Work& stall) const {
    {
      CYCLESCOPE("longest part");
      spin_for(10us);
    }
    CYCLESCOPE("middle");
    CYCLESCOPE_NAMED(name_);
    const Clock::time_point start = Clock::now();
    stall();
    return (Clock::now() - start) / 1ns;
  }

  Account step(const Work& stall) {
    ++steps_;
    long stall_ns = 0;
    long inner_cpu_ns = 0;
    const auto run = [&] {
      const long before_ns = cpu_clock_ns();
      stall_ns = run_parts(stall);
      inner_cpu_ns = cpu_clock_ns() - before_ns;
    };
    const Account before = Account::now();
    if (counted_) {
      CYCLESCOPE_COUNTED("step");
      run();
    } else {
      CYCLESCOPE("step");
      run();
    }
    const Account after = Account::now();
    return {after.wall_ns - before.wall_ns,
            after.cpu_ns - before.cpu_ns,
            after.waits - before.waits,
            after.preemptions - before.preemptions,
            stall_ns,
            inner_cpu_ns};
  }

  const char* name_;
  bool counted_;
  long steps_ = 0;
};

void sleep(long counted) {
  Stepper("sleep", counted != 0)
      .plant([] {}, [] { std::this_thread::sleep_for(5ms); }, &Account::only_waited);
}

void lock(long counted) {
  std::mutex mutex;
  std::future<void> holder;
  const auto have_it_held = [&] {
    const auto held = std::make_shared<std::promise<void>>();
    std::future<void> is_held = held->get_future();
    holder = std::async(std::launch::async, [&mutex, held] {
      const std::lock_guard guard(mutex);
      held->set_value();
      std::this_thread::sleep_for(10ms);
    });
    is_held.wait();
  };
  Stepper("lock", counted != 0)
      .plant(
          have_it_held, [&] { const std::lock_guard guard(mutex); }, &Account::only_waited);
}

void faults(long counted) {
  constexpr long count = 500;
  std::unique_ptr<FreshPages> pages;
  // A virtual machine's first use of a page can take its host far longer than any fault of its own.
  constexpr long longest_fault_ns = 20'000;
  long in_faults_ns = 0;
  const auto touch = [&] {
    in_faults_ns = 0;
    for (long left = count; left > 0; --left) {
      const Clock::time_point start = Clock::now();
      pages->touch(1);
      in_faults_ns += std::min<long>((Clock::now() - start) / 1ns, longest_fault_ns);
    }
  };
  Stepper("faults", counted != 0)
      .plant([&] { pages = std::make_unique<FreshPages>(count); }, touch,
             [&](const Account& call) {
               return call.only_ran() && call.wall_ns < count * longest_fault_ns &&
                      3 * in_faults_ns > 2 * call.wall_ns;
             });
}

void compute(long counted) {
  Stepper("compute", counted != 0).plant([] {}, [] { spin_for(2ms); }, &Account::only_ran);
}

void stay_on(int cpu) {
  cpu_set_t one_cpu{};
  CPU_SET(static_cast<std::size_t>(cpu), &one_cpu);
  sched_setaffinity(0, sizeof one_cpu, &one_cpu);
}

void rival(long counted) {
  stay_on(sched_getcpu());
  constexpr int rivals = 4;
  sem_t go{};
  sem_init(&go, 0, 0);
  std::atomic<bool> done = false;
  const auto wake_rivals = [&] {
    for (int i = 0; i < rivals; ++i) sem_post(&go);
  };
  std::thread crowd(in_threads, rivals, [&] {
    while (sem_wait(&go) == 0 && !done) spin_for(30ms);
  });
  Stepper("rival", counted != 0)
      .plant([] { std::this_thread::sleep_for(30ms); },
             [&] {
               wake_rivals();
               spin_for(30ms);
             },
             [](const Account& call) { return call.waits == 0 && call.cpu_ns < call.wall_ns / 3; });
  done = true;
  wake_rivals();
  crowd.join();
}

void spans(long /*number*/) {
  cyclescope::Span first("handed over");
  cyclescope::Span second("kept");
  std::thread([span = std::move(first)]() mutable {
    std::this_thread::sleep_for(20ms);
    span.end();
    span.end();
  }).join();
  {
    CYCLESCOPE("inside");
    std::this_thread::sleep_for(200ms);
  }
  second.end();
  const cyclescope::Span destroyed("destroyed");
}

void hang(long /*number*/) {
  CYCLESCOPE("main");
  for (int call = 0; call <= 300; ++call) {
    CYCLESCOPE("request");
    CYCLESCOPE("read");
    if (call == 300) wait_for_line();
  }
}

// For each line it does 100 calls, an event and 1,000 page faults, or 30,000 the second time. It holds a
// scope and a span throughout.
void rounds(long /*number*/) {
  CYCLESCOPE("all rounds");
  const cyclescope::Span span("long span");
  for (int round = 0; say("ready"), wait_for_line(); ++round) {
    for (int call = 0; call < 100; ++call) {
      CYCLESCOPE_NAMED("round " + std::to_string(round));
    }
    for (int left = round == 1 ? 30 : 1; left > 0; --left) FreshPages(1000).touch(1000);
    CYCLESCOPE_EVENT("round", "%d", round);
    CYCLESCOPE("nap");
    std::this_thread::sleep_for(5ms);
  }
}

// At the first line it takes more faults than the kernel's ring holds, and leaves that CPU if there is
// another. At the second it comes back in the middle of a call, which is when the kernel tells of the loss.
void flood(long /*number*/) {
  cpu_set_t others{};
  sched_getaffinity(0, sizeof others, &others);
  const int flooded = sched_getcpu();
  CPU_CLR(static_cast<std::size_t>(flooded), &others);
  {
    CYCLESCOPE("start");
    stay_on(flooded);
  }
  say("ready");
  wait_for_line();
  {
    CYCLESCOPE("flood");
    for (int left = 30; left > 0; --left) FreshPages(1000).touch(1000);
  }
  sched_setaffinity(0, sizeof others, &others);
  say("ready");
  wait_for_line();
  CYCLESCOPE("nap");
  stay_on(flooded);
  std::this_thread::sleep_for(5ms);
}

}  // namespace
}  // namespace known

int main(int argc, char** argv) {
  using namespace known;
  return run({{"sleep", known::sleep},
              {"lock", known::lock},
              {"faults", faults},
              {"compute", compute},
              {"rival", rival},
              {"spans", spans},
              {"hang", hang},
              {"rounds", rounds},
              {"flood", flood}},
             argc, argv);
}
