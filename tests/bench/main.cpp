#include "figures.hpp"

#include <cstdlib>
#include <map>
#include <set>

namespace cs::bench {
namespace {

struct Entry {
  void (*measure)();
  Benchmark::Runs runs;
};

std::map<std::string_view, Entry>& benchmarks() {
  static std::map<std::string_view, Entry> all;
  return all;
}

}  // namespace

Benchmark::Benchmark(const char* name, void (*measure)(), Runs runs) { benchmarks()[name] = {measure, runs}; }

std::optional<std::filesystem::path> baseline_program(std::string_view name) {
  const char* const folder = std::getenv("CYCLESCOPE_BASELINE");
  if (folder == nullptr) return {};
  return std::filesystem::path(folder) / name;
}

void print_figure(std::string_view figure, std::string_view measured, std::string_view target, bool met) {
  fmt::print("  {:<36} {:<62} {}\n", figure, measured,
             target.empty() ? "" : fmt::format("{:<6} {}", met ? "met" : "MISSED", target));
  std::fflush(stdout);
}

}  // namespace cs::bench

int main(int argc, char** argv) {
  using namespace cs::bench;
  const std::set<std::string_view> wanted(argv + 1, argv + argc);
  for (const std::string_view name : wanted) {
    if (benchmarks().contains(name)) continue;
    fmt::print(stderr, "There is no benchmark named '{}'. They are:", name);
    for (const auto& [known, entry] : benchmarks()) fmt::print(stderr, " {}", known);
    fmt::print(stderr, "\n");
    return 2;
  }
  int status = 0;
  for (const auto& [name, entry] : benchmarks()) {
    if (wanted.empty() ? entry.runs != Benchmark::Runs::by_default : !wanted.contains(name)) continue;
    fmt::print("{}\n", name);
    try {
      entry.measure();
    } catch (const std::exception& error) {
      fmt::print("  FAILED: {}\n", error.what());
      status = 1;
    }
  }
  return status;
}
