/* SPDX-License-Identifier: MIT
 *
 * The part of a scope that is compiled into its caller. Programs use the macros of cyclescope.h and
 * cyclescope.hpp; the names here are not a public interface. */
#ifndef CYCLESCOPE_DETAIL_FAST_PATH_H
#define CYCLESCOPE_DETAIL_FAST_PATH_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CYCLESCOPE_INLINE_ static inline __attribute__((always_inline, unused))
#define CYCLESCOPE_LIKELY_(condition) __builtin_expect(!!(condition), 1)

#if defined(__x86_64__) || defined(__aarch64__)
#define CYCLESCOPE_HAS_CYCLE_CLOCK_ 1
#else
#define CYCLESCOPE_HAS_CYCLE_CLOCK_ 0
#endif

/* The few facts of the shared-memory layout that the inline code needs. */
enum {
  CYCLESCOPE_POOL_OFFSET_ = 65536,   /* bytes from the gate to the pool */
  CYCLESCOPE_POOL_WORDS_ = 1 << 22,  /* 8-byte words in the pool */
  CYCLESCOPE_BLOCK_WORDS_ = 1 << 11, /* the last word of a block is kept for the link to the next */
  CYCLESCOPE_TIME_BITS_ = 45,
  CYCLESCOPE_NAME_BITS_ = 17,
  CYCLESCOPE_RECORD_BEGIN_ = 1,
  CYCLESCOPE_RECORD_END_ = 2,
  CYCLESCOPE_WRITER_BUSY_ = 0x75b50001
};

/* One CYCLESCOPE in the source. */
typedef struct cyclescope_site {
  const char* name;
  const char* file;
  uint32_t line;
  uint32_t id; /* 0 until the name is in the shared table */
} cyclescope_site;

/* One call in progress. */
typedef struct cyclescope_scope {
  uint64_t nesting; /* the writer's nesting while this is the innermost call; 0 when nothing records */
  uint64_t start;
  uint64_t covered; /* the writer's `covered` on entry */
  uint32_t name;
} cyclescope_scope;

/* One thread's end of its ring. */
typedef struct cyclescope_writer {
  /* Equals the gate when the inline code may write. It is CYCLESCOPE_WRITER_BUSY_ during a write, which
   * keeps a scope in a signal handler off the half-written record. */
  uint32_t state;
  uint32_t position; /* the next word of the pool to write */
  uint64_t nesting;  /* goes up on entry and down on exit, so it tells a call that ends out of order */
  uint64_t covered;  /* ticks spent in finished calls, nested ones counted once */
} cyclescope_writer;

/* One counted call in progress. */
enum { CYCLESCOPE_MAX_COUNTED_ = 16 };
typedef struct cyclescope_reading {
  uint64_t value;
  uint64_t enabled_ns;
  uint64_t running_ns;
} cyclescope_reading;
typedef struct cyclescope_counted_scope {
  cyclescope_scope scope;
  uint64_t opening; /* which opening of the thread's counters `readings` are from */
  uint32_t name;
  uint32_t good;
  cyclescope_reading readings[CYCLESCOPE_MAX_COUNTED_];
} cyclescope_counted_scope;

/* Points at the first word of the shared memory, which is 0 while nothing records. */
extern uint32_t* cyclescope_gate;
extern __thread cyclescope_writer* cyclescope_thread_writer;

extern __thread struct cyclescope_thread_counters* cyclescope_this_threads_counters;

void cyclescope_counted_begin(cyclescope_counted_scope* scope, cyclescope_site* site);
void cyclescope_counted_end(cyclescope_counted_scope* scope);
cyclescope_scope cyclescope_begin_slowly(cyclescope_site* site);
cyclescope_scope cyclescope_begin_named(const char* name, size_t size, const char* file, uint32_t line);
void cyclescope_end_slowly(uint64_t nesting, uint64_t start, uint64_t covered, uint32_t name);

CYCLESCOPE_INLINE_ uint64_t cyclescope_read_cycle_clock(void) {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  uint64_t ticks;
  __asm__ __volatile__("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
#else
  return 0;
#endif
}

CYCLESCOPE_INLINE_ int cyclescope_is_recording(void) {
  return __atomic_load_n(__atomic_load_n(&cyclescope_gate, __ATOMIC_ACQUIRE), __ATOMIC_RELAXED) != 0;
}

/* C and C++ share this code, so it has C's casts. */
#pragma GCC diagnostic push
#ifdef __cplusplus
#pragma GCC diagnostic ignored "-Wold-style-cast"
#endif

CYCLESCOPE_INLINE_ uint64_t cyclescope_boundary(uint64_t kind, uint64_t name, uint64_t ticks) {
  return ticks << (64 - CYCLESCOPE_TIME_BITS_) | name << 2 | kind;
}

/* Takes the writer for one record. Returns 0, and leaves the writer as it was, if the block is full. */
CYCLESCOPE_INLINE_ int cyclescope_take_writer(cyclescope_writer* writer, uint32_t open, uint32_t* position) {
  __atomic_store_n(&writer->state, CYCLESCOPE_WRITER_BUSY_, __ATOMIC_RELAXED);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  *position = writer->position;
  if (CYCLESCOPE_LIKELY_((*position + 1) % CYCLESCOPE_BLOCK_WORDS_ != 0)) return 1;
  __atomic_store_n(&writer->state, open, __ATOMIC_RELAXED);
  return 0;
}

/* The position is reduced to the pool's size, so garbage in it cannot send a write anywhere else. */
CYCLESCOPE_INLINE_ uint64_t* cyclescope_word_at(uint32_t* gate, uint32_t position) {
  return (uint64_t*)(void*)((char*)gate + CYCLESCOPE_POOL_OFFSET_) + position % CYCLESCOPE_POOL_WORDS_;
}

/* Writes a record's last word, lets the recorder see the record, and gives the writer back. */
CYCLESCOPE_INLINE_ void cyclescope_publish(uint32_t* gate, cyclescope_writer* writer, uint32_t open,
                                           uint32_t position, uint64_t record) {
  *cyclescope_word_at(gate, position) = record;
  __atomic_store_n(&writer->position, position + 1, __ATOMIC_RELEASE);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  __atomic_store_n(&writer->state, open, __ATOMIC_RELAXED);
}

#pragma GCC diagnostic pop

CYCLESCOPE_INLINE_ cyclescope_scope cyclescope_begin(cyclescope_site* site) {
  cyclescope_scope scope = {0, 0, 0, 0};
  uint32_t* gate = __atomic_load_n(&cyclescope_gate, __ATOMIC_ACQUIRE);
  const uint32_t open = __atomic_load_n(gate, __ATOMIC_RELAXED);
  if (open != 0) {
    cyclescope_writer* writer = cyclescope_thread_writer;
    uint32_t position = 0;
    scope.name = __atomic_load_n(&site->id, __ATOMIC_ACQUIRE);
    if (CYCLESCOPE_LIKELY_(writer->state == open && scope.name != 0 &&
                           cyclescope_take_writer(writer, open, &position))) {
      scope.nesting = ++writer->nesting;
      scope.covered = writer->covered;
      scope.start = cyclescope_read_cycle_clock();
      cyclescope_publish(gate, writer, open, position,
                         cyclescope_boundary(CYCLESCOPE_RECORD_BEGIN_, scope.name, scope.start));
    } else {
      scope = cyclescope_begin_slowly(site);
    }
  }
  return scope;
}

CYCLESCOPE_INLINE_ void cyclescope_end(cyclescope_scope* scope) {
  if (scope->nesting != 0) {
    uint32_t* gate = __atomic_load_n(&cyclescope_gate, __ATOMIC_ACQUIRE);
    const uint32_t open = __atomic_load_n(gate, __ATOMIC_RELAXED);
    cyclescope_writer* writer = cyclescope_thread_writer;
    uint32_t position = 0;
    if (CYCLESCOPE_LIKELY_(writer->state == open && writer->nesting == scope->nesting &&
                           cyclescope_take_writer(writer, open, &position))) {
      const uint64_t end = cyclescope_read_cycle_clock();
      writer->nesting = scope->nesting - 1;
      writer->covered = scope->covered + (end - scope->start);
      cyclescope_publish(gate, writer, open, position,
                         cyclescope_boundary(CYCLESCOPE_RECORD_END_, scope->name, end));
    } else {
      cyclescope_end_slowly(scope->nesting, scope->start, scope->covered, scope->name);
    }
    scope->nesting = 0;
  }
}

/* After a recording, the library is called once more in each thread, to close its counters. */
CYCLESCOPE_INLINE_ void cyclescope_begin_counted(cyclescope_counted_scope* scope, cyclescope_site* site) {
  scope->scope.nesting = 0;
  if (cyclescope_is_recording() || cyclescope_this_threads_counters) cyclescope_counted_begin(scope, site);
}

CYCLESCOPE_INLINE_ void cyclescope_end_counted(cyclescope_counted_scope* scope) {
  if (scope->scope.nesting != 0) cyclescope_counted_end(scope);
}

#ifdef __cplusplus
}
#endif

#endif
