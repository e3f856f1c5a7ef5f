// Turns calls that are known by start and duration into the begins and ends that a thread's track takes.
#pragma once

#include "import/time_sorter.hpp"

#include <queue>

namespace cs::importing {

class CallNester {
 public:
  static constexpr std::size_t max_open_calls = 1'000'000;

  // `rounding_ns` is by how much two calls can seem to overlap when they did not.
  CallNester(store::SessionBuilder& builder, WaitingTags& tags, Nanos rounding_ns)
      : builder_(builder), tags_(tags), rounding_ns_(rounding_ns) {}

  // Calls come in order of start, and among equals the longest first.
  void add(const TimedCall& call);
  // Ends the calls, on every thread, that end at or before this time.
  void end_calls_until(Nanos time_ns);

  // The number of calls that are unnested only because they overlap another call of their thread.
  [[nodiscard]] std::int64_t overlaps() const { return overlaps_; }
  // The number of calls that were moved, by no more than the rounding, so that they nest.
  [[nodiscard]] std::int64_t fitted() const { return fitted_; }

 private:
  struct Nested {
    Nanos end_ns = 0;
    TimeRange stated;  // as the file has it
    TagsPlace tags{};
  };

  struct Unnested {
    Nanos end_ns = 0;
    Nanos start_ns = 0;
    NameId name{};
    TagsPlace tags{};
    Nanos inner_ns = 0;
    bool recursive = false;
    auto operator<=>(const Unnested&) const = default;
  };

  struct OpenOnThread {
    store::CallTrack* track = nullptr;  // null while nothing is open
    std::vector<Nested> nested;         // outermost first
    std::priority_queue<Unnested, std::vector<Unnested>, std::greater<>> unnested;
    Nanos now_ns = 0;  // of the last begin or end
  };

  std::optional<TimeRange> place_on_stack(OpenOnThread& open, const TimedCall& call, TimeRange stated);
  void end_calls_until(OpenOnThread& open, Nanos time_ns);

  store::SessionBuilder& builder_;
  WaitingTags& tags_;
  Nanos rounding_ns_;
  Nanos settled_ns_ = 0;               // nothing may be moved to before this
  std::vector<OpenOnThread> threads_;  // by id
  std::vector<ThreadId> busy_;
  std::size_t open_calls_ = 0;
  std::int64_t overlaps_ = 0;
  std::int64_t fitted_ = 0;
};

}  // namespace cs::importing
