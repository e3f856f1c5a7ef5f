#pragma once

#include "model/summary.hpp"
#include "store/buckets.hpp"
#include "store/bytes.hpp"

#include <vector>

namespace cs::store {

// An accumulator for each name that is in use, found in constant time among any number of names.
class Summariser {
 public:
  DurationAccumulator& operator[](NameId name) {
    const std::uint32_t id = index_of(name);
    if (id >= place_of_.size() || place_of_[id] == 0) [[unlikely]] {
      start(name);
    }
    return accumulators_[place_of_[id] - 1];
  }

  // Calls `visit(NameId, DurationSummary)` for each name in use, and starts again.
  template <typename Visit>
  void take_each(Visit&& visit) {
    for (std::size_t place = 0; place < names_.size(); ++place) {
      visit(names_[place], accumulators_[place].take());
      place_of_[index_of(names_[place])] = 0;
    }
    names_.clear();
    constexpr std::size_t kept_for_reuse = 64;
    if (accumulators_.size() > kept_for_reuse) accumulators_ = {};
  }

 private:
  void start(NameId name) {
    const std::uint32_t id = index_of(name);
    if (id >= Series::id_limit) throw Malformed("a name's id is out of range");
    if (id >= place_of_.size()) place_of_.resize(id + 1);
    names_.push_back(name);
    if (accumulators_.size() < names_.size()) accumulators_.emplace_back();
    place_of_[id] = static_cast<std::uint32_t>(names_.size());
  }

  // By name id: 1 + the name's index in `names_` and `accumulators_`, or 0 if it is not in use.
  std::vector<std::uint32_t> place_of_;
  std::vector<NameId> names_;
  std::vector<DurationAccumulator> accumulators_;
};

}  // namespace cs::store
