// SPDX-License-Identifier: MIT
#ifndef CYCLESCOPE_EVENT_LOG_HPP
#define CYCLESCOPE_EVENT_LOG_HPP

#include <cyclescope/detail/common.hpp>

#include <deque>
#include <map>
#include <mutex>
#include <ostream>
#include <string>

namespace cyclescope {
inline namespace CYCLESCOPE_VARIANT_ {

// A bounded, thread-safe list of typed events. A recorder gets every event, even one that does not fit here.
class EventLog {
 public:
  static constexpr std::size_t default_capacity = 100'000;

  EventLog() = default;
  explicit EventLog(std::size_t capacity) : capacity_(capacity) {}

  CYCLESCOPE_PRINTF_(3, 4) void record(std::string_view type, const char* format, ...) {
    std::va_list arguments;
    va_start(arguments, format);
    const detail::BoundedText text(format, arguments);
    va_end(arguments);
#ifndef CYCLESCOPE_DISABLE
    if (cyclescope_is_recording()) detail::write_event(type, text);
#endif
    const std::lock_guard<std::mutex> lock(mutex_);
    if (entries_.size() >= capacity_) {
      ++dropped_;
      return;
    }
    entries_.push_back({detail::monotonic_ns(), std::string(type), std::string(text.view())});
  }

  // Writes a line for each event: the µs since the first event, the µs since the previous event of its type
  // (or since the first event), and the text. A last line counts the events that did not fit.
  void dump(std::ostream& out) const {
    std::unique_lock<std::mutex> lock(mutex_);
    const std::deque<Entry> entries = entries_;
    const std::size_t dropped = dropped_;
    lock.unlock();  // A slow stream must not hold up the threads that record.

    std::map<std::string_view, std::uint64_t> previous_ns;
    for (const Entry& entry : entries) {
      const std::uint64_t first_ns = entries.front().time_ns;
      std::uint64_t& previous = previous_ns.try_emplace(entry.type, first_ns).first->second;
      out << microseconds(entry.time_ns - first_ns) << microseconds(entry.time_ns - previous)
          << one_line(entry.text) << '\n';
      previous = entry.time_ns;
    }
    if (dropped > 0)
      out << std::to_string(dropped) << (dropped == 1 ? " event" : " events") << " did not fit\n";
  }

  void reset() {
    const std::lock_guard<std::mutex> lock(mutex_);
    entries_.clear();
    dropped_ = 0;
  }

 private:
  struct Entry {
    std::uint64_t time_ns;
    std::string type;
    std::string text;
  };

  static std::string microseconds(std::uint64_t ns) {
    constexpr std::size_t width = 14;
    const std::string digits = std::to_string(ns / 1000) + "." + std::to_string(1000 + ns % 1000).substr(1);
    return std::string(digits.size() < width ? width - digits.size() : 0, ' ') + digits + "  ";
  }

  static std::string one_line(std::string_view text) {
    constexpr std::string_view hex = "0123456789abcdef";
    std::string line;
    for (const char character : text) {
      const auto byte = static_cast<unsigned char>(character);
      if (byte < 0x20 || byte == 0x7F) {
        line += {'\\', 'x', hex[byte / 16U], hex[byte % 16U]};
      } else {
        line += character;
      }
    }
    return line;
  }

  mutable std::mutex mutex_;
  std::deque<Entry> entries_;
  std::size_t capacity_ = default_capacity;
  std::size_t dropped_ = 0;
};

}  // namespace CYCLESCOPE_VARIANT_
}  // namespace cyclescope

#endif
