// Calls functions in every way that is hard on a patched entry or a changed return address, and prints what
// they gave and how often each ran. The functions to time start with "t_".
#include "counting.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static volatile int one = 1;
static volatile long sink;

TIMED long t_leaf(long value) {
  COUNT();
  return value * 3 + one;
}

// Exceptions

struct Tidy {
  ~Tidy() { sink = sink + t_leaf(1); }
};

TIMED long t_throws(int value) {
  COUNT();
  const Tidy tidy;
  if (value % 3 == 0) throw value;
  return value;
}

TIMED long t_passes(int value) {
  COUNT();
  return t_throws(value) + one;
}

TIMED long t_rethrows(int value) {
  COUNT();
  try {
    return t_passes(value) + one;
  } catch (int) {
    if (value % 2 == 0) throw;
    return -1;
  }
}

TIMED long t_jumps_to_thrower(int value) {
  COUNT();
  return t_rethrows(value);
}

// The call is among the first five bytes.
extern "C" long t_calls_at_once(int value, long (*function)(int));
extern "C" long t_calls_directly_at_once(int value);
extern "C" __attribute__((used)) long throws_if_odd(int value) {
  count_call(__COUNTER__, "t_calls_directly_at_once");
  if (value % 2 != 0) throw value;
  return value;
}
static long counts_and_throws(int value) {
  count_call(__COUNTER__, "t_calls_at_once");
  return t_throws(value);
}
asm(R"(
  .pushsection .text
  .globl t_calls_at_once, t_calls_directly_at_once
  .type t_calls_at_once, @function
t_calls_at_once:
  .cfi_startproc
  sub $8, %rsp
  .cfi_adjust_cfa_offset 8
  call *%rsi
  add $8, %rsp
  .cfi_adjust_cfa_offset -8
  ret
  .cfi_endproc
  .size t_calls_at_once, . - t_calls_at_once
  .type t_calls_directly_at_once, @function
t_calls_directly_at_once:
  .cfi_startproc
  push %rax
  .cfi_adjust_cfa_offset 8
  call throws_if_odd
  pop %rcx
  .cfi_adjust_cfa_offset -8
  ret
  .cfi_endproc
  .size t_calls_directly_at_once, . - t_calls_directly_at_once
  .popsection
)");

static void exceptions() {
  long total = 0;
  for (int value = 0; value < 120; ++value) {
    try {
      total += value < 40   ? t_jumps_to_thrower(value)
               : value < 80 ? t_calls_at_once(value, counts_and_throws)
                            : t_calls_directly_at_once(value);
    } catch (int thrown) {
      total += 1000 * thrown;
    }
  }
  printf("exceptions %ld\n", total);
}

// longjmp and signals

static sigjmp_buf landing;

TIMED long t_jumps_out(int depth) {
  COUNT();
  if (depth == 0 && one != 0) siglongjmp(landing, 1);
  sink = t_jumps_out(depth - one);
  return sink;
}

TIMED void t_handler(int signal) {
  COUNT();
  sink = t_leaf(signal);
  if (signal == SIGUSR2) t_jumps_out(1);
}

TIMED long t_raises(int signal) {
  COUNT();
  return raise(signal) + one;
}

TIMED int t_sets_jump(int signal) {
  COUNT();
  if (sigsetjmp(landing, 1) != 0) return 1;
  return static_cast<int>(signal == 0 ? t_jumps_out(3) : t_raises(signal)) - 1;
}

static void jumps_and_signals() {
  static char own_stack[1 << 16];
  const stack_t stack{own_stack, 0, sizeof own_stack};
  sigaltstack(&stack, nullptr);
  int landed = 0;
  for (int round = 0; round < 40; ++round) {
    struct sigaction action {};
    action.sa_handler = t_handler;
    action.sa_flags = round % 2 == 0 ? SA_ONSTACK : 0;
    sigaction(SIGUSR1, &action, nullptr);
    sigaction(SIGUSR2, &action, nullptr);
    landed += t_sets_jump(0) + t_sets_jump(SIGUSR1) + t_sets_jump(SIGUSR2);
  }
  printf("landed %d\n", landed);
}

// Threads

static int entered;

TIMED void t_waits(bool exits) {
  COUNT();
#ifndef WITH_LIBCXX  // which cannot run a destructor for glibc's unwinder
  const Tidy tidy;
#endif
  __atomic_store_n(&entered, 1, __ATOMIC_SEQ_CST);
  if (exits) pthread_exit(&entered);
  while (one != 0) pause();
}

TIMED void* t_thread(void* exits) {
  COUNT();
  t_waits(exits != nullptr);
  sink = 0;
  return nullptr;
}

static void threads() {
  for (int round = 0; round < 6; ++round) {
    pthread_t thread;
    entered = 0;
    pthread_create(&thread, nullptr, t_thread, round % 2 == 0 ? &entered : nullptr);
    while (__atomic_load_n(&entered, __ATOMIC_SEQ_CST) == 0) usleep(100);
    if (round % 2 != 0) pthread_cancel(thread);
    void* result = nullptr;
    pthread_join(thread, &result);
    printf("thread %s\n", result == PTHREAD_CANCELED ? "cancelled"
                          : result == &entered       ? "exited"
                                                     : "returned");
  }
}

// Fibers

static ucontext_t scheduler;
static ucontext_t fibers[3];

TIMED long t_yields(int fiber) {
  COUNT();
  swapcontext(&fibers[fiber], &scheduler);
  return t_leaf(fiber) + one;
}

TIMED void t_fiber(int fiber) {
  COUNT();
  long total = 0;
  for (int round = 0; round < 5; ++round) total += t_yields(fiber);
  printf("fiber %ld\n", total);
}

TIMED void* t_resumes_all(void* /*unused*/) {
  COUNT();
  for (ucontext_t& fiber : fibers) swapcontext(&scheduler, &fiber);
  return nullptr;
}

static void switch_fibers() {
  static char stacks[3][1 << 16];
  for (int fiber = 0; fiber < 3; ++fiber) {
    getcontext(&fibers[fiber]);
    fibers[fiber].uc_stack = {stacks[fiber], 0, sizeof stacks[fiber]};
    fibers[fiber].uc_link = &scheduler;
    makecontext(&fibers[fiber], reinterpret_cast<void (*)()>(t_fiber), 1, fiber);
  }
  for (int round = 0; round < 6; ++round) {
    if (pthread_t thread; round % 3 == 2) {
      pthread_create(&thread, nullptr, t_resumes_all, nullptr);
      pthread_join(thread, nullptr);
    } else {
      t_resumes_all(nullptr);
    }
  }
}

// Recursion, tail calls and backtrace

TIMED long t_recurses(long depth) {
  COUNT();
  if (depth == 0) return 0;
  sink = t_recurses(depth - 1);
  return sink + 1;
}

TIMED bool t_is_odd(long number);
TIMED bool t_is_even(long number) {
  COUNT();
  return number == 0 ? true : t_is_odd(number - 1);
}
TIMED bool t_is_odd(long number) {
  COUNT();
  return number == 0 ? false : t_is_even(number - 1);
}

static void* return_from_main;

TIMED bool t_sees_main(int depth) {
  COUNT();
  if (depth > 0) {
    sink = t_sees_main(depth - 1);
    return sink != 0;
  }
  void* frames[64];
  for (int frame = backtrace(frames, 64); frame-- > 0;) {
    if (frames[frame] == return_from_main) return true;
  }
  return false;
}

// Arguments and results

struct Large {
  long words[64];
};

TIMED Large t_large(long a, long b, long c, long d, long e, long f, long g, Large large) {
  COUNT();
  large.words[one] += a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + large.words[63];
  return large;
}

TIMED double t_variadic(int count, ...) {
  COUNT();
  va_list arguments;
  va_start(arguments, count);
  double total = 0;
  while (count-- > 0) total = total * 2 + va_arg(arguments, double);
  va_end(arguments);
  return total;
}

TIMED long double t_long_double(long double value) {
  COUNT();
  return value / 3;
}

TIMED __int128 t_wide(long value) {
  COUNT();
  return static_cast<__int128>(value) << 70 | value;
}

using Doubles = double __attribute__((vector_size(32)));

TIMED __attribute__((target("avx"))) Doubles t_avx(Doubles a, Doubles b) {
  COUNT();
  return a * b + a;
}

__attribute__((target("avx"))) static double use_avx(double value) {
  const Doubles result = t_avx(Doubles{4, 3, 2, value}, Doubles{8, 7, value, 5});
  return result[0] + 2 * result[1] + 3 * result[2] + 4 * result[3];
}

TIMED int t_errno(int next) {
  COUNT();
  const int before = errno;
  errno = next;
  return before;
}

// There are enough calls to fill the ring's blocks many times, so the slow paths are taken too.
static void arguments() {
  Large large{};
  large.words[63] = 9;
  long double total = 0;
  long errors = 0;
  for (int round = 0; round < 7001; ++round) {
    large = t_large(round, one, one + 1, one + 2, one + 3, one + 4, one + 5, large);
    total += t_variadic(10, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 0.5 * round);
    total += t_long_double(round) + static_cast<long double>(t_wide(round) >> 69);
    if (__builtin_cpu_supports("avx")) total += use_avx(round);
    errno = round;
    errors += t_errno(round + 1) - round;
    errors += errno - round - 1;
    t_leaf(round);
  }
  printf("arguments %ld %.6Lf %ld\n", large.words[1], total, errors);
}

// The compiler splits, copies and specialises these.

TIMED static long t_specialised(const Large& large, long factor) {
  COUNT();
  long total = 0;
  for (long index = 0; index < factor; ++index) total += large.words[3] * one;
  return total;
}

__attribute__((cold, noinline)) static void rare() { sink = sink + 1; }

TIMED long t_has_cold_part(long value) {
  COUNT();
  if (value % 5 == 0) {
    rare();
    sink = t_leaf(value);
    rare();
  }
  return t_leaf(value) + one;
}

static void pieces() {
  Large large{};
  large.words[3] = one;
  long total = 0;
  for (long round = 0; round < 50; ++round)
    total += t_specialised(large, 4) + t_specialised(large, 9) + t_specialised(large, round) +
             t_has_cold_part(round);
  printf("pieces %ld\n", total);
}

// Processes and libraries

TIMED int t_forks(int kind) {
  COUNT();
  const pid_t child = kind == 0 ? fork() : kind == 1 ? vfork() : static_cast<pid_t>(syscall(SYS_fork));
  if (child == 0) {
    for (int round = 0; round < 100; ++round) t_leaf(round);
    if (kind == 1) _exit(7);
    return -1;
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WEXITSTATUS(status);
}

static void processes() {
  for (int kind = 0; kind < 3; ++kind) {
    const int status = t_forks(kind);
    if (status < 0) _exit(static_cast<int>(t_leaf(kind)));
    printf("child %d\n", status);
  }
}

static void libraries() {
  for (int round = 0; round < 4; ++round) {
    // Only the program's own run path leads to it.
    void* library = dlopen("libplugin.so", RTLD_NOW);
    if (library == nullptr) exit(1);
    count_call(__COUNTER__, "t_plugin_starts");
    count_call(__COUNTER__, "t_plugin");
    printf("plugin %ld\n", reinterpret_cast<long (*)(long (*)(long))>(dlsym(library, "t_plugin"))(t_leaf));
    dlclose(library);
  }
}

int main() {
  return_from_main = __builtin_return_address(0);
  start_counting();
  exceptions();
  jumps_and_signals();
  threads();
  switch_fibers();
  printf("depth %ld, even %d, main %d\n", t_recurses(30'000 * one), t_is_even(20'001 * one),
         t_sees_main(3 * one));
  arguments();
  pieces();
  processes();
  libraries();
  print_counts();
}
