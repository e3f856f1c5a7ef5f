#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace cs {

// A failure whose message is for the user: what failed, why, and what to do.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message) : std::runtime_error(message) {}

  template <typename First, typename... Rest>
  Error(fmt::format_string<First, Rest...> format, First&& first, Rest&&... rest)
      : Error(fmt::format(format, std::forward<First>(first), std::forward<Rest>(rest)...)) {}
};

// Thrown out of work whose result is no longer wanted.
struct Cancelled : std::exception {};

inline std::string describe_errno(int error) { return std::generic_category().message(error); }

}  // namespace cs
