// A small inference server with four rare stalls: a lock that is held through an fsync, one that is held
// through a sleep, a burst of page faults, and a hard input. One tenant's requests are also slower than the
// others', which their tags show.
#include "model.hpp"

#include <cyclescope/cyclescope.hpp>

#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <deque>
#include <optional>
#include <thread>

namespace demo {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr const char* usage = R"(Usage: cyclescope-demo

A small inference server to try cyclescope on. It runs until it is stopped.

  cyclescope-gui -- cyclescope-demo
  cyclescope record -d 5 -- cyclescope-demo
)";

class Server {
 public:
  Server() {
    start("frontend", [this] { accept_requests(); });
    start("worker-1", [this] { work(); });
    start("worker-2", [this] { work(); });
    start("reloader", [this] { reload_now_and_then(); });
    start("flusher", [this] { save_now_and_then(); });
  }

  ~Server() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    has_work_.notify_all();
    stop_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  [[nodiscard]] long served() const { return served_; }

 private:
  template <typename Run>
  void start(const char* name, Run run) {
    threads_.emplace_back([name, run] {
      pthread_setname_np(pthread_self(), name);
      run();
    });
  }

  // Returns false if the server is stopping.
  bool sleep_until(Clock::time_point time) {
    std::unique_lock lock(mutex_);
    return !stop_.wait_until(lock, time, [this] { return stopping_; });
  }

  Request next_request() {
    Request request{++last_id_};
    for (unsigned char& pixel : request.pixels) pixel = static_cast<unsigned char>(random_());
    constexpr std::array tenants{"search", "mobile", "photos"};
    const bool is_scan = random_() % 32 == 0;
    request.tenant = is_scan ? "scanner" : tenants.at(random_() % tenants.size());
    request.augmentations = is_scan ? 12 : 1;
    if (request.id % 7919 == 1500) {
      request.needs_big_buffer = true;
      CYCLESCOPE_EVENT("large input", "request %ld needs a 4 MB buffer", request.id);
    } else if (request.id % 5861 == 3100) {
      request.augmentations = 150;
      CYCLESCOPE_EVENT("hard input", "request %ld is ambiguous: %d passes", request.id,
                       request.augmentations);
    }
    return request;
  }

  void accept_requests() {
    std::poisson_distribution<int> batch_size(8);
    Clock::time_point due = Clock::now();
    for (long batch = 1; sleep_until(due = std::max(due + 4ms, Clock::now())); ++batch) {
      std::vector<Request> requests(static_cast<std::size_t>(batch_size(random_)));
      for (Request& request : requests) request = next_request();
      if (batch % 250 == 0) CYCLESCOPE_EVENT("checkpoint", "%ld requests accepted", last_id_);
      constexpr std::size_t longest_queue = 256;
      const std::lock_guard lock(mutex_);
      if (queue_.size() < longest_queue) queue_.insert(queue_.end(), requests.begin(), requests.end());
      if (batch % 5 == 0) CYCLESCOPE_VALUE("queue depth", queue_.size());
      has_work_.notify_one();
    }
  }

  std::optional<Request> take_request() {
    std::unique_lock lock(mutex_);
    has_work_.wait(lock, [this] { return stopping_ || !queue_.empty(); });
    if (stopping_) return std::nullopt;
    const Request request = queue_.front();
    queue_.pop_front();
    return request;
  }

  void work() {
    while (const std::optional<Request> request = take_request()) {
      last_answer_ = model_.infer(*request);
      ++served_;
    }
  }

  void reload_now_and_then() {
    for (Clock::time_point due = Clock::now() + 1200ms; sleep_until(due); due += 6700ms)
      model_.reload_weights();
  }

  void save_now_and_then() {
    for (Clock::time_point due = Clock::now() + 1700ms; sleep_until(due); due += 2300ms) model_.save_cache();
  }

  Model model_;
  std::minstd_rand random_{1};
  long last_id_ = 0;
  std::atomic<long> served_ = 0;
  std::atomic<std::size_t> last_answer_ = 0;

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable stop_;
  std::deque<Request> queue_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace
}  // namespace demo

int main(int argc, char** argv) {
  if (argc > 1) {
    const bool asked = std::string_view(argv[1]) == "--help" || std::string_view(argv[1]) == "-h";
    std::fputs(demo::usage, asked ? stdout : stderr);
    return asked ? 0 : 2;
  }
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGINT);
  sigaddset(&stop, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);

  const demo::Server server;
  std::puts("Serving about 2,000 requests a second, until stopped.");
  const timespec report_every{10, 0};
  for (bool stopping = false; !stopping;) {
    std::fflush(stdout);
    stopping = sigtimedwait(&stop, nullptr, &report_every) > 0;
    std::printf("Served %ld requests.\n", server.served());
  }
}
