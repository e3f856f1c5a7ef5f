// SPDX-License-Identifier: MIT
#ifndef CYCLESCOPE_CYCLE_PROFILER_HPP
#define CYCLESCOPE_CYCLE_PROFILER_HPP

#include <cyclescope/detail/common.hpp>

#include <cmath>
#include <optional>
#include <ostream>
#include <string>

namespace cyclescope {
inline namespace CYCLESCOPE_VARIANT_ {

// Times one piece of code in clock cycles, with or without a recorder. One thread uses it at a time.
class CycleProfiler {
 public:
  explicit CycleProfiler(std::string_view name) : name_(name) {}

  // Returns false, and changes nothing, if it is already running.
  bool start() noexcept {
    if (running_) return false;
    running_ = true;
#ifndef CYCLESCOPE_DISABLE
    if (cyclescope_is_recording() && name_id_ == 0) name_id_ = detail::span_name(name_);
#endif
    start_ = detail::read(clock_);
#ifndef CYCLESCOPE_DISABLE
    span_ = cyclescope_is_recording() ? detail::begin_span(name_id_, clock_, start_) : detail::OpenSpan{};
#endif
    return true;
  }

  // Returns false, and changes nothing, if it is not running.
  bool stop() noexcept {
    const std::uint64_t end = detail::read(clock_);
    if (!running_) return false;
    running_ = false;
#ifndef CYCLESCOPE_DISABLE
    if (span_.name != 0) detail::end_span(span_, clock_, end);
#endif
    add(end > start_ ? end - start_ : 0);
    return true;
  }

  [[nodiscard]] std::uint64_t count() const noexcept { return count_; }

  // These three are in clock cycles, and empty before the first call.
  [[nodiscard]] std::optional<double> average() const noexcept { return once_called(mean_); }
  [[nodiscard]] std::optional<std::uint64_t> worst() const noexcept { return once_called(worst_); }
  [[nodiscard]] std::optional<double> stddev() const noexcept {
    return once_called(count_ == 0 ? 0.0 : std::sqrt(squares_ / static_cast<double>(count_)));
  }

  // Writes one line: "[tag] decode: 3 calls, average 812.3, worst 990, stddev 126.1 clock cycles".
  void dump(std::ostream& out, std::string_view tag = {}) const {
    std::string line = tag.empty() ? name_ : "[" + std::string(tag) + "] " + name_;
    line += ": " + std::to_string(count_) + (count_ == 1 ? " call" : " calls");
    if (count_ > 0) {
      line += ", average " + tenths(mean_) + ", worst " + std::to_string(worst_) + ", stddev " +
              tenths(stddev().value_or(0)) +
              (clock_ == detail::Clock::cycles ? " clock cycles" : " ns of the monotonic clock");
    }
    out << line << '\n';
  }

  // Forgets the finished calls, and abandons one that is running.
  void reset() noexcept {
    running_ = false;
    count_ = worst_ = 0;
    mean_ = squares_ = 0;
  }

 private:
  static detail::Clock process_clock() noexcept {
    static const detail::Clock clock = detail::choose_clock();
    return clock;
  }

  static std::string tenths(double value) {
    const auto scaled = static_cast<std::uint64_t>(std::llround(value * 10));
    return std::to_string(scaled / 10) + "." + std::to_string(scaled % 10);
  }

  template <typename T>
  [[nodiscard]] std::optional<T> once_called(T value) const noexcept {
    return count_ == 0 ? std::nullopt : std::optional<T>(value);
  }

  // Welford's method, which keeps its precision when calls are long and alike.
  void add(std::uint64_t cycles) noexcept {
    const auto value = static_cast<double>(cycles);
    const double from_mean = value - mean_;
    mean_ += from_mean / static_cast<double>(++count_);
    squares_ += from_mean * (value - mean_);
    if (cycles > worst_) worst_ = cycles;
  }

  std::string name_;
  detail::Clock clock_ = process_clock();
#ifndef CYCLESCOPE_DISABLE
  std::uint32_t name_id_ = 0;
  detail::OpenSpan span_;
#endif
  bool running_ = false;
  std::uint64_t start_ = 0;
  std::uint64_t count_ = 0;
  std::uint64_t worst_ = 0;
  double mean_ = 0;
  double squares_ = 0;
};

}  // namespace CYCLESCOPE_VARIANT_
}  // namespace cyclescope

#endif
