#include "metrics/endpoint.hpp"

#include "base/error.hpp"

#include <charconv>

namespace cs::metrics {

Endpoint Endpoint::parse(std::string_view text) {
  Endpoint endpoint;
  std::string_view port = text;
  if (const std::size_t colon = text.rfind(':'); colon != std::string_view::npos) {
    const std::string_view address = text.substr(0, colon);
    const bool in_brackets = address.starts_with('[') && address.ends_with(']');
    endpoint.address = in_brackets                                   ? address.substr(1, address.size() - 2)
                       : address.find(':') == std::string_view::npos ? address
                                                                     : "";
    port = text.substr(colon + 1);
  }
  const auto [end, error] = std::from_chars(port.data(), port.data() + port.size(), endpoint.port);
  if (error != std::errc() || end != port.data() + port.size() || endpoint.address.empty())
    throw Error("--listen takes [ADDRESS:]PORT, such as 9464, 0.0.0.0:9464 or [::1]:9464, not '{}'", text);
  return endpoint;
}

std::string Endpoint::text() const {
  return fmt::format("{}:{}", address.find(':') == std::string::npos ? address : '[' + address + ']', port);
}

}  // namespace cs::metrics
