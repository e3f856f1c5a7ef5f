#include "counters/source.hpp"

#include <utility>

namespace cs::counters {

void ThreadSplit::add(pid_t tid, const Amount& amount) {
  if (amount.value.value_or(0) == 0) return;
  reading_.parts.push_back({{Instance::Kind::thread, tid}, amount});
  in_threads_ += amount.value.value_or(0);
}

Reading ThreadSplit::finish(const Amount& whole) {
  Reading reading = std::exchange(reading_, {});
  const Number in_threads = std::exchange(in_threads_, 0);
  if (!whole.value) return {whole, {}};
  const Number unexplained = *whole.value - in_threads - ahead_;
  const Number in_others = std::max<Number>(unexplained, 0);
  ahead_ = in_others - unexplained;
  reading.whole = {in_threads + in_others, whole.coverage};
  if (in_others > 0 && !reading.parts.empty()) {
    reading.parts.push_back({{Instance::Kind::other_threads, 0}, {in_others, whole.coverage}});
  }
  return reading;
}

}  // namespace cs::counters
