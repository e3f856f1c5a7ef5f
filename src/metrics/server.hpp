// Serves /metrics over HTTP, and nothing else.
#pragma once

#include "metrics/text_writer.hpp"

#include <functional>
#include <memory>

namespace cs::metrics {

struct Endpoint {
  std::string address = "127.0.0.1";
  std::uint16_t port = 0;  // 0 takes any that is free

  // Takes [ADDRESS:]PORT, with an IPv6 address in brackets. Throws Error.
  static Endpoint parse(std::string_view text);
  [[nodiscard]] std::string text() const;
};

// OpenMetrics, unless the header Accept prefers text/plain.
Format format_asked_for(std::string_view accept);

class Server {
 public:
  using Scrape = std::function<std::string(Format)>;

  // It answers on threads of its own until it is destroyed. Throws Error if it cannot listen.
  Server(const Endpoint& endpoint, Scrape scrape);
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  // With the port that it got.
  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }

 private:
  class Http;

  Endpoint endpoint_;
  std::unique_ptr<Http> http_;
};

}  // namespace cs::metrics
