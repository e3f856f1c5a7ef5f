#pragma once

#include "store/batch.hpp"

namespace cs::store {

// Where a recording goes. Each function throws Error if it cannot be written.
class BatchSink {
 public:
  BatchSink() = default;
  virtual ~BatchSink() = default;
  BatchSink(const BatchSink&) = delete;
  BatchSink& operator=(const BatchSink&) = delete;

  virtual void write(Batch batch) = 0;
  // Lets readers find what has been written. Until then, a failure leaves no trace.
  virtual void publish() = 0;
  // After the last batch.
  virtual void finish() = 0;

  virtual std::int64_t size_bytes() = 0;
};

}  // namespace cs::store
