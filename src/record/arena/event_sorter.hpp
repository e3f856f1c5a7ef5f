// Holds the events and plotted values of all threads for a moment, to pass them on in order of time.
#pragma once

#include "store/session_builder.hpp"

namespace cs::record {

class EventSorter {
 public:
  static constexpr std::size_t max_value_names = 1024;

  explicit EventSorter(store::SessionBuilder& builder) : builder_(builder) {}

  void add_event(Event event);
  void add_value(const std::string& name, Nanos time_ns, double value);

  // Passes on what is earlier than `time_ns`. Returns about how many bytes of memory that takes.
  std::size_t flush_until(Nanos time_ns);

  // Whether a ring may go on reading. Once the sorter is full, the rest of a flood waits in the rings, where
  // it takes least room. A ring may still go on if all that it has added, up to `latest_ns`, has been passed
  // on, since the others wait for it.
  [[nodiscard]] bool has_room_after(Nanos latest_ns) const {
    return held_bytes_ < most_held_bytes || latest_ns < passed_until_ns_;
  }

 private:
  static constexpr std::size_t most_held_bytes = 1U << 20U;

  std::optional<CounterId> counter_for(const std::string& name);

  store::SessionBuilder& builder_;
  std::vector<Event> events_;
  std::vector<Sample> values_;
  std::size_t held_bytes_ = 0;
  Nanos passed_until_ns_ = 0;
  std::unordered_map<std::string, CounterId> counters_;
};

}  // namespace cs::record
