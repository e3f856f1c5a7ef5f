// Each benchmark prints its figures beside their baselines and targets. docs/performance.md gives the
// methods.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace cs::bench {

void print_figure(std::string_view figure, std::string_view measured, std::string_view target = {},
                  bool met = true);

// The program of that name in the earlier build that './dev bench --beside' names, if it names one.
std::optional<std::filesystem::path> baseline_program(std::string_view name);

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values.at(values.size() / 2);
}

template <typename Run, typename Figure>
double median(const std::vector<Run>& runs, Figure figure) {
  std::vector<double> values;
  values.reserve(runs.size());
  for (const Run& run : runs) values.push_back(std::invoke(figure, run));
  return median(values);
}

// A constant of this type, in any file, adds a benchmark.
struct Benchmark {
  enum class Runs : std::uint8_t { by_default, when_named };
  Benchmark(const char* name, void (*measure)(), Runs runs = Runs::by_default);
};

}  // namespace cs::bench
