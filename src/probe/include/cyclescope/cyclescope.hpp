// SPDX-License-Identifier: MIT
//
// cyclescope's probe for C++17. It adds to the macros of <cyclescope/cyclescope.h>:
//
//   CYCLESCOPE("decode");         times the enclosing block; the name is a constant
//   CYCLESCOPE_NAMED(op.name());  the same, with a name known only at run time
//   CYCLESCOPE_COUNTED("gemm");   also takes the recording's counters around the block
#ifndef CYCLESCOPE_CYCLESCOPE_HPP
#define CYCLESCOPE_CYCLESCOPE_HPP

#include <cyclescope/cyclescope.h>
#include <cyclescope/counters.hpp>
#include <cyclescope/cycle_profiler.hpp>
#include <cyclescope/event_log.hpp>
#include <cyclescope/span.hpp>

#include <string_view>

#ifndef CYCLESCOPE_DISABLE

namespace cyclescope::detail {

class Scope {
 public:
  __attribute__((always_inline)) explicit Scope(cyclescope_scope scope) noexcept : scope_(scope) {}
  __attribute__((always_inline)) ~Scope() { cyclescope_end(&scope_); }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

 private:
  cyclescope_scope scope_;
};

class CountedScope {
 public:
  __attribute__((always_inline)) explicit CountedScope(cyclescope_site* site) noexcept {
    cyclescope_begin_counted(&scope_, site);
  }
  __attribute__((always_inline)) ~CountedScope() { cyclescope_end_counted(&scope_); }
  CountedScope(const CountedScope&) = delete;
  CountedScope& operator=(const CountedScope&) = delete;

 private:
  cyclescope_counted_scope scope_;
};

inline cyclescope_scope begin_named(std::string_view name, const char* file, std::uint32_t line) noexcept {
  return cyclescope_begin_named(name.data(), name.size(), file, line);
}

inline cyclescope_scope begin_named(const char* name, const char* file, std::uint32_t line) noexcept {
  return cyclescope_begin_string(name, file, line);
}

}  // namespace cyclescope::detail

#define CYCLESCOPE_PASTE_(a, b) a##b
#define CYCLESCOPE_JOIN_(a, b) CYCLESCOPE_PASTE_(a, b)

// A site remembers its first name, so `constexpr` turns a name that could change into a compile error.
#define CYCLESCOPE_SITE_(name, id)                                                                         \
  static constexpr const char* CYCLESCOPE_JOIN_(cyclescope_name_, id) = name;                              \
  static cyclescope_site CYCLESCOPE_JOIN_(cyclescope_site_, id) = {CYCLESCOPE_JOIN_(cyclescope_name_, id), \
                                                                   __FILE__, __LINE__, 0}
#define CYCLESCOPE_SCOPE_(name, id)             \
  CYCLESCOPE_SITE_(name, id);                   \
  ::cyclescope::detail::Scope CYCLESCOPE_JOIN_( \
      cyclescope_scope_, id)(cyclescope_begin(&CYCLESCOPE_JOIN_(cyclescope_site_, id)))

#define CYCLESCOPE_COUNTED_SCOPE_(name, id)                              \
  CYCLESCOPE_SITE_(name, id);                                            \
  ::cyclescope::detail::CountedScope CYCLESCOPE_JOIN_(cyclescope_scope_, \
                                                      id)(&CYCLESCOPE_JOIN_(cyclescope_site_, id))

#define CYCLESCOPE(name) CYCLESCOPE_SCOPE_(name, __COUNTER__)
#define CYCLESCOPE_COUNTED(name) CYCLESCOPE_COUNTED_SCOPE_(name, __COUNTER__)
#define CYCLESCOPE_NAMED(...)                                                                        \
  ::cyclescope::detail::Scope CYCLESCOPE_JOIN_(cyclescope_scope_, __COUNTER__)(                      \
      cyclescope_is_recording() ? ::cyclescope::detail::begin_named(__VA_ARGS__, __FILE__, __LINE__) \
                                : cyclescope_scope{})

#else

#define CYCLESCOPE(name) static_cast<void>(sizeof(name))
#define CYCLESCOPE_COUNTED(name) static_cast<void>(sizeof(name))
#define CYCLESCOPE_NAMED(...) static_cast<void>(sizeof(::std::string_view(__VA_ARGS__)))

#endif

#endif
