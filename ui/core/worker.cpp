#include "core/worker.hpp"

#include "base/error.hpp"
#include "core/text.hpp"
#include "record/own_thread.hpp"

namespace cs::ui {

Worker::Worker() : thread_(record::start_thread("cs-query", [this] { run(); })) {}

Worker::~Worker() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = cancel_running_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Worker::cancel(int slot) {
  ++generations_[slot];
  const std::lock_guard lock(mutex_);
  undelivered_ -= static_cast<int>(waiting_.erase(slot));
  if (latest_slot_ == slot) cancel_running_ = true;
}

void Worker::submit(int slot, Earlier earlier, Job job) {
  if (earlier == Earlier::cancel) cancel(slot);
  const std::lock_guard lock(mutex_);
  if (waiting_.insert_or_assign(slot, Entry{std::move(job), generations_[slot]}).second) ++undelivered_;
  wake_.notify_one();
}

void Worker::run() {
  while (true) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [this] { return stopping_ || !waiting_.empty(); });
    if (stopping_) return;
    const auto next = waiting_.upper_bound(latest_slot_);
    const auto entry = waiting_.extract(next == waiting_.end() ? waiting_.begin() : next);
    const int slot = latest_slot_ = entry.key();
    cancel_running_ = false;
    lock.unlock();

    Delivery delivery;
    try {
      delivery = entry.mapped().job();
    } catch (const Cancelled&) {
      delivery = nullptr;
    } catch (const std::exception& error) {
      delivery = [this, message = sentence(error.what())] { Q_EMIT failed(message); };
    }
    QMetaObject::invokeMethod(
        this,
        [this, slot, generation = entry.mapped().generation, delivery = std::move(delivery)] {
          --undelivered_;
          if (delivery && generation == generations_[slot]) delivery();
        },
        Qt::QueuedConnection);
  }
}

}  // namespace cs::ui
