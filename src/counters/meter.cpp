#include "counters/meter.hpp"

#include <utility>

namespace cs::counters {

void ThreadSplit::add(pid_t tid, const Amount& amount) {
  if (amount.value.value_or(0) == 0) return;
  reading_.parts.push_back({{Instance::Kind::thread, tid}, amount});
  in_threads_ += amount.value.value_or(0);
}

// Shares out among the new threads the part of the whole that the other threads do not explain. New threads
// never add to the whole. If their counts are far more than that part, earlier wholes included them too, and
// nothing says what each has counted since, so they get no share.
void ThreadSplit::place_newcomers(Number unexplained) {
  const auto newcomers = std::exchange(newcomers_, {});
  Number sum = 0;
  for (const auto& [tid, count] : newcomers) sum += count;
  if (sum - unexplained > unexplained / 8) return;
  for (const auto& [tid, count] : newcomers) {
    const Number share = std::min(count, unexplained);
    add(tid, {share});
    unexplained -= share;
  }
}

Reading ThreadSplit::finish(const Amount& whole) {
  place_newcomers(whole.value.value_or(0) - in_threads_ - ahead_);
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
