// host ACTION [LIBRARY [COMMAND...]]: waits or works, within LIBRARY if there is one, and then runs COMMAND.
// ACTION is 'read', 'work', or 'generated', which reads from within code that it has made.
#include "ready.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

struct {
  long before[5];
  long lock;
} host_table;

static inline __attribute__((always_inline)) void read_a_byte(void) {
  char byte;
  if (read(0, &byte, 1) < 0) _exit(1);  // line: read
}

KEPT static void wait_for_input(void) {
  say_ready();
  read_a_byte();  // line: wait
  STAY();
}

KEPT static void work_and_sleep(void) {
  for (const clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;) {
    for (volatile int step = 0; step < 100000; ++step) {
    }
  }
  usleep(300000);
  STAY();
}

// The code calls its argument.
static void run_generated_code(void) {
#if defined(__aarch64__)
  const unsigned code[] = {0xa9bf7bfd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#else
  const unsigned char code[] = {0x50, 0xff, 0xd7, 0x58, 0xc3};
#endif
  char* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(page, code, sizeof code);
  __builtin___clear_cache(page, page + sizeof code);
  ((void (*)(void (*)(void)))page)(wait_for_input);
}

int main(int count, char** arguments) {
  if (count < 2) return 2;
  void (*const act)(void) = arguments[1][0] == 'r'   ? wait_for_input
                            : arguments[1][0] == 'w' ? work_and_sleep
                                                     : run_generated_code;
  if (count == 2) {
    act();  // line: main
    return 0;
  }
  void* library = dlopen(arguments[2], RTLD_NOW);
  if (!library) return 1;
  ((void (*)(void (*)(void)))dlsym(library, "enter"))(act);
  if (count > 3) execv(arguments[3], arguments + 3);
  return 0;
}
