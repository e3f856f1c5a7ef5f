#include "import/rocprof/gpu_counters.hpp"

#include "import/rocprof/gpu_definitions.hpp"
#include "import/rocprof/rocprof_columns.hpp"

namespace cs::importing {

std::uint32_t GpuCounters::find(std::string_view name) {
  if (const auto known = numbers_.find(name); known != numbers_.end()) return known->second;
  const std::optional<bool> defined = adds_up(session_.definitions(), std::string(name));
  const bool additive = defined.value_or(looks_additive(name));
  if (!defined) {
    session_.note(
        "Whether a counter adds up is a guess from its name, as its note says, unless --definitions settles "
        "it.");
  }
  series_.push_back({session_.add_counter({.name = std::string(name),
                                           .kind = additive ? CounterKind::count : CounterKind::gauge,
                                           .origin = CounterOrigin::hardware,
                                           .unit = unit_of_gpu_counter(name),
                                           .note = defined ? "" : "its kind is a guess from its name"}),
                     additive});
  return numbers_[std::string(name)] = static_cast<std::uint32_t>(series_.size() - 1);
}

// A formula finds an instance by its place, so they are made in order, with no gaps.
CounterId GpuCounters::instance_of(Series& series, std::uint32_t index) {
  while (series.instances.size() <= index)
    series.instances.push_back(session_.add_instance(series.id, std::to_string(series.instances.size())));
  return series.instances[index];
}

// A kernel's share is stored as samples, and not with its calls, where a count has to be a whole number.
void GpuCounters::add_sample(CounterId counter, NameId kernel, TimeRange during, std::optional<Number> value,
                             bool split) {
  const auto [entry, added] = by_kernel_.try_emplace({kernel, counter});
  if (added) {
    Counter part = session_.builder().counters()[index_of(counter)];
    part.whole = counter;
    part.scope = kernel;
    entry->second = session_.add_counter(part);
  }
  // A value that is missing covers no time, so that no total is scaled up for it.
  const Nanos interval_ns = value ? during.length() : 0;
  sorter_.add(Sample{counter, during.to, interval_ns, value, 1, split}, 0);
  sorter_.add(Sample{entry->second, during.to, interval_ns, value, 1, true}, 0);
}

void GpuCounters::add_counter(NameId kernel, TimeRange during, std::span<const Reading> readings) {
  Series& series = series_[readings.front().counter];
  if (readings.size() == 1 && !readings.front().instance)
    return add_sample(series.id, kernel, during, readings.front().value, false);
  std::optional<Number> whole = 0;
  std::uint32_t next = 0;
  for (const Reading& reading : readings) {
    add_sample(instance_of(series, reading.instance.value_or(next++)), kernel, during, reading.value, false);
    whole = whole && reading.value ? std::optional(*whole + *reading.value) : std::nullopt;
  }
  if (whole && !series.additive) *whole /= static_cast<Number>(readings.size());
  add_sample(series.id, kernel, during, whole, true);
}

void GpuCounters::add(NameId kernel, TimeRange during, std::vector<Reading>& readings) {
  std::stable_sort(readings.begin(), readings.end(),
                   [](const Reading& a, const Reading& b) { return a.counter < b.counter; });
  for (auto first = readings.begin(); first != readings.end();) {
    const auto last = std::find_if(first, readings.end(),
                                   [&](const Reading& other) { return other.counter != first->counter; });
    add_counter(kernel, during, {first, last});
    first = last;
  }
}

}  // namespace cs::importing
