#include "record/arena/lifeline.hpp"

#include "record/own_thread.hpp"

#include <sys/syscall.h>
#include <unistd.h>

namespace cs::record {

Lifeline::Lifeline(const std::atomic<std::uint32_t>& futex)
    : entry_{&head_.list},
      head_{{&entry_},
            reinterpret_cast<std::intptr_t>(&futex) - reinterpret_cast<std::intptr_t>(&entry_),
            nullptr},
      thread_(start_thread("cs-lifeline",
                           [this, released = released_.get_future().share()] {
                             syscall(SYS_set_robust_list, &head_, sizeof head_);
                             started_.set_value(static_cast<std::uint32_t>(gettid()));
                             released.wait();
                           })),
      holder_(started_.get_future().get()) {}

Lifeline::~Lifeline() {
  released_.set_value();
  thread_.join();
}

}  // namespace cs::record
