// Numbers as people read and write them. Nothing here depends on the locale.
#pragma once

#include "base/time.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace cs {

std::string format_duration(double ns);   // 41.2 µs
std::string format_amount(double value);  // 312, 1.85, 1.38 M
std::string format_bytes(double bytes);   // 58.0 MB
std::string format_share(double share);   // 62%, never rounded to 0% or 100%
std::string format_in_unit(double value, std::string_view unit);

// "1:29.765" or "2:01:29", with as many decimals as tell apart two times that are `resolution` apart.
std::string format_time(Nanos time, Nanos resolution);

// "1 call", "1.38 M calls"
std::string format_count_of(std::int64_t count, std::string_view singular);

// Returns nothing unless the whole text is a finite decimal number.
std::optional<double> parse_number(std::string_view text);

}  // namespace cs
