#include "record/store_thread.hpp"

#include "record/own_thread.hpp"

namespace cs::record {

void StoreThread::publish() {
  sink_->publish();
  size_bytes_ = sink_->size_bytes();
  thread_ = start_thread("cs-store", [this] { run(); });
}

StoreThread::~StoreThread() { stop_thread(); }

void StoreThread::run() {
  std::unique_lock lock(mutex_);
  while (!failure_) {
    changed_.wait(lock, [this] { return stopping_ || !queue_.empty(); });
    if (queue_.empty()) return;
    auto [batch, bytes] = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    std::exception_ptr failure;
    try {
      sink_->write(std::move(batch));
      size_bytes_ = sink_->size_bytes();
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    lock.lock();
    failure_ = failure;
    queued_bytes_ -= bytes;
    changed_.notify_all();
  }
}

void StoreThread::write(store::Batch batch) {
  if (!thread_.joinable()) return sink_->write(std::move(batch));
  constexpr std::int64_t max_queued_bytes = 16 << 20;
  const std::int64_t bytes = batch.weight().bytes;
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return failure_ || queued_bytes_ < max_queued_bytes; });
  if (failure_) std::rethrow_exception(failure_);
  queued_bytes_ += bytes;
  queue_.emplace_back(std::move(batch), bytes);
  changed_.notify_all();
}

void StoreThread::stop_thread() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void StoreThread::finish() {
  stop_thread();
  if (failure_) std::rethrow_exception(failure_);
  sink_->finish();
}

}  // namespace cs::record
