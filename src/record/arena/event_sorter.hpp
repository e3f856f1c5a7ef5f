// Holds the events and plotted values of all threads for a moment, to pass them on in order of time.
#pragma once

#include "store/session_builder.hpp"

namespace cs::record {

class EventSorter {
 public:
  static constexpr std::size_t max_value_names = 1024;

  explicit EventSorter(store::SessionBuilder& builder) : builder_(builder) {}

  void add_event(Event event) { events_.push_back(std::move(event)); }
  void add_value(const std::string& name, Nanos time_ns, double value);

  // Passes on what is earlier than `time_ns`.
  void flush_until(Nanos time_ns);

 private:
  std::optional<CounterId> counter_for(const std::string& name);

  store::SessionBuilder& builder_;
  std::vector<Event> events_;
  std::vector<Sample> values_;
  std::unordered_map<std::string, CounterId> counters_;
};

}  // namespace cs::record
