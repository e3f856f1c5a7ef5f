// A running estimate of how long something usually takes.
#pragma once

#include "base/time.hpp"

#include <cmath>
#include <optional>

namespace cs {

// It is a geometric mean that favours recent durations, so a rare long one moves it little.
class Typical {
 public:
  // Adds `count` durations, of which this is the median.
  void add(Nanos duration_ns, double count = 1) {
    constexpr double memory = 16;
    const double logarithm = std::log(static_cast<double>(std::max<Nanos>(duration_ns, 1)));
    logarithm_ += (logarithm - logarithm_) * count / (count + weight_);
    weight_ = std::min(weight_ + count, memory);
  }

  [[nodiscard]] std::optional<Nanos> ns() const {
    return weight_ > 0 ? std::optional<Nanos>(std::llround(std::exp(logarithm_))) : std::nullopt;
  }

 private:
  double logarithm_ = 0;
  double weight_ = 0;
};

}  // namespace cs
