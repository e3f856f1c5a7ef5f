// What dispatches counted, as samples: in all, by instance and by kernel.
#pragma once

#include "import/text_map.hpp"
#include "import/time_sorter.hpp"

#include <map>

namespace cs::importing {

class GpuCounters {
 public:
  struct Reading {
    std::uint32_t counter = 0;
    std::optional<std::uint32_t> instance;
    std::optional<Number> value;
  };

  GpuCounters(ImportedSession& session, TimeSorter& sorter) : session_(session), sorter_(sorter) {}

  // The same name always gives the same number.
  std::uint32_t find(std::string_view name);

  // Readings of one counter that do not say which instance they are become its instances, in their order.
  void add(NameId kernel, TimeRange during, std::vector<Reading>& readings);

 private:
  struct Series {
    CounterId id{};
    bool additive = true;
    std::vector<CounterId> instances{};
  };

  void add_counter(NameId kernel, TimeRange during, std::span<const Reading> readings);
  CounterId instance_of(Series& series, std::uint32_t index);
  void add_sample(CounterId counter, NameId kernel, TimeRange during, std::optional<Number> value,
                  bool split);

  ImportedSession& session_;
  TimeSorter& sorter_;
  TextMap<std::uint32_t> numbers_;
  std::vector<Series> series_;
  std::map<std::pair<NameId, CounterId>, CounterId> by_kernel_;
};

}  // namespace cs::importing
