// SPDX-License-Identifier: MIT
#ifndef CYCLESCOPE_SPAN_HPP
#define CYCLESCOPE_SPAN_HPP

#include <cyclescope/detail/common.hpp>

#include <utility>

namespace cyclescope {
inline namespace CYCLESCOPE_VARIANT_ {

// Times work that may end on another thread, or after a co_await. It ends when it is destroyed, if not
// before.
class Span {
 public:
  Span() = default;
  explicit Span([[maybe_unused]] std::string_view name) noexcept {
#ifndef CYCLESCOPE_DISABLE
    if (cyclescope_is_recording())
      open_ = detail::begin_span(detail::span_name(name), detail::Clock::unread, 0);
#endif
  }

  Span(Span&& other) noexcept : open_(std::exchange(other.open_, {})) {}
  Span& operator=(Span other) noexcept {
    std::swap(open_, other.open_);
    return *this;
  }
  ~Span() { end(); }

  // Any later call does nothing.
  void end() noexcept {
#ifndef CYCLESCOPE_DISABLE
    if (open_.name != 0) detail::end_span(std::exchange(open_, {}), detail::Clock::unread, 0);
#endif
  }

 private:
  detail::OpenSpan open_;
};

}  // namespace CYCLESCOPE_VARIANT_
}  // namespace cyclescope

#endif
