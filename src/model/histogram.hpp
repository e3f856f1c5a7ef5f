#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace cs {

// A sparse log-linear histogram with 64 bins for each doubling, so that the middle of a bin is within 0.8% of
// everything in it. Integers up to 128 have a bin each.
class Histogram {
 public:
  // Bins are ordered like their values. Bin 0 holds zero, and negative bins mirror the positive ones.
  using Bin = std::int32_t;
  static constexpr Bin bins_per_doubling = 64;
  static constexpr Bin max_bin = (Bin{0x7FF} << 6) - 1;  // the largest finite double

  struct Entry {
    Bin bin = 0;
    std::int64_t count = 0;
    bool operator==(const Entry&) const = default;
  };

  // A bin is the exponent and the top six bits of the mantissa.
  static constexpr Bin bin_of(double value) {
    const auto magnitude = static_cast<Bin>(std::bit_cast<std::uint64_t>(value) << 1U >> 47U);
    return value < 0 ? -magnitude : magnitude;
  }
  static double low_edge(Bin bin);
  static double high_edge(Bin bin);

  Histogram() = default;
  // `entries` are in order of bin, with no bin twice.
  explicit Histogram(std::vector<Entry> entries) : entries_(std::move(entries)) {}
  static Histogram of(std::span<const Bin> bins);

  void add(double value);
  void merge(const Histogram& other);

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] std::int64_t count() const;

  // The bin of the value with the given rank, from 1 to count().
  [[nodiscard]] std::optional<Bin> bin_at_rank(std::int64_t rank) const;

  bool operator==(const Histogram&) const = default;

 private:
  std::vector<Entry> entries_;
};

// A percentile, held in parts per million so that ranks come out exact.
enum class Percentile : std::int32_t { p50 = 500'000, p90 = 900'000, p99 = 990'000, p999 = 999'000 };

// The nearest rank, from 1 to `count`.
std::int64_t rank_of(Percentile percentile, std::int64_t count);

}  // namespace cs
