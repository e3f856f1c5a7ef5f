// A session of random but known content, written with a made-up clock, to check queries against brute force.
#pragma once

#include "model/records.hpp"

#include <filesystem>
#include <functional>
#include <vector>

namespace cs::test {

struct MadeSession {
  struct Recipe {
    std::uint32_t seed = 1;
    int steps = 4000;
    Nanos longest_pause_ns = 20 * millisecond;
    bool finished = true;  // if not, its last buckets have no summaries
    std::optional<std::int64_t> max_size_bytes;
    std::function<void(int step)> after_batch;
  };

  static constexpr std::uint32_t scope_count = 4;  // with the ids from 0, named "scope 0" and so on
  static constexpr NameId tick{4};
  static constexpr NameId tock{5};
  static constexpr CounterId faults{0};  // a count
  static constexpr CounterId level{1};   // a plotted value

  std::vector<Call> calls;
  std::vector<Event> events;  // without costs and steps
  std::vector<Sample> samples;
  Nanos end_ns = 0;
};

MadeSession make_session(const std::filesystem::path& path, const MadeSession::Recipe& recipe = {});

}  // namespace cs::test
