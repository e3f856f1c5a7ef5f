// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>

namespace cyclescope {

// A count and its coverage in one word, as rings and sessions both hold them. The low byte is the coverage in
// 255ths, and 0 if the count is missing.
class PackedCount {
 public:
  constexpr PackedCount() = default;
  constexpr explicit PackedCount(std::uint64_t word) : word_(word) {}

  // A value that does not fit becomes missing. Rounding never makes a coverage below 1 into 1, nor any into
  // 0.
  static constexpr PackedCount of(std::uint64_t value, double coverage) {
    if (value >> (64U - coverage_bits) != 0) return {};
    return PackedCount(value << coverage_bits |
                       (coverage >= 1 ? whole : 1 + static_cast<std::uint64_t>(coverage * (whole - 1))));
  }

  [[nodiscard]] constexpr std::uint64_t word() const { return word_; }
  [[nodiscard]] constexpr bool is_missing() const { return (word_ & whole) == 0; }
  [[nodiscard]] constexpr std::uint64_t value() const { return word_ >> coverage_bits; }
  [[nodiscard]] constexpr double coverage() const { return static_cast<double>(word_ & whole) / whole; }
  [[nodiscard]] constexpr PackedCount at_most(std::uint64_t most) const {
    return value() <= most ? *this : PackedCount(most << coverage_bits | (word_ & whole));
  }

 private:
  static constexpr unsigned coverage_bits = 8;
  static constexpr std::uint64_t whole = 255;

  std::uint64_t word_ = 0;
};

}  // namespace cyclescope
