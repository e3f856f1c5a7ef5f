/* SPDX-License-Identifier: MIT
 *
 * cyclescope's probe for C99. C++ programs include <cyclescope/cyclescope.hpp>.
 *
 *   CYCLESCOPE_BEGIN(call, "decode");            starts timing; the name is a constant
 *   CYCLESCOPE_BEGIN_NAMED(call, op->name);      the same, with a name known only at run time
 *   CYCLESCOPE_END(call);                        ends it
 *   CYCLESCOPE_BEGIN_COUNTED(call, "gemm");      also takes the counters, until CYCLESCOPE_END_COUNTED(call)
 *   CYCLESCOPE_TAG("batch", n);                  puts a number or text on the innermost open scope
 *   CYCLESCOPE_SPAN_BEGIN(job->span, "request"); starts timing work that may end on another thread
 *   CYCLESCOPE_SPAN_TAG(job->span, "model", m);  tags it
 *   CYCLESCOPE_SPAN_ENTER(work, job->span);      this thread works for it, until CYCLESCOPE_SPAN_LEAVE(work)
 *   CYCLESCOPE_SPAN_END(job->span);              ends it
 *   CYCLESCOPE_EVENT("queue", "pushed %d", id);  a typed event
 *   CYCLESCOPE_VALUE("queue depth", depth);      a value to plot
 *
 * Arguments are not evaluated while nothing records. With CYCLESCOPE_DISABLE defined, the macros leave no
 * code and the program needs no library. */
#ifndef CYCLESCOPE_CYCLESCOPE_H
#define CYCLESCOPE_CYCLESCOPE_H

#include <cyclescope/counters.h>
#include <cyclescope/detail/stretch.h>
#include <cyclescope/detail/tag.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Longer names, tags and event texts are cut at a character boundary, and end in an ellipsis. */
enum { CYCLESCOPE_MAX_TEXT_BYTES = 1024 };

#define CYCLESCOPE_PRINTF_(format_index, first_argument) \
  __attribute__((format(printf, format_index, first_argument)))

void cyclescope_event(const char* type, const char* format, ...) CYCLESCOPE_PRINTF_(2, 3);
void cyclescope_value(const char* name, double value);
cyclescope_scope cyclescope_begin_string(const char* name, const char* file, uint32_t line);

/* Work that may end on another thread. One thread uses it at a time. Its fields are not a public interface.
 */
typedef struct cyclescope_span {
  uint64_t start;
  uint32_t name;   /* 0 unless it is open, and the recorder has been told of it */
  uint32_t tags;   /* how many have been set */
  uint32_t serial; /* tells it from another span of the same start, once it has tags */
} cyclescope_span;

void cyclescope_span_begin(cyclescope_span* span, cyclescope_tag_part name);
void cyclescope_span_tag(cyclescope_span* span, cyclescope_tag_part key, cyclescope_tag_part value);
void cyclescope_span_end(cyclescope_span* span);

CYCLESCOPE_INLINE_ cyclescope_stretch cyclescope_enter(const cyclescope_span* span) {
  cyclescope_stretch stretch = {0, span->name};
  if (stretch.span_name != 0) {
    stretch.span_start = span->start;
    cyclescope_note_stretch(CYCLESCOPE_RECORD_ENTER_, stretch);
  }
  return stretch;
}

#ifdef __cplusplus
}
#define CYCLESCOPE_TO_DOUBLE_(value) static_cast<double>(value)
#else
#define CYCLESCOPE_TO_DOUBLE_(value) ((double)(value))
#endif

#ifndef CYCLESCOPE_DISABLE

#define CYCLESCOPE_WHEN_RECORDING_(call)   \
  do {                                     \
    if (cyclescope_is_recording()) (call); \
  } while (0)

#define CYCLESCOPE_BEGIN(variable, name)                                             \
  static cyclescope_site cyclescope_site_##variable = {name, __FILE__, __LINE__, 0}; \
  cyclescope_scope variable = cyclescope_begin(&cyclescope_site_##variable)
#define CYCLESCOPE_BEGIN_NAMED(variable, name) \
  cyclescope_scope variable = {0, 0, 0, 0};    \
  CYCLESCOPE_WHEN_RECORDING_((variable) = cyclescope_begin_string(name, __FILE__, __LINE__))
#define CYCLESCOPE_END(variable) cyclescope_end(&(variable))
#define CYCLESCOPE_BEGIN_COUNTED(variable, name)                                     \
  static cyclescope_site cyclescope_site_##variable = {name, __FILE__, __LINE__, 0}; \
  cyclescope_counted_scope variable;                                                 \
  cyclescope_begin_counted(&(variable), &cyclescope_site_##variable)
#define CYCLESCOPE_END_COUNTED(variable) cyclescope_end_counted(&(variable))

#define CYCLESCOPE_TAG(key, ...)                                                                \
  do {                                                                                          \
    static cyclescope_tag_site cyclescope_tag_site_;                                            \
    CYCLESCOPE_WHEN_RECORDING_(cyclescope_tag(&cyclescope_tag_site_, __builtin_constant_p(key), \
                                              CYCLESCOPE_TAG_KEY_(key),                         \
                                              CYCLESCOPE_TAG_VALUE_(__VA_ARGS__)));             \
  } while (0)

#define CYCLESCOPE_SPAN_BEGIN(span, text)                                                           \
  do {                                                                                              \
    cyclescope_span* cyclescope_span_ = &(span);                                                    \
    cyclescope_span_->name = 0;                                                                     \
    CYCLESCOPE_WHEN_RECORDING_(cyclescope_span_begin(cyclescope_span_, CYCLESCOPE_TAG_KEY_(text))); \
  } while (0)
#define CYCLESCOPE_SPAN_END(span)                                           \
  do {                                                                      \
    cyclescope_span* cyclescope_span_ = &(span);                            \
    if (cyclescope_span_->name != 0) cyclescope_span_end(cyclescope_span_); \
  } while (0)
#define CYCLESCOPE_SPAN_ENTER(variable, span) cyclescope_stretch variable = cyclescope_enter(&(span))
#define CYCLESCOPE_SPAN_LEAVE(variable) cyclescope_leave(&(variable))

#else

/* The compiler still checks the arguments, and sees their variables as used. */
/* NOLINTBEGIN(bugprone-sizeof-*) */
#define CYCLESCOPE_WHEN_RECORDING_(call) ((void)sizeof((call), 0))

#define CYCLESCOPE_BEGIN(variable, name) ((void)sizeof(name))
#define CYCLESCOPE_BEGIN_NAMED(variable, name) ((void)sizeof(name))
#define CYCLESCOPE_END(variable) ((void)0)
#define CYCLESCOPE_BEGIN_COUNTED(variable, name) ((void)sizeof(name))
#define CYCLESCOPE_END_COUNTED(variable) ((void)0)
#define CYCLESCOPE_TAG(key, ...) \
  ((void)sizeof(CYCLESCOPE_TAG_KEY_(key).bits + CYCLESCOPE_TAG_VALUE_(__VA_ARGS__).bits))
#define CYCLESCOPE_SPAN_BEGIN(span, text) ((void)sizeof((span).start + sizeof(text)))
#define CYCLESCOPE_SPAN_END(span) ((void)sizeof(span))
#define CYCLESCOPE_SPAN_ENTER(variable, span) ((void)sizeof(span))
#define CYCLESCOPE_SPAN_LEAVE(variable) ((void)0)
/* NOLINTEND(bugprone-sizeof-*) */

#endif

#define CYCLESCOPE_SPAN_TAG(span, key, ...) \
  CYCLESCOPE_WHEN_RECORDING_(               \
      cyclescope_span_tag(&(span), CYCLESCOPE_TAG_KEY_(key), CYCLESCOPE_TAG_VALUE_(__VA_ARGS__)))
#define CYCLESCOPE_EVENT(...) CYCLESCOPE_WHEN_RECORDING_(cyclescope_event(__VA_ARGS__))
#define CYCLESCOPE_VALUE(name, value) \
  CYCLESCOPE_WHEN_RECORDING_(cyclescope_value(name, CYCLESCOPE_TO_DOUBLE_(value)))

#endif
