// SPDX-License-Identifier: MIT
#ifndef CYCLESCOPE_SPAN_HPP
#define CYCLESCOPE_SPAN_HPP

#include <cyclescope/detail/common.hpp>
#include <cyclescope/detail/tag.hpp>

#include <utility>

namespace cyclescope {
inline namespace CYCLESCOPE_VARIANT_ {

// While it lives, the thread that made it works for a span. It has to end on that thread.
class Stretch {
 public:
  __attribute__((always_inline)) explicit Stretch([[maybe_unused]] const cyclescope_span& span) noexcept {
#ifndef CYCLESCOPE_DISABLE
    open_ = cyclescope_enter(&span);
#endif
  }
  Stretch(Stretch&& other) noexcept : open_(std::exchange(other.open_, {})) {}
  Stretch& operator=(Stretch&&) = delete;
  __attribute__((always_inline)) ~Stretch() { leave(); }

  // Ends the stretch. Ending it again does nothing.
  __attribute__((always_inline)) void leave() noexcept { CYCLESCOPE_SPAN_LEAVE(open_); }

 private:
  cyclescope_stretch open_{};
};

// Times work that may end on another thread, or after a co_await. It ends when it is destroyed, if not
// before.
//
// The first release's Span is smaller, and a process may hold both. The ABI tag keeps their functions apart.
class __attribute__((abi_tag("tags"))) Span {
 public:
  Span() = default;
  explicit Span(std::string_view name) noexcept { CYCLESCOPE_SPAN_BEGIN(open_, name); }

  Span(Span&& other) noexcept : open_(std::exchange(other.open_, {})) {}
  Span& operator=(Span other) noexcept {
    std::swap(open_, other.open_);
    return *this;
  }
  ~Span() { end(); }

  // The value is a number or text. Setting a key again replaces its value.
  template <typename Key, typename Value>
  void tag(const Key& key, const Value& value) noexcept {
    CYCLESCOPE_SPAN_TAG(open_, key, value);
  }

  // Until the result goes, this thread works for the span. Several threads may do so at once.
  [[nodiscard]] __attribute__((always_inline)) Stretch enter() const noexcept { return Stretch(open_); }

  // Ends the span. Ending it again does nothing.
  void end() noexcept { CYCLESCOPE_SPAN_END(open_); }

 private:
  cyclescope_span open_{};
};

}  // namespace CYCLESCOPE_VARIANT_
}  // namespace cyclescope

#endif
