// Writes batches on a thread of its own, so that a slow disk does not keep the rings from being read.
#pragma once

#include "store/session_writer.hpp"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <thread>

namespace cs::record {

class StoreThread {
 public:
  explicit StoreThread(store::SessionWriter& writer);
  ~StoreThread();
  StoreThread(const StoreThread&) = delete;
  StoreThread& operator=(const StoreThread&) = delete;

  [[nodiscard]] std::int64_t size_bytes() const { return size_bytes_; }

  // These throw the Error of a write that has failed.

  // Waits while too much is queued. The rings then fill, and the probes fold their calls.
  void add(store::Batch batch);
  // Writes what is queued, and marks the session as whole.
  void finish();

 private:
  void run();
  void stop_thread();

  store::SessionWriter& writer_;
  std::atomic<std::int64_t> size_bytes_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<store::Batch> queue_;
  std::size_t queued_bytes_ = 0;
  bool stopping_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace cs::record
