// SPDX-License-Identifier: MIT
#ifndef CYCLESCOPE_COUNTERS_HPP
#define CYCLESCOPE_COUNTERS_HPP

#include <cyclescope/counters.h>
#include <cyclescope/detail/common.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace cyclescope {

// One value for each name. It takes no heap memory, so making one adds nothing to an outer region's counts.
class Counts {
 public:
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  [[nodiscard]] std::optional<std::uint64_t> operator[](std::size_t index) const noexcept {
    return index < size_ && counts_[index].present != 0 ? std::optional(counts_[index].value) : std::nullopt;
  }

  // The share of the time in which it really counted. Below 1, its value is an estimate.
  [[nodiscard]] double coverage(std::size_t index) const noexcept {
    return index < size_ ? counts_[index].coverage : 0;
  }

  template <typename Fill>
  Counts(std::size_t size, Fill fill) noexcept : size_(size) {
    fill(counts_.data());
  }

 private:
  std::array<cyclescope_count, CYCLESCOPE_MAX_COUNTERS> counts_{};
  std::size_t size_;
};

inline namespace CYCLESCOPE_VARIANT_ {

// The counters of the thread that makes it, with or without a recorder. <cyclescope/counters.h> has the
// details.
class Counters {
 public:
  explicit Counters(std::initializer_list<std::string_view> names)
      : Counters(std::vector<std::string>(names.begin(), names.end())) {}

  // This is a template, so that a list of two literals is never taken for the two ends of one string.
  template <typename Names, typename = decltype(std::string(*std::declval<const Names&>().begin()))>
  explicit Counters(const Names& names) {
    const std::vector<std::string> texts(names.begin(), names.end());
    std::array<const char*, CYCLESCOPE_MAX_COUNTERS> pointers{};
    asked_ = texts.size();
    for (std::size_t i = 0; i < size(); ++i) pointers[i] = texts[i].c_str();
    handle_ = cyclescope_counters_open(pointers.data(), size());
  }

  Counters(Counters&& other) noexcept
      : handle_(std::exchange(other.handle_, nullptr)), asked_(other.asked_) {}
  Counters& operator=(Counters other) noexcept {
    std::swap(handle_, other.handle_);
    std::swap(asked_, other.asked_);
    return *this;
  }
  ~Counters() { cyclescope_counters_close(handle_); }

  // Starts nest: each stop pairs with the latest start. A stop with no start gives no values.
  bool start() noexcept { return cyclescope_counters_start(handle_) != 0; }
  Counts stop() noexcept {
    return {size(), [this](cyclescope_count* counts) { cyclescope_counters_stop(handle_, counts); }};
  }

  void pause() noexcept { cyclescope_counters_pause(handle_); }
  void resume() noexcept { cyclescope_counters_resume(handle_); }
  void reset() noexcept { cyclescope_counters_reset(handle_); }

  // The counts since construction, or since the latest reset.
  Counts read() const noexcept {
    return {size(), [this](cyclescope_count* counts) { cyclescope_counters_read(handle_, counts); }};
  }

  // Says why a counter has no value. It is empty if nothing is wrong with that counter.
  [[nodiscard]] std::string why_missing(std::size_t index) const {
    return index >= size() && index < asked_ ? "one set holds at most 32 counters"
                                             : cyclescope_counters_why_missing(handle_, index);
  }

 private:
  [[nodiscard]] std::size_t size() const noexcept {
    return std::min<std::size_t>(asked_, CYCLESCOPE_MAX_COUNTERS);
  }

  cyclescope_counters* handle_ = nullptr;
  std::size_t asked_ = 0;
};

}  // namespace CYCLESCOPE_VARIANT_
}  // namespace cyclescope

#endif
