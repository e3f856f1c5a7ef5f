#pragma once

#include <cstdint>
#include <string>

namespace cs::metrics {

// Where --listen serves.
struct Endpoint {
  std::string address = "127.0.0.1";
  std::uint16_t port = 0;  // 0 takes any that is free

  // Takes [ADDRESS:]PORT, with an IPv6 address in brackets. Throws Error.
  static Endpoint parse(std::string_view text);
  [[nodiscard]] std::string text() const;
};

}  // namespace cs::metrics
