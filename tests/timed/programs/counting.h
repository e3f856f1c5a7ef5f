/* Each function counts its own calls, in all of the program's processes, so that a test has a count that the
 * recorder had no part in. */
#pragma once

#include <stdio.h>
#include <sys/mman.h>

struct Count {
  const char* name;
  long calls;
};

enum { max_counts = 128 };
static struct Count* counts;

__attribute__((always_inline)) static inline void count_call(int index, const char* name) {
  counts[index].name = name;
  __atomic_fetch_add(&counts[index].calls, 1, __ATOMIC_RELAXED);
}

#define COUNT() count_call(__COUNTER__, __func__)
#define TIMED __attribute__((noinline))

static inline void start_counting(void) {
  counts = (struct Count*)mmap(0, max_counts * sizeof *counts, PROT_READ | PROT_WRITE,
                               MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static inline void print_counts(void) {
  for (int index = 0; index < max_counts; ++index) {
    if (counts[index].name) printf("count %s %ld\n", counts[index].name, counts[index].calls);
  }
}
