// What the header of a CSV file of rocprof's says, in any of its versions.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cs::importing {

struct RocprofColumns {
  enum class Role : std::uint8_t {
    kernel,
    function,  // of a trace of API calls
    dispatch,
    gpu,
    queue,
    pid,
    tid,
    start,
    end,
    counter_name,  // version 3 has a row for each counter of each dispatch
    counter_value,
    none,
  };

  // What may be a counter: NAME, or NAME[instance].
  struct Other {
    std::size_t column = 0;
    std::string name;
    std::optional<std::uint32_t> instance;
  };

  [[nodiscard]] std::optional<std::size_t> operator[](Role role) const {
    return places.at(static_cast<std::size_t>(role));
  }

  std::string separator;
  std::vector<std::string> titles;
  std::array<std::optional<std::size_t>, static_cast<std::size_t>(Role::none)> places{};
  std::vector<Other> others{};
  bool only_totals = false;  // it is a stats file
};

// Empty unless the line is such a header.
std::optional<RocprofColumns> parse_rocprof_header(std::string_view line);

RocprofColumns::Other split_instance(std::string_view title);

// A guess at what `adds_up` knows from definitions.
bool looks_additive(std::string_view counter);
std::string unit_of_gpu_counter(std::string_view counter);

}  // namespace cs::importing
