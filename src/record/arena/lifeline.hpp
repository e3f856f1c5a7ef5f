// Lets a probe see that its recorder has died, with no system call and no descriptor.
#pragma once

#include <linux/futex.h>

#include <atomic>
#include <future>
#include <thread>

namespace cs::record {

// A sleeping thread that holds a robust futex. However the thread ends, the kernel then flags the futex. The
// C library's robust mutexes will not do: they keep pointers beside the futex, where the program could spoil
// them.
class Lifeline {
 public:
  explicit Lifeline(const std::atomic<std::uint32_t>& futex);
  ~Lifeline();
  Lifeline(const Lifeline&) = delete;
  Lifeline& operator=(const Lifeline&) = delete;

  // The futex is held while it has this value.
  [[nodiscard]] std::uint32_t holder() const { return holder_; }

 private:
  robust_list entry_{};
  robust_list_head head_{};
  std::promise<std::uint32_t> started_;
  std::promise<void> released_;
  std::thread thread_;
  std::uint32_t holder_;
};

}  // namespace cs::record
