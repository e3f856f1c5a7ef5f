// Serves /metrics over HTTP, and nothing else.
#pragma once

#include "metrics/endpoint.hpp"
#include "metrics/text_writer.hpp"

#include <functional>
#include <memory>

namespace cs::metrics {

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
