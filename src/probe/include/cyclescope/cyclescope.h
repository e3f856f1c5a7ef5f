/* SPDX-License-Identifier: MIT
 *
 * cyclescope's probe for C99. C++ programs include <cyclescope/cyclescope.hpp>.
 *
 *   CYCLESCOPE_BEGIN(call, "decode");            starts timing; the name is a constant
 *   CYCLESCOPE_BEGIN_NAMED(call, op->name);      the same, with a name known only at run time
 *   CYCLESCOPE_END(call);                        ends it
 *   CYCLESCOPE_BEGIN_COUNTED(call, "gemm");      also takes the counters, until CYCLESCOPE_END_COUNTED(call)
 *   CYCLESCOPE_EVENT("queue", "pushed %d", id);  a typed event
 *   CYCLESCOPE_VALUE("queue depth", depth);      a value to plot
 *
 * Arguments are not evaluated while nothing records. With CYCLESCOPE_DISABLE defined, the macros leave no
 * code and the program needs no library. */
#ifndef CYCLESCOPE_CYCLESCOPE_H
#define CYCLESCOPE_CYCLESCOPE_H

#include <cyclescope/counters.h>
#include <cyclescope/detail/fast_path.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Longer names and event texts are cut at a character boundary, and end in an ellipsis. */
enum { CYCLESCOPE_MAX_TEXT_BYTES = 1024 };

#define CYCLESCOPE_PRINTF_(format_index, first_argument) \
  __attribute__((format(printf, format_index, first_argument)))

void cyclescope_event(const char* type, const char* format, ...) CYCLESCOPE_PRINTF_(2, 3);
void cyclescope_value(const char* name, double value);
cyclescope_scope cyclescope_begin_string(const char* name, const char* file, uint32_t line);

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

#else

/* The compiler still checks the arguments, and sees their variables as used. */
#define CYCLESCOPE_WHEN_RECORDING_(call) ((void)sizeof((call), 0))

#define CYCLESCOPE_BEGIN(variable, name) ((void)sizeof(name))
#define CYCLESCOPE_BEGIN_NAMED(variable, name) ((void)sizeof(name))
#define CYCLESCOPE_END(variable) ((void)0)
#define CYCLESCOPE_BEGIN_COUNTED(variable, name) ((void)sizeof(name))
#define CYCLESCOPE_END_COUNTED(variable) ((void)0)

#endif

#define CYCLESCOPE_EVENT(...) CYCLESCOPE_WHEN_RECORDING_(cyclescope_event(__VA_ARGS__))
#define CYCLESCOPE_VALUE(name, value) \
  CYCLESCOPE_WHEN_RECORDING_(cyclescope_value(name, CYCLESCOPE_TO_DOUBLE_(value)))

#endif
