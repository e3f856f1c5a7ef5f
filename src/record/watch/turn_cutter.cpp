#include "record/watch/turn_cutter.hpp"

namespace cs::record {
namespace {

constexpr std::size_t most_stops_in_doubt = 1 << 14;

}  // namespace

void TurnCutter::cut(const Stop& stop) {
  const bool ends_turn = std::exchange(has_ended_turn_, false) || !stop.seen || seems_idle(stop.seen->site);
  if (stop.seen) {
    stop.seen->wait.idle = ends_turn;
    output_.add_wait(std::move(*stop.seen));
  }
  if (!ends_turn) return;
  if (turn_start_ns_) output_.add_turn({*turn_start_ns_, stop.during.from});
  turn_start_ns_ = stop.during.to;
}

void TurnCutter::settle() {
  for (const Stop& stop : std::exchange(in_doubt_, {})) cut(stop);
}

void TurnCutter::end_turn_at(Nanos time_ns) {
  settle();
  if (const auto start_ns = std::exchange(turn_start_ns_, std::nullopt))
    output_.add_turn({*start_ns, time_ns});
  has_ended_turn_ = true;
}

void TurnCutter::add(SeenWait wait) {
  using Verdict = IdleSites::Verdict;
  const TimeRange during = wait.wait.during;
  sites_.add(wait.site, during.length());
  const Verdict verdict = sites_.judge(wait.site);
  if (IdleSites::is_idle(verdict) || (has_ended_turn_ && in_doubt_.empty())) working_since_ns_ = during.to;
  const bool was_clear = in_doubt_.empty();
  in_doubt_.push_back({during, std::make_unique<SeenWait>(std::move(wait))});
  // A thread that is back at its usual place has shown that the others were stops on the way.
  const bool is_in_late_call = in_doubt_.back().seen->site.idle == WaitSite::Idle::if_known;
  if (verdict == Verdict::idle || (was_clear && (verdict == Verdict::busy || is_in_late_call))) settle();
  age(during.to);
}

void TurnCutter::add_unseen(TimeRange during) {
  sites_.add_unseen();
  working_since_ns_ = during.to;
  if (in_doubt_.empty()) return cut({during});
  in_doubt_.push_back({during});
  age(during.to);
}

// The thread has not been seen at a usual place since the doubt began. One that it has come back to instead
// is its usual place now.
void TurnCutter::adopt_new_habits() {
  std::set<std::uint64_t> visited;
  for (const Stop& stop : in_doubt_) {
    if (stop.seen && stop.seen->site.idle == WaitSite::Idle::if_usual &&
        !visited.insert(stop.seen->site.key).second)
      sites_.adopt(stop.seen->site);
  }
}

void TurnCutter::age(Nanos now_ns) {
  if (in_doubt_.empty()) return;
  const bool is_overdue = now_ns - in_doubt_.front().during.to >= longest_doubt_ns;
  if (is_overdue) adopt_new_habits();
  if (is_overdue || in_doubt_.size() >= most_stops_in_doubt) settle();
}

void TurnCutter::interrupt() {
  adopt_new_habits();
  settle();
  working_since_ns_.reset();
  turn_start_ns_.reset();
  has_ended_turn_ = false;
}

}  // namespace cs::record
