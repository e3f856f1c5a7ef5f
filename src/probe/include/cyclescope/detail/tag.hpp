// SPDX-License-Identifier: MIT
//
// Turns C++ values into the parts of a tag. Not a public interface.
#ifndef CYCLESCOPE_DETAIL_TAG_HPP
#define CYCLESCOPE_DETAIL_TAG_HPP

#include <cyclescope/detail/tag.h>

#include <string_view>
#include <type_traits>

namespace cyclescope::detail {

__attribute__((always_inline)) inline cyclescope_tag_part tag_text(const char* text) noexcept {
  return cyclescope_tag_string(text);
}

__attribute__((always_inline)) inline cyclescope_tag_part tag_text(std::string_view text) noexcept {
  return {CYCLESCOPE_TAG_TEXT_, text.size(), text.empty() ? "" : text.data()};
}

template <typename Value>
__attribute__((always_inline)) inline cyclescope_tag_part tag_value(const Value& value) noexcept {
  if constexpr (std::is_enum_v<Value>) {
    return tag_value(static_cast<std::underlying_type_t<Value>>(value));
  } else if constexpr (std::is_same_v<Value, float>) {
    return cyclescope_tag_float(value);
  } else if constexpr (std::is_floating_point_v<Value>) {
    return cyclescope_tag_double(static_cast<double>(value));
  } else if constexpr (std::is_unsigned_v<Value>) {
    return cyclescope_tag_unsigned(value);
  } else if constexpr (std::is_integral_v<Value>) {
    return cyclescope_tag_signed(value);
  } else {
    static_assert(std::is_convertible_v<const Value&, std::string_view>, "a tag's value is a number or text");
    return tag_text(value);
  }
}

}  // namespace cyclescope::detail

#endif
