// Writes batches on a thread of its own, so that a slow disk does not keep the rings from being read.
#pragma once

#include "store/batch_sink.hpp"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <thread>

namespace cs::record {

// Until `publish`, it writes on the caller's thread, so that a failure comes before the program starts. After
// that, `write` and `finish` throw the Error of an earlier write that has failed.
class StoreThread final : public store::BatchSink {
 public:
  explicit StoreThread(std::unique_ptr<store::BatchSink> sink) : sink_(std::move(sink)) {}
  ~StoreThread() override;

  // Waits while too much is queued. The rings then fill, and the probes fold their calls.
  void write(store::Batch batch) override;
  void publish() override;
  void finish() override;
  std::int64_t size_bytes() override { return size_bytes_; }

 private:
  void run();
  void stop_thread();

  std::unique_ptr<store::BatchSink> sink_;
  std::atomic<std::int64_t> size_bytes_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::pair<store::Batch, std::int64_t>> queue_;  // each batch with its size in bytes
  std::int64_t queued_bytes_ = 0;
  bool stopping_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace cs::record
