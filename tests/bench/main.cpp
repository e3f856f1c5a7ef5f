#include "figures.hpp"

#include <QApplication>

#include <array>

namespace cs::bench {
namespace {

struct Benchmark {
  std::string_view name;
  void (*measure)();
  bool by_default = true;
};

constexpr std::array benchmarks{
    Benchmark{"probe", measure_probe},
    Benchmark{"throughput", measure_throughput},
    Benchmark{"live", measure_live_dashboard},
};

}  // namespace

void print_figure(std::string_view figure, std::string_view measured, std::string_view target, bool met) {
  fmt::print("  {:<36} {:<62} {}\n", figure, measured,
             target.empty() ? "" : fmt::format("{:<6} {}", met ? "met" : "MISSED", target));
  std::fflush(stdout);
}

}  // namespace cs::bench

int main(int argc, char** argv) {
  using cs::bench::benchmarks;
  const QApplication application(argc, argv);
  const std::vector<std::string_view> wanted(argv + 1, argv + argc);
  for (const std::string_view name : wanted) {
    if (std::any_of(benchmarks.begin(), benchmarks.end(),
                    [&](const auto& benchmark) { return benchmark.name == name; }))
      continue;
    fmt::print(stderr, "There is no benchmark named '{}'. They are:", name);
    for (const auto& benchmark : benchmarks) fmt::print(stderr, " {}", benchmark.name);
    fmt::print(stderr, "\n");
    return 2;
  }
  for (const auto& benchmark : benchmarks) {
    if (wanted.empty() ? !benchmark.by_default
                       : std::find(wanted.begin(), wanted.end(), benchmark.name) == wanted.end())
      continue;
    fmt::print("{}\n", benchmark.name);
    benchmark.measure();
  }
}
