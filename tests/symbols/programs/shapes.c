// shapes SHAPE ACTION: makes a stack of that shape, and does that at its top for ever.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include "ready.h"

#include <alloca.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>

static volatile int goes_on = 1;
static volatile size_t buffer_size = 4096;
static volatile int action;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char other_stack[1 << 18] __attribute__((aligned(16)));

// It is inlined, so that no frame of its own saves the caller's frame pointer.
static inline __attribute__((always_inline)) void act(void) {
  static struct timespec now;
  while (goes_on) {
    if (action == 'c') clock_gettime(CLOCK_MONOTONIC, &now);
    if (action == 'p') pause();
    if (action == 'm') pthread_mutex_lock(&mutex);
    if (action == 'f') syscall(SYS_ppoll, NULL, 0, NULL, NULL);
  }
}

KEPT static void inner(void) {
  say_ready();
  act();
}

KEPT static void plain(void) {
  volatile char room[300];
  room[0] = 0;
  inner();
  room[1] = room[0];
}

KEPT static void with_alloca(void) {
  char* buffer = alloca(buffer_size);
  __asm__ volatile("" : : "r"(buffer) : "memory");
  say_ready();
  act();
}

KEPT static void by_pointer(int stays) {
  char* buffer = alloca(buffer_size);
  __asm__ volatile("" : : "r"(buffer) : "memory");
  if (stays) act();
}

KEPT static void long_gone(void) {
  char room[512];
  __asm__ volatile("" : : "r"(room) : "memory");
  by_pointer(0);
  STAY();
}

// The buffer of the second call still holds the return address of the first.
KEPT static void stale(void) {
  void (*volatile pointer)(int) = by_pointer;
  say_ready();
  long_gone();
  pointer(1);
  STAY();
}

KEPT static void handler(int signal) {
  (void)signal;
  inner();
  STAY();
}

KEPT static void busy(void) {
  while (goes_on) {
  }
}

KEPT static void interrupted(int flags) {
  const stack_t stack = {.ss_sp = other_stack, .ss_size = sizeof other_stack};
  const struct sigaction on_tick = {.sa_handler = handler, .sa_flags = flags};
  // It counts only time in user space, of which nearly all is in `busy`.
  const struct itimerval soon = {.it_value.tv_usec = 5000};
  sigaltstack(&stack, NULL);
  sigaction(SIGVTALRM, &on_tick, NULL);
  setitimer(ITIMER_VIRTUAL, &soon, NULL);
  busy();
  STAY();
}

KEPT static void* worker(void* unused) {
  plain();
  STAY();
  return unused;
}

KEPT static void deep(int depth) {
  if (depth == 0)
    inner();
  else
    deep(depth - 1);
  STAY();
}

KEPT static void coroutine(void) {
  inner();
  STAY();
}

KEPT static void switch_stacks(void) {
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack};
  makecontext(&context, coroutine, 0);
  setcontext(&context);
}

// It overwrites its own return address with one in the middle of an instruction.
KEPT static void smashed(void) {
  void* volatile* frame = __builtin_frame_address(0);
  frame[1] = (char*)plain + 1;
  inner();
  STAY();
}

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const char* shape = arguments[1];
  action = (unsigned char)arguments[2][0];
  if (strcmp(shape, "plain") == 0) plain();
  if (strcmp(shape, "alloca") == 0) with_alloca();
  if (strcmp(shape, "stale") == 0) stale();
  if (strcmp(shape, "signal") == 0) interrupted(0);
  if (strcmp(shape, "signal-stack") == 0) interrupted(SA_ONSTACK);
  if (strcmp(shape, "deep") == 0) deep(1200);
  if (strcmp(shape, "coroutine") == 0) switch_stacks();
  if (strcmp(shape, "smashed") == 0) smashed();
  pthread_t thread;
  if (strcmp(shape, "thread") == 0 && pthread_create(&thread, NULL, worker, NULL) == 0)
    pthread_join(thread, NULL);
  return 2;
}
