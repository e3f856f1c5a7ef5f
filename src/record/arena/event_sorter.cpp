#include "record/arena/event_sorter.hpp"

#include <cmath>

namespace cs::record {
namespace {

template <typename Item, typename Pass>
void flush(std::vector<Item>& items, Nanos time_ns, Pass pass) {
  const auto earlier = [](const Item& a, const Item& b) { return a.time_ns < b.time_ns; };
  if (!std::is_sorted(items.begin(), items.end(), earlier))
    std::stable_sort(items.begin(), items.end(), earlier);
  auto item = items.begin();
  for (; item != items.end() && item->time_ns < time_ns; ++item) pass(*item);
  items.erase(items.begin(), item);
}

std::size_t memory_of(const Event& event) { return sizeof event + event.text.size(); }

}  // namespace

void EventSorter::add_event(Event event) {
  held_bytes_ += memory_of(event);
  events_.push_back(std::move(event));
}

std::optional<CounterId> EventSorter::counter_for(const std::string& name) {
  if (const auto known = counters_.find(name); known != counters_.end()) return known->second;
  if (counters_.size() == max_value_names) return std::nullopt;
  return counters_[name] =
             builder_.add_counter({.name = name, .kind = CounterKind::gauge, .origin = CounterOrigin::value});
}

void EventSorter::add_value(const std::string& name, Nanos time_ns, double value) {
  const std::optional<CounterId> counter = counter_for(name);
  held_bytes_ += counter ? sizeof(Sample) : 0;
  if (!counter) {
    builder_.add_loss("value-names", 1,
                      fmt::format("plotted values whose names came after the first {}", max_value_names));
  } else if (std::isfinite(value)) {
    values_.push_back({*counter, time_ns, 0, value});
  } else {
    values_.push_back({*counter, time_ns, 0, std::nullopt, 0});
    builder_.add_loss("non-finite-values", 1,
                      "plotted values that were NaN or infinite; they are stored as missing");
  }
}

std::size_t EventSorter::flush_until(Nanos time_ns) {
  std::size_t bytes = 0;
  flush(events_, time_ns, [&](const Event& event) {
    builder_.add_event(event.time_ns, event.type, event.thread, event.text);
    bytes += memory_of(event);
  });
  flush(values_, time_ns, [&](const Sample& sample) {
    builder_.add_sample(sample);
    bytes += sizeof sample;
  });
  held_bytes_ -= bytes;
  passed_until_ns_ = time_ns;
  return bytes;
}

}  // namespace cs::record
