#pragma once

#include "store/session.hpp"

#include <span>

namespace cs::store {

using Chunks = std::vector<Session::ChunkPlace>;

inline std::int64_t calls_in(std::span<const Session::ChunkPlace> chunks) {
  std::int64_t calls = 0;
  for (const Session::ChunkPlace& chunk : chunks) calls += chunk.calls;
  return calls;
}

// Tells a session's reader how far a long read has come. While it lives, any others inside it say nothing.
class Pass {
 public:
  Pass(Session& session, std::int64_t all)
      : session_(session), tell_(session.tell_progress_to({})), all_(std::max<std::int64_t>(all, 1)) {}
  ~Pass() { session_.tell_progress_to(std::move(tell_)); }
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;

  void advance(std::int64_t more) { reach(done_ + more); }
  void reach(std::int64_t done) {
    done_ = std::clamp<std::int64_t>(done, 0, all_);
    if (tell_) tell_(static_cast<double>(done_) / static_cast<double>(all_));
  }

 private:
  Session& session_;
  std::function<void(double)> tell_;
  std::int64_t all_;
  std::int64_t done_ = 0;
};

}  // namespace cs::store
