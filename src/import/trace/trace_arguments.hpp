// The members of an event's 'args'.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace cs::importing {

struct TraceArgument {
  enum class Kind : std::uint8_t {
    text,
    number,  // as it was written, which may be NaN or Inf
    other,   // true, false, null, an array or an object, as compact JSON
  };

  std::string_view key;
  std::string_view value;
  Kind kind = Kind::text;

  // The value as a plain string or number: a boolean is 0 or 1, and null, an array or an object is empty.
  [[nodiscard]] std::string_view scalar() const;
};

using TraceArguments = std::span<const TraceArgument>;

// The scalar value of the first argument with that key. Empty if there is none.
std::string_view argument(TraceArguments arguments, std::string_view key);

// The arguments as a compact JSON object.
std::string to_json(TraceArguments arguments);

}  // namespace cs::importing
