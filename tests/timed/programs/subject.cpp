// Does what its first argument says, for the tests of --time. It is linked with hazards.S and the probe.
#include "counting.h"

#include <cyclescope/cyclescope.hpp>

#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

extern "C" {
int r_short(int), r_loop_to_first_byte(long), r_loop_to_third_byte(int), r_loop_after_endbr(long);
int r_entered_from_afar(int), r_entered_by_table(int), r_no_cfi(), r_pops_return_address();
int r_returns_within_patch(int, int (*)(int));
int t_enters_another(long), t_endbr(int), t_branches_at_once(int), t_uses_rip(), keeps_registers();
void t_touches_nothing(), calls_from_everywhere(void (*)());
}

static volatile long sink;

TIMED void* r_reads_return_address() {
  sink = 1;
  return __builtin_return_address(0);
}

TIMED void* r_jumps_to_reader() {
  sink = 2;
  return r_reads_return_address();
}

TIMED void* r_jumps_to_dlopen(const char* name) { return dlopen(name, RTLD_NOW); }

void* (*volatile opener)(const char*, int) = dlopen;
TIMED void* t_jumps_through_pointer(const char* name) { return opener(name, RTLD_NOW); }

struct Cache {
  TIMED static long get(int key) { return sink + key; }
  TIMED static long get(const char* key) { return sink + *key; }
  TIMED static long put(int key) {
    sink = key;
    return key;
  }
  TIMED long operator*() const { return sink + 1; }
  TIMED long operator*(int) const { return sink + 2; }
  TIMED long operator*=(int) const { return sink + 3; }
};

__attribute__((always_inline)) static inline void melted_away() { sink = sink * 7; }

static void hazards() {
  int changed = 0;
  for (int round = 0; round < 5000; ++round) changed += keeps_registers();
  printf("changed %d\n", changed);
  printf("%d %d %d %d %d %d %d %d %d\n", r_short(1), r_loop_to_first_byte(5), r_loop_to_third_byte(5),
         r_loop_after_endbr(5), r_entered_from_afar(1), r_entered_by_table(4), r_no_cfi(),
         r_pops_return_address(), r_returns_within_patch(2, r_short));
  printf("%d %d %d %d %d\n", t_enters_another(1), t_endbr(1), t_branches_at_once(0), t_branches_at_once(1),
         t_uses_rip());
  Dl_info info{};
  dladdr(r_jumps_to_reader(), &info);
  printf("called from %s\n", basename(info.dli_fname));
  printf("opened %d\n",
         t_jumps_through_pointer("libplugin.so") != nullptr && r_jumps_to_dlopen("libplugin.so") != nullptr);
}

static void names() {
  const Cache cache;
  sink =
      Cache::get(1) + Cache::get("a") + Cache::get("b") + Cache::put(1) + *cache + cache * 1 + (cache *= 1);
  melted_away();
}

static long now_ms() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

TIMED void t_sleeps(int ms) {
  usleep(static_cast<useconds_t>(ms) * 1000);
  sink = 0;
}

TIMED void t_spins(int ms) {
  for (const long end = now_ms() + ms; now_ms() < end;) {
    for (int round = 0; round < 10'000; ++round) sink = round;
  }
}

TIMED void t_outer(int ms) {
  CYCLESCOPE("marked");
  t_sleeps(ms);
  t_spins(ms);
}

TIMED void t_jumps_to_sleeper(int ms) {
  sink = 0;
  t_sleeps(ms);
}

TIMED void serve() {
  for (int round = 0; round < 3; ++round) {
    CYCLESCOPE("request");
    t_outer(60);
  }
  t_jumps_to_sleeper(20);
  sink = 0;
}

TIMED void t_tiny() { COUNT(); }
TIMED void t_interrupts(int) {
  COUNT();
  t_tiny();
}

// Signals arrive at any instruction of the hooks, in several threads.
static void storm() {
  signal(SIGALRM, t_interrupts);
  const itimerval often{{0, 50}, {0, 50}};
  setitimer(ITIMER_REAL, &often, nullptr);
  const auto work = [](void*) -> void* {
    for (int round = 0; round < 300'000; ++round) t_tiny();
    return nullptr;
  };
  pthread_t threads[3];
  for (pthread_t& thread : threads) pthread_create(&thread, nullptr, work, nullptr);
  for (pthread_t thread : threads) pthread_join(thread, nullptr);
  signal(SIGALRM, SIG_IGN);
  print_counts();
}

// The first timed call after the fork is made by the child of posix_spawn, in the same memory.
static void spawns_after_fork() {
  if (fork() != 0) {
    wait(nullptr);
    return print_counts();
  }
  sink = system("true");
  pthread_t thread;
  pthread_create(
      &thread, nullptr, [](void*) -> void* { return t_tiny(), nullptr; }, nullptr);
  pthread_join(thread, nullptr);
  t_tiny();
  _exit(0);
}

static pthread_barrier_t barrier;
static sigjmp_buf landing;

TIMED void* t_bystander(void*) {
  COUNT();
  pthread_barrier_wait(&barrier);
  pthread_barrier_wait(&barrier);
  return nullptr;
}

TIMED void t_raises() {
  COUNT();
  sink = raise(SIGUSR1);
}

static void* leaves_handler(void*) {
  static char own_stack[1 << 16];
  const stack_t stack{own_stack, 0, sizeof own_stack};
  sigaltstack(&stack, nullptr);
  pthread_barrier_wait(&barrier);
  if (sigsetjmp(landing, 1) == 0) t_raises();
  pthread_barrier_wait(&barrier);
  return nullptr;
}

// One thread jumps out of a handler while another, whose stack is just below its own, is in a call.
static void jumps_beside_another_thread() {
  struct sigaction action {};
  action.sa_handler = [](int) { siglongjmp(landing, 1); };
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGUSR1, &action, nullptr);
  pthread_barrier_init(&barrier, nullptr, 2);
  constexpr size_t bytes = 1 << 18;
  char* stacks = static_cast<char*>(aligned_alloc(4096, 2 * bytes));
  pthread_t threads[2];
  for (int index = 0; index < 2; ++index) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stacks + index * bytes, bytes);
    pthread_create(&threads[index], &attributes, index == 0 ? t_bystander : leaves_handler, nullptr);
  }
  for (pthread_t thread : threads) pthread_join(thread, nullptr);
  print_counts();
}

static void from_generated_code() {
  const unsigned char code[] = {0x50, 0xff, 0xd7, 0x58, 0xc3};  // push %rax; call *%rdi; pop %rax; ret
  void* page = mmap(nullptr, sizeof code, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(page, code, sizeof code);
  mprotect(page, sizeof code, PROT_READ | PROT_EXEC);
  for (int round = 0; round < 3; ++round) reinterpret_cast<void (*)(void (*)())>(page)(t_tiny);
  t_tiny();
}

static void print_file(const char* path) {
  FILE* file = fopen(path, "r");
  for (int letter = 0; (letter = getc(file)) != EOF;) putchar(letter);
}

// Goes on for each line of its input.
TIMED void t_steps() {
  puts("ready");
  fflush(stdout);
  for (char line[16]; fgets(line, sizeof line, stdin) != nullptr; fflush(stdout)) {
    for (int round = atoi(line); round > 0; --round) t_tiny();
    void* library = dlopen("libplugin.so", RTLD_NOW);
    puts(library != nullptr && dlclose(library) == 0 ? "done" : "failed");
  }
}

int main(int count, char** arguments) {
  start_counting();
  const auto is = [&](const char* mode) { return count > 1 && strcmp(arguments[1], mode) == 0; };
  if (is("hazards")) hazards();
  if (is("flood")) {
    // With the recorder stopped, the ring fills, and calls are folded.
    int changed = 0;
    kill(getppid(), SIGSTOP);
    for (int round = 0; round < 2'500'000; ++round) changed += keeps_registers();
    kill(getppid(), SIGCONT);
    printf("changed %d\n", changed);
  }
  if (is("names")) names();
  if (is("serve")) serve();
  if (is("storm")) storm();
  if (is("spawns")) spawns_after_fork();
  if (is("jumps")) jumps_beside_another_thread();
  if (is("generated")) from_generated_code();
  if (is("everywhere")) calls_from_everywhere(t_touches_nothing);
  if (is("maps")) print_file("/proc/self/maps");
  if (is("steps")) t_steps();
  for (int round = 0; is("hot") && round < 3'000'000; ++round) t_touches_nothing();
}
