// What real programs do to a library. A mode aborts if the probe has changed anything that it can see, and
// exits with 77 if it is not allowed here.
#include "modes.hpp"
#include "refuse.hpp"

#include <cyclescope/cyclescope.hpp>

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>

#include <atomic>
#include <csetjmp>
#include <csignal>
#include <filesystem>

namespace known {
namespace {

constexpr int not_allowed = 77;

void require(bool holds) {
  if (!holds) std::abort();
}

// Skips what a sanitizer does at exit, which needs /proc and many system calls.
[[noreturn]] void leave(int status = 0) {
  syscall(SYS_exit_group, status);
  std::abort();
}

__attribute__((noinline)) void work(long calls) {
  for (long i = 0; i < calls; ++i) {
    CYCLESCOPE("work");
  }
}

void await_success() {
  int status = 0;
  require(wait(&status) > 0 && status == 0);
}

std::string own_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

// These have the smallest stack that programs really use.
std::vector<pthread_t> start_threads(long count, void* (*run)(void*)) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 128U << 10U);
  std::vector<pthread_t> threads(static_cast<std::size_t>(count));
  for (pthread_t& thread : threads) {
    if (pthread_create(&thread, &attributes, run, nullptr) != 0) leave(not_allowed);
  }
  return threads;
}

void threads_at_once(long count) {
  static pthread_barrier_t all_inside;
  pthread_barrier_init(&all_inside, nullptr, static_cast<unsigned>(count));
  const auto run = [](void* /*unused*/) -> void* {
    CYCLESCOPE("work");
    pthread_barrier_wait(&all_inside);
    return nullptr;
  };
  for (const pthread_t thread : start_threads(count, run)) pthread_join(thread, nullptr);
}

void fork_inside(long calls) {
  pid_t child = 0;
  {
    CYCLESCOPE("around");
    const cyclescope::Span span("span");
    child = fork();
    work(calls);
  }
  work(calls);
  if (child == 0) _exit(0);
  await_success();
}

void spawn_and_exec(long calls) {
  const std::string self = own_path();
  std::string mode = "work";
  std::string number = std::to_string(calls);
  const std::array<char*, 4> arguments{mode.data(), mode.data(), number.data(), nullptr};
  {
    CYCLESCOPE("around");
    pid_t child = 0;
    require(posix_spawn(&child, self.c_str(), nullptr, nullptr, arguments.data(), environ) == 0);
    await_success();
    // NOLINTBEGIN(clang-analyzer-*fork): this is what is tested
    [&] {
      if (vfork() != 0) return;
      work(calls);
      execv(self.c_str(), arguments.data());
      _exit(1);
    }();
    // NOLINTEND(clang-analyzer-*fork)
    await_success();
  }
  CYCLESCOPE("left open");
  execv(self.c_str(), arguments.data());
}

struct WorksToTheEnd {
  WorksToTheEnd() { work(calls); }
  ~WorksToTheEnd() { work(calls); }
  long calls = std::getenv("KNOWN_STATICS") == nullptr ? 0 : 1;
};
__attribute__((init_priority(101))) const WorksToTheEnd earliest;
const WorksToTheEnd ordinary;

void destructors(long threads) {
  static pthread_key_t key;
  pthread_key_create(&key, [](void* /*value*/) { work(1); });
  in_threads(threads, [] {
    thread_local const WorksToTheEnd own;
    pthread_setspecific(key, &own);
  });
  std::atexit([] { work(1); });
}

void plugins(long rounds) {
  using Through = void (*)(void (*)());
  const std::string folder = std::filesystem::path(own_path()).parent_path();
  void* kept = dlopen((folder + "/known_first_plugin.so").c_str(), RTLD_NOW);
  static const auto first = reinterpret_cast<Through>(dlsym(kept, "call_through"));
  const std::string path = folder + "/known_second_plugin.so";
  // The thread ends after the library has gone, and so does the fork.
  in_threads(1, [&] {
    for (long round = 0; round < rounds; ++round) {
      void* library = dlopen(path.c_str(), RTLD_NOW);
      CYCLESCOPE("around");
      reinterpret_cast<Through>(dlsym(library, "call_through"))([] { first([] { work(1); }); });
      dlclose(library);
      require(dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD) == nullptr);
    }
  });
  if (fork() == 0) _exit(0);
  await_success();
}

void exceptions(long count) {
  for (long i = 0; i < count; ++i) {
    try {
      CYCLESCOPE("around");
      CYCLESCOPE("work");
      throw std::runtime_error("through both");
    } catch (const std::runtime_error&) {
      continue;
    }
  }
}

void long_jumps(long count) {
  static std::jmp_buf back;
  const auto jump = []() __attribute__((noinline)) {
    CYCLESCOPE_BEGIN(skipped, "left open");
    if (skipped.start != 1) std::longjmp(back, 1);
  };
  const auto land = [&] {
    if (setjmp(back) == 0) jump();
  };
  for (long i = 0; i < count; ++i) {
    CYCLESCOPE("around");
    land();
    work(1);
  }
}

void cancellation(long count) {
  const auto run = [](void* /*unused*/) -> void* {
    pthread_cancel(pthread_self());
    {
      CYCLESCOPE_COUNTED("work");
      CYCLESCOPE_EVENT("event", "%d", 1);
    }
    CYCLESCOPE("around");
    pthread_testcancel();
    return nullptr;
  };
  for (const pthread_t thread : start_threads(count, run)) {
    void* result = nullptr;
    require(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
  }
}

void fibers(long rounds) {
  static std::array<ucontext_t, 3> contexts;
  static std::array<std::array<char, 1U << 17U>, 2> stacks;
  static std::size_t current = 0;
  static const auto yield = [] {
    const std::size_t from = current;
    current = (current + 1) % contexts.size();
    swapcontext(&contexts.at(from), &contexts.at(current));
  };
  static const long turns = rounds;
  const auto run = [] {
    for (long i = 0; i < turns; ++i) {
      CYCLESCOPE("work");
      yield();
    }
    yield();
  };
  for (std::size_t fiber = 0; fiber < stacks.size(); ++fiber) {
    ucontext_t& context = contexts.at(fiber + 1);
    getcontext(&context);
    context.uc_stack = {stacks.at(fiber).data(), 0, stacks.at(fiber).size()};
    makecontext(&context, run, 0);
  }
  run();
}

// Most signals land inside the probe's own writes.
void signals(long count) {
  static volatile std::sig_atomic_t left = 0;
  left = static_cast<int>(count);
  std::signal(SIGALRM, [](int /*signal*/) {
    if (left == 0) return;
    CYCLESCOPE("around");
    work(1);
    left = left - 1;
  });
  const itimerval often{{0, 100}, {0, 100}};
  setitimer(ITIMER_REAL, &often, nullptr);
  while (left > 0) {
    CYCLESCOPE("interrupted");
  }
  const itimerval never{};
  setitimer(ITIMER_REAL, &never, nullptr);
}

void close_everything() {
  for (int fd = STDERR_FILENO + 1; fd < 1024; ++fd) close(fd);
}

// Files of its own then take every number that the probe had.
void reuse_descriptors(long calls) {
  const auto counted = [] { CYCLESCOPE_COUNTED("around"); };
  counted();
  close_everything();
  const int file = open("own", O_RDWR | O_CREAT | O_TRUNC, 0600);
  require(pwrite(file, "12345678", 8, 0) == 8);
  constexpr int descriptors = 300;
  for (int fd = file + 1; fd < descriptors; ++fd) require(dup(file) == fd);
  const pid_t child = fork();
  work(calls);
  counted();
  for (int fd = file; fd < descriptors; ++fd) require(lseek(fd, 0, SEEK_CUR) == 0);
  if (child == 0) _exit(0);
  await_success();
}

void daemonise(long calls) {
  work(calls);
  if (fork() != 0) _exit(0);
  setsid();
  if (fork() != 0) _exit(0);
  close_everything();
  work(calls);
  execl(own_path().c_str(), "daemon", "work", std::to_string(calls).c_str(), nullptr);
}

void confine(long calls) {
  if (chroot(".") != 0 || setgid(65534) != 0 || setuid(65534) != 0) leave(not_allowed);
  in_threads(2, [calls] { work(calls); });
  if (fork() == 0) {
    work(calls);
    leave();
  }
  await_success();
  leave();
}

void refused_calls(long calls) {
  in_threads(2, [calls] {
    refuse({SYS_prctl, SYS_madvise, SYS_fcntl, SYS_getpid, SYS_gettid, SYS_perf_event_open});
    errno = EDOM;
    work(calls);
    require(errno == EDOM);
  });
  leave();
}

void no_system_calls(long calls) {
  work(1);
  die_of_all_but({SYS_exit_group, SYS_clock_gettime, SYS_sigaltstack});
  work(calls - 1);
  leave();
}

void lock_memory(long calls) {
  if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0) leave(not_allowed);
  const pid_t child = fork();
  work(calls);
  if (child == 0) _exit(0);
  await_success();
}

void low_limits(long calls) {
  const rlimit nothing{};
  for (const auto resource : {RLIMIT_NOFILE, RLIMIT_FSIZE, RLIMIT_MEMLOCK}) setrlimit(resource, &nothing);
  const pid_t child = fork();
  work(calls);
  { CYCLESCOPE_COUNTED("around"); }
  if (child != 0) await_success();
  leave();
}

void exit_while_threads_run(long threads) {
  static std::atomic<long> inside = 0;
  start_threads(threads, [](void* /*unused*/) -> void* {
    CYCLESCOPE("left open");
    work(1);
    for (++inside; inside > 0;) CYCLESCOPE_NAMED("interrupted");
    return nullptr;
  });
  while (inside < threads) std::this_thread::yield();
}

void recurse(long depth) {
  std::vector<cyclescope_scope> open;
  for (long i = 0; i < depth; ++i) {
    CYCLESCOPE_BEGIN(call, "deep");
    open.push_back(call);
  }
  for (; !open.empty(); open.pop_back()) CYCLESCOPE_END(open.back());
  work(1);
}

}  // namespace
}  // namespace known

int main(int argc, char** argv) {
  using namespace known;
  if (argc > 2 && argv[1] == std::string("without-kill")) {
    refuse({SYS_kill});
    execvp(argv[2], argv + 2);
  }
  return run({{"work", work},
              {"short-threads",
               [](long count) {
                 while (count-- > 0) in_threads(1, [] { work(1); });
               }},
              {"threads-at-once", threads_at_once},
              {"fork-inside", fork_inside},
              {"spawn-and-exec", spawn_and_exec},
              {"destructors", destructors},
              {"plugins", plugins},
              {"exceptions", exceptions},
              {"long-jumps", long_jumps},
              {"cancellation", cancellation},
              {"fibers", fibers},
              {"signals", signals},
              {"reuse-descriptors", reuse_descriptors},
              {"daemonise", daemonise},
              {"confine", confine},
              {"refused-calls", refused_calls},
              {"no-system-calls", no_system_calls},
              {"lock-memory", lock_memory},
              {"low-limits", low_limits},
              {"exit-while-threads-run", exit_while_threads_run},
              {"recurse", recurse},
              {"names",
               [](long count) {
                 while (count-- > 0) CYCLESCOPE_NAMED(std::to_string(count));
               }}},
             argc, argv);
}
