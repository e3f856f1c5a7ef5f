/* SPDX-License-Identifier: MIT
 *
 * The calling thread's counters, with no recorder. C++ programs use cyclescope::Counters.
 *
 *   const char* names[] = {"instructions", "page-faults"};
 *   cyclescope_counters* counters = cyclescope_counters_open(names, 2);
 *   cyclescope_count counts[2];
 *   cyclescope_counters_start(counters);
 *   work();
 *   cyclescope_counters_stop(counters, counts);
 *   cyclescope_counters_close(counters); */
#ifndef CYCLESCOPE_COUNTERS_H
#define CYCLESCOPE_COUNTERS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { CYCLESCOPE_MAX_COUNTERS = 32 };

typedef struct cyclescope_counters cyclescope_counters;

typedef struct cyclescope_count {
  int present; /* if it is 0, the others mean nothing, and cyclescope_counters_why_missing says why */
  uint64_t value;
  double coverage; /* below 1, the counter shared its register, and the value is scaled up */
} cyclescope_count;

#ifndef CYCLESCOPE_DISABLE

/* Counting runs from here on, in user space unless a name ends in :k or :uk. A name that cannot be counted
 * still takes its place. Returns NULL only if there is no memory, and the other functions accept NULL. */
cyclescope_counters* cyclescope_counters_open(const char* const* names, size_t count);
void cyclescope_counters_close(cyclescope_counters* counters);

/* Starts nest, and each stop pairs with the latest start. `counts` has room for one count for each name. Both
 * return 0 on failure: no memory, or a stop with no start. */
int cyclescope_counters_start(cyclescope_counters* counters);
int cyclescope_counters_stop(cyclescope_counters* counters, cyclescope_count* counts);

/* What happens between these is left out of every count. */
void cyclescope_counters_pause(cyclescope_counters* counters);
void cyclescope_counters_resume(cyclescope_counters* counters);

/* The counts since the opening or the latest reset. A reset leaves open regions as they are. */
void cyclescope_counters_read(cyclescope_counters* counters, cyclescope_count* counts);
void cyclescope_counters_reset(cyclescope_counters* counters);

/* Says why a counter has no value. It is empty if nothing is wrong with that counter. */
const char* cyclescope_counters_why_missing(const cyclescope_counters* counters, size_t index);

#else

/* With no library there are no values. The handle only remembers how many there would be. */
#define CYCLESCOPE_STUB_ static inline __attribute__((unused))
CYCLESCOPE_STUB_ cyclescope_counters* cyclescope_counters_open(const char* const* names, size_t count) {
  (void)names;
  return (cyclescope_counters*)(uintptr_t)(count + 1); /* NOLINT(performance-no-int-to-ptr) */
}
CYCLESCOPE_STUB_ void cyclescope_counters_read(cyclescope_counters* counters, cyclescope_count* counts) {
  const cyclescope_count missing = {0, 0, 0};
  for (size_t i = 1; i < (uintptr_t)counters; ++i) counts[i - 1] = missing;
}
CYCLESCOPE_STUB_ int cyclescope_counters_start(cyclescope_counters* counters) { return counters != NULL; }
CYCLESCOPE_STUB_ int cyclescope_counters_stop(cyclescope_counters* counters, cyclescope_count* counts) {
  cyclescope_counters_read(counters, counts);
  return counters != NULL;
}
CYCLESCOPE_STUB_ void cyclescope_counters_close(cyclescope_counters* counters) { (void)counters; }
CYCLESCOPE_STUB_ void cyclescope_counters_pause(cyclescope_counters* counters) { (void)counters; }
CYCLESCOPE_STUB_ void cyclescope_counters_resume(cyclescope_counters* counters) { (void)counters; }
CYCLESCOPE_STUB_ void cyclescope_counters_reset(cyclescope_counters* counters) { (void)counters; }
CYCLESCOPE_STUB_ const char* cyclescope_counters_why_missing(const cyclescope_counters* counters,
                                                             size_t index) {
  (void)counters;
  (void)index;
  return "the program was built with CYCLESCOPE_DISABLE";
}

#endif

#ifdef __cplusplus
}
#endif

#endif
