#include "listen/server.hpp"

#include "base/error.hpp"
#include "base/file_descriptor.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

#include <httplib.h>
#include <poll.h>

#include <map>

namespace cs::metrics {
namespace {

constexpr int max_clients = 8;
constexpr int max_waiting_clients = 64;
constexpr std::size_t max_request_bytes = 8192;
constexpr std::chrono::seconds time_to_ask(3);
constexpr std::chrono::seconds time_to_take_answer(10);

// The library limits only the time of each read, and takes a request of any length. This limits the whole.
class LimitedStream final : public httplib::Stream {
 public:
  explicit LimitedStream(int socket) : socket_(socket) {}

  [[nodiscard]] bool is_readable() const override { return wait_for(POLLIN, asked_by_); }
  [[nodiscard]] bool is_writable() const override {
    return !answered_by_ || wait_for(POLLOUT, *answered_by_);
  }

  ssize_t read(char* bytes, std::size_t size) override {
    if (taken_ == received_) {
      if (received_ == request_.size() || !is_readable()) return -1;
      const ssize_t count = recv(socket_, &request_[received_], request_.size() - received_, MSG_DONTWAIT);
      if (count <= 0) return count;
      received_ += static_cast<std::size_t>(count);
    }
    size = std::min(size, received_ - taken_);
    std::copy_n(&request_[taken_], size, bytes);
    taken_ += size;
    return static_cast<ssize_t>(size);
  }

  ssize_t write(const char* bytes, std::size_t size) override {
    if (!answered_by_) answered_by_ = Clock::now() + time_to_take_answer;
    for (std::size_t sent = 0; sent < size;) {
      if (!is_writable()) return -1;
      const ssize_t count = send(socket_, bytes + sent, size - sent, MSG_DONTWAIT | MSG_NOSIGNAL);
      if (count < 0 && errno != EAGAIN) return -1;
      sent += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    }
    return static_cast<ssize_t>(size);
  }

  // No answer depends on the addresses.
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  [[nodiscard]] socket_t socket() const override { return socket_; }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] bool wait_for(short event, Clock::time_point deadline) const {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    pollfd wanted{socket_, event, 0};
    return left.count() > 0 && poll(&wanted, 1, static_cast<int>(left.count())) > 0;
  }

  int socket_;
  Clock::time_point asked_by_ = Clock::now() + time_to_ask;
  std::optional<Clock::time_point> answered_by_;
  std::array<char, max_request_bytes> request_{};
  std::size_t received_ = 0;
  std::size_t taken_ = 0;
};

// OpenMetrics, unless the header Accept prefers text/plain.
Format format_asked_for(std::string_view accept) {
  std::map<std::string, double> weights;
  for (const std::string_view choice : split(accept, ',')) {
    double weight = 1;
    for (const std::string_view parameter : split(choice, ';')) {
      if (trim(parameter).starts_with("q=")) weight = parse_number(trim(parameter).substr(2)).value_or(0);
    }
    double& best = weights[lower_case(trim(choice.substr(0, choice.find(';'))))];
    best = std::max(best, weight);
  }
  return weights["text/plain"] > weights["application/openmetrics-text"] ? Format::prometheus
                                                                         : Format::open_metrics;
}

}  // namespace

// The library's own loop accepts clients without limit, so each of a few threads accepts its own.
class Server::Http : private httplib::Server {
 public:
  Http(Endpoint& endpoint, Scrape scrape) : scrape_(std::move(scrape)) {
    // The library's default is SO_REUSEPORT, with which a second server would take half of the scrapes.
    set_socket_options([](socket_t socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    set_tcp_nodelay(true);
    set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      answer(request, response);
      return HandlerResponse::Handled;
    });
    errno = 0;
    const int port = endpoint.port == 0                              ? bind_to_any_port(endpoint.address)
                     : bind_to_port(endpoint.address, endpoint.port) ? endpoint.port
                                                                     : -1;
    if (port < 0) {
      throw Error("cannot listen on {}: {}", endpoint.text(),
                  errno == EADDRINUSE || errno == EACCES ? describe_errno(errno)
                                                         : "this machine has no such address");
    }
    endpoint.port = static_cast<std::uint16_t>(port);
    listener_ = FileDescriptor(svr_sock_);
    ::listen(listener_.get(), max_waiting_clients);
    for (int client = 0; client < max_clients; ++client)
      threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
  }

 private:
  void serve(const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "cs-http");
    const std::stop_callback wake(stop, [this] { shutdown(listener_.get(), SHUT_RDWR); });
    while (!stop.stop_requested()) {
      const FileDescriptor client(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
      if (!client) {
        // A shortage of descriptors or of memory may pass.
        if (!stop.stop_requested()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
        continue;
      }
      const std::stop_callback hang_up(stop, [&] { shutdown(client.get(), SHUT_RDWR); });
      LimitedStream stream(client.get());
      bool closed = false;
      process_request(stream, true, closed, [](httplib::Request& request) {
        // Either would let a short request ask for much work: many copies of the answer, or Brotli at its
        // best.
        request.ranges.clear();
        request.headers.erase("Accept-Encoding");
      });
    }
  }

  void answer(const httplib::Request& request, httplib::Response& response) const {
    if (request.path != "/metrics") {
      response.status = 404;
      response.set_content("There is only /metrics.\n", "text/plain");
    } else if (request.method != "GET" && request.method != "HEAD") {
      response.status = 405;
      response.set_header("Allow", "GET, HEAD");
    } else {
      const Format format = format_asked_for(request.get_header_value("Accept"));
      response.body = scrape_(format);
      response.set_header("Content-Type", content_type_of(format));
      response.status = 200;
    }
  }

  Scrape scrape_;
  FileDescriptor listener_;
  std::vector<std::jthread> threads_;
};

Server::Server(const Endpoint& endpoint, Scrape scrape)
    : endpoint_(endpoint), http_(std::make_unique<Http>(endpoint_, std::move(scrape))) {}

Server::~Server() = default;

}  // namespace cs::metrics
