// Finds the place in the call tree that holds more than half of an excess of time on the CPU.
#pragma once

#include "model/stacks.hpp"

#include <unordered_map>

namespace cs::query {

// Samples, added up by stack. Equal stacks must be the same object.
struct SampledTime {
  void add(const StackRef& stack, Nanos time_ns);

  std::vector<std::pair<StackRef, Nanos>> stacks;
  Nanos total_ns = 0;
  std::int64_t samples = 0;

 private:
  std::unordered_map<const Stack*, std::size_t> place_of_;
};

// What a typical call does on the CPU. With no samples, all of its time may be in any function.
struct TypicalRun {
  Nanos on_cpu_ns = 0;
  SampledTime sampled{};  // of many calls, evenly throughout them
};

struct ExcessPlace {
  StackRef stack;     // the path to it, with each frame's line that has the most time; null if there is none
  Nanos time_ns = 0;  // sampled there
  // There is none because the samples cannot tell a function from one that it calls.
  bool too_close = false;
};

// The deepest one. What the samples leave uncertain counts against each place. A function is not told from
// the callee that has most of its excess by `stray_ns` or less, which a sample or two may be by chance.
ExcessPlace find_excess(const SampledTime& call, const TypicalRun& typical, Nanos excess_ns,
                        Nanos stray_ns = 0);

}  // namespace cs::query
