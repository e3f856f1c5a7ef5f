#include "record/store_thread.hpp"

#include "record/own_thread.hpp"

namespace cs::record {

StoreThread::StoreThread(store::SessionWriter& writer)
    : writer_(writer), thread_(start_thread("cs-store", [this] { run(); })) {}

StoreThread::~StoreThread() { stop_thread(); }

void StoreThread::run() {
  std::unique_lock lock(mutex_);
  while (!failure_) {
    changed_.wait(lock, [this] { return stopping_ || !queue_.empty(); });
    if (queue_.empty()) return;
    const store::Batch batch = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    std::exception_ptr failure;
    try {
      writer_.write(batch);
      size_bytes_ = writer_.size_bytes();
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    lock.lock();
    failure_ = failure;
    queued_bytes_ -= batch.weight_bytes();
    changed_.notify_all();
  }
}

void StoreThread::add(store::Batch batch) {
  constexpr std::size_t max_queued_bytes = 16U << 20U;
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return failure_ || queued_bytes_ < max_queued_bytes; });
  if (failure_) std::rethrow_exception(failure_);
  queued_bytes_ += batch.weight_bytes();
  queue_.push_back(std::move(batch));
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
  writer_.finish();
}

}  // namespace cs::record
