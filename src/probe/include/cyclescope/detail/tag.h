/* SPDX-License-Identifier: MIT
 *
 * The part of a tag that is compiled into its caller. The names here are not a public interface. */
#ifndef CYCLESCOPE_DETAIL_TAG_H
#define CYCLESCOPE_DETAIL_TAG_H

#include <cyclescope/detail/fast_path.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The facts of the shared-memory layout that a tag needs. */
enum {
  CYCLESCOPE_TOLERANT_GATE_INDEX_ = 10, /* in 4-byte words from the gate */
  CYCLESCOPE_NESTING_DEPTH_BITS_ = 20,
  CYCLESCOPE_RECORD_EXTENDED_ = 3,
  CYCLESCOPE_RECORD_TAG_ = 9,
  CYCLESCOPE_TAG_KIND_SHIFT_ = 20
};

enum {
  CYCLESCOPE_TAG_SIGNED_,
  CYCLESCOPE_TAG_UNSIGNED_,
  CYCLESCOPE_TAG_DOUBLE_,
  CYCLESCOPE_TAG_FLOAT_,
  CYCLESCOPE_TAG_TEXT_
};

/* A key or a value. */
typedef struct cyclescope_tag_part {
  uint32_t kind;
  uint64_t bits; /* of a number, or the size of the text */
  const char* text;
} cyclescope_tag_part;

/* One CYCLESCOPE_TAG in the source. It remembers the first literal key that it sees. */
typedef struct cyclescope_tag_site {
  const char* key;
  uint64_t size;
  uint32_t id; /* 0 until the fields above are set */
} cyclescope_tag_site;

/* `site` is null unless the key is a literal. */
void cyclescope_tag_slowly(cyclescope_tag_site* site, const char* key, uint64_t key_size, uint32_t kind,
                           uint64_t bits, const char* text);

#pragma GCC diagnostic push
#ifdef __cplusplus
#pragma GCC diagnostic ignored "-Wold-style-cast"
#pragma GCC diagnostic ignored "-Wzero-as-null-pointer-constant"
#endif

CYCLESCOPE_INLINE_ cyclescope_tag_part cyclescope_tag_unsigned(uint64_t value) {
  const cyclescope_tag_part part = {CYCLESCOPE_TAG_UNSIGNED_, value, NULL};
  return part;
}

CYCLESCOPE_INLINE_ cyclescope_tag_part cyclescope_tag_signed(int64_t value) {
  const cyclescope_tag_part part = {CYCLESCOPE_TAG_SIGNED_, (uint64_t)value, NULL};
  return part;
}

CYCLESCOPE_INLINE_ cyclescope_tag_part cyclescope_tag_double(double value) {
  cyclescope_tag_part part = {CYCLESCOPE_TAG_DOUBLE_, 0, NULL};
  __builtin_memcpy(&part.bits, &value, sizeof value);
  return part;
}

CYCLESCOPE_INLINE_ cyclescope_tag_part cyclescope_tag_float(float value) {
  cyclescope_tag_part part = cyclescope_tag_double((double)value);
  part.kind = CYCLESCOPE_TAG_FLOAT_;
  return part;
}

CYCLESCOPE_INLINE_ cyclescope_tag_part cyclescope_tag_string(const char* text) {
  const char* shown = text != NULL ? text : "(null)";
  const cyclescope_tag_part part = {CYCLESCOPE_TAG_TEXT_, __builtin_strlen(shown), shown};
  return part;
}

/* The first word of a tag's record, when one more follows. */
CYCLESCOPE_INLINE_ uint64_t cyclescope_tag_word(uint64_t key, uint64_t kind) {
  return (uint64_t)1 << 32 | (uint64_t)CYCLESCOPE_RECORD_TAG_ << 24 | kind << CYCLESCOPE_TAG_KIND_SHIFT_ |
         key << 2 | CYCLESCOPE_RECORD_EXTENDED_;
}

/* A number under a literal key is written here, if the innermost call began since the nesting was last
 * broken. */
CYCLESCOPE_INLINE_ void cyclescope_tag(cyclescope_tag_site* site, int is_literal, cyclescope_tag_part key,
                                       cyclescope_tag_part value) {
  if (is_literal && value.kind != CYCLESCOPE_TAG_TEXT_) {
    uint32_t* gate = __atomic_load_n(&cyclescope_gate, __ATOMIC_ACQUIRE);
    const uint32_t open = __atomic_load_n(gate, __ATOMIC_RELAXED);
    const uint32_t id = __atomic_load_n(&site->id, __ATOMIC_ACQUIRE);
    cyclescope_writer* writer = cyclescope_thread_writer;
    uint32_t position = 0;
    if (CYCLESCOPE_LIKELY_(
            id != 0 && __atomic_load_n(&site->key, __ATOMIC_RELAXED) == key.text && site->size == key.bits &&
            writer->state == open && writer->nesting % (1U << CYCLESCOPE_NESTING_DEPTH_BITS_) != 0 &&
            __atomic_load_n(gate + CYCLESCOPE_TOLERANT_GATE_INDEX_, __ATOMIC_RELAXED) == open &&
            cyclescope_take_writer(writer, open, &position))) {
      if (CYCLESCOPE_LIKELY_((position + 2) % CYCLESCOPE_BLOCK_WORDS_ != 0)) {
        *cyclescope_word_at(gate, position) = cyclescope_tag_word(id, value.kind);
        cyclescope_publish(gate, writer, open, position + 1, value.bits);
        return;
      }
      __atomic_store_n(&writer->state, open, __ATOMIC_RELAXED);
    }
  }
  cyclescope_tag_slowly(is_literal ? site : NULL, key.text, key.bits, value.kind, value.bits, value.text);
}

#pragma GCC diagnostic pop

#ifdef __cplusplus
}
/* <cyclescope/detail/tag.hpp> defines these. */
#define CYCLESCOPE_TAG_KEY_(key) ::cyclescope::detail::tag_text(key)
#define CYCLESCOPE_TAG_VALUE_(...) ::cyclescope::detail::tag_value(__VA_ARGS__)
#else
#define CYCLESCOPE_TAG_KEY_(key) cyclescope_tag_string(key)
/* clang-format off */
#define CYCLESCOPE_TAG_VALUE_(value)                 \
  __extension__ _Generic((value),                    \
      char*: cyclescope_tag_string,                  \
      const char*: cyclescope_tag_string,            \
      float: cyclescope_tag_float,                   \
      double: cyclescope_tag_double,                 \
      long double: cyclescope_tag_double,            \
      unsigned long: cyclescope_tag_unsigned,        \
      unsigned long long: cyclescope_tag_unsigned,   \
      default: cyclescope_tag_signed)(value)
/* clang-format on */
#endif

#endif
