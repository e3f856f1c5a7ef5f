/* SPDX-License-Identifier: MIT
 *
 * The part of a span's stretch that is compiled into its caller. The names here are not a public interface.
 */
#ifndef CYCLESCOPE_DETAIL_STRETCH_H
#define CYCLESCOPE_DETAIL_STRETCH_H

#include <cyclescope/detail/tag.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { CYCLESCOPE_RECORD_ENTER_ = 13, CYCLESCOPE_RECORD_LEAVE_ = 14 };

/* One stretch in progress. It has its own copy of what identifies its span, which may move or end first. */
typedef struct cyclescope_stretch {
  uint64_t span_start;
  uint32_t span_name; /* 0 when nothing records */
} cyclescope_stretch;

void cyclescope_stretch_slowly(uint32_t type, uint32_t span_name, uint64_t span_start);

CYCLESCOPE_INLINE_ void cyclescope_note_stretch(uint32_t type, cyclescope_stretch stretch) {
  uint32_t* gate = __atomic_load_n(&cyclescope_gate, __ATOMIC_ACQUIRE);
  const uint32_t open = __atomic_load_n(gate, __ATOMIC_RELAXED);
  cyclescope_writer* writer = cyclescope_thread_writer;
  uint32_t position = 0;
  if (open == 0) return;
  if (CYCLESCOPE_LIKELY_(writer->state == open &&
                         __atomic_load_n(gate + CYCLESCOPE_TOLERANT_GATE_INDEX_, __ATOMIC_RELAXED) == open &&
                         cyclescope_take_writer(writer, open, &position))) {
    if (CYCLESCOPE_LIKELY_(position % CYCLESCOPE_BLOCK_WORDS_ < CYCLESCOPE_BLOCK_WORDS_ - 3)) {
      const uint64_t two_words_follow = UINT64_C(2) << 32;
      uint64_t* words = cyclescope_word_at(gate, position);
      words[0] = two_words_follow | type << 24 | stretch.span_name << 2 | CYCLESCOPE_RECORD_EXTENDED_;
      words[1] = stretch.span_start;
      cyclescope_publish(gate, writer, open, position + 2, cyclescope_read_cycle_clock());
      return;
    }
    __atomic_store_n(&writer->state, open, __ATOMIC_RELAXED);
  }
  cyclescope_stretch_slowly(type, stretch.span_name, stretch.span_start);
}

CYCLESCOPE_INLINE_ void cyclescope_leave(cyclescope_stretch* stretch) {
  if (stretch->span_name != 0) cyclescope_note_stretch(CYCLESCOPE_RECORD_LEAVE_, *stretch);
  stretch->span_name = 0;
}

#ifdef __cplusplus
}
#endif

#endif
