/* The C forms of counters around code. Prints the page faults of an outer and an inner region. */
#include <cyclescope/counters.h>
#include <cyclescope/cyclescope.h>

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* A sanitizer's checks would take faults of their own. */
__attribute__((no_sanitize("address", "thread"))) static void touch(volatile char** next, int pages,
                                                                    long size) {
  for (; pages > 0; --pages, *next += size) **next = 1;
}

int main(void) {
  const long size = sysconf(_SC_PAGESIZE);
  void* memory = mmap(NULL, 2000 * (size_t)size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  volatile char* next = memory;
  madvise(memory, 2000 * (size_t)size, MADV_NOHUGEPAGE);
  touch(&next, 1, size);

  const char* names[] = {"page-faults"};
  cyclescope_count inner = {0, 0, 0};
  cyclescope_count outer = {0, 0, 0};
  cyclescope_counters* counters = cyclescope_counters_open(names, 1);
  cyclescope_counters_start(counters);
  touch(&next, 300, size);
  cyclescope_counters_pause(counters);
  CYCLESCOPE_BEGIN_COUNTED(call, "in c");
  touch(&next, 50, size);
  CYCLESCOPE_END_COUNTED(call);
  cyclescope_counters_resume(counters);
  cyclescope_counters_start(counters);
  touch(&next, 700, size);
  cyclescope_counters_stop(counters, &inner);
  cyclescope_counters_stop(counters, &outer);
  cyclescope_counters_close(counters);
  printf("%d %d\n", (int)outer.value, (int)inner.value);
  return outer.present && inner.present ? 0 : 1;
}
