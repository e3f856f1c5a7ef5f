// Work that may wait for another machine. Unlike a Worker's, it is never waited for: once it is cancelled or
// its owner has gone, it winds down by itself.
#pragma once

#include "remote/link.hpp"

#include <atomic>
#include <memory>

namespace cs::ui {

// Runs `work` on another thread. The application waits for it before it exits.
void in_background(std::function<void()> work);

class Errand {
 public:
  // A job runs on another thread, so it may use only what it owns. It returns what to do with its result on
  // the GUI thread.
  using Delivery = std::function<void()>;
  using Job = std::function<Delivery(const remote::CancelCheck&)>;

  Errand() = default;
  ~Errand() { cancel(); }
  Errand(const Errand&) = delete;
  Errand& operator=(const Errand&) = delete;

  // This cancels the job before. `failed` gets the message of what the job throws.
  void run(Job job, std::function<void(const std::string&)> failed);
  // Nothing of the job is delivered after this.
  void cancel();
  [[nodiscard]] bool running() const { return is_over_ && !*is_over_; }

 private:
  std::shared_ptr<std::atomic<bool>> is_over_;
};

}  // namespace cs::ui
