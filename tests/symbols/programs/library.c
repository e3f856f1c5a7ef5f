// A library in which a thread waits. ENTRY and HIDDEN name its functions, so that two builds can differ in
// nothing else.
#include "ready.h"

#if !defined(ENTRY)
#define ENTRY library_entry
#define HIDDEN library_hidden
#endif

// Without its symbols, this is the nearest name before the next function.
KEPT int exported_before(void) { return 1; }

KEPT static void HIDDEN(void (*wait)(void)) {
  wait();  // line: library
  STAY();
}

KEPT void ENTRY(void (*wait)(void)) {
  HIDDEN(wait);
  STAY();
}

KEPT void enter(void (*wait)(void)) {
  ENTRY(wait);
  STAY();
}
