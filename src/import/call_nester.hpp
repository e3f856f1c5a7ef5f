// Turns calls that are known by start and duration into the begins and ends that a thread's track takes.
#pragma once

#include "import/time_sorter.hpp"

#include <queue>

namespace cs::importing {

class CallNester {
 public:
  static constexpr std::size_t max_open_calls = 1'000'000;

  explicit CallNester(store::SessionBuilder& builder) : builder_(builder) {}

  // Calls come in order of start, and among equals the longest first.
  void add(const TimedCall& call);
  // On every thread.
  void end_calls_until(Nanos time_ns);

  // The calls that became spans because they did not nest.
  [[nodiscard]] std::int64_t overlaps() const { return overlaps_; }

 private:
  struct Span {
    Nanos end_ns = 0;
    Nanos start_ns = 0;
    NameId name{};
    auto operator<=>(const Span&) const = default;
  };

  struct Lane {
    store::CallTrack* track = nullptr;  // null while nothing is open
    std::vector<Nanos> ends_ns;         // outermost first
    std::priority_queue<Span, std::vector<Span>, std::greater<>> spans;
  };

  void end_calls_until(Lane& lane, Nanos time_ns);

  store::SessionBuilder& builder_;
  std::vector<Lane> lanes_;  // by thread
  std::vector<ThreadId> busy_;
  std::size_t open_calls_ = 0;
  std::int64_t overlaps_ = 0;
};

}  // namespace cs::importing
