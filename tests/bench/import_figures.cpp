#include "figures.hpp"
#include "import/input.hpp"
#include "support/sandbox.hpp"

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <chrono>
#include <fstream>
#include <random>

namespace cs::bench {
namespace {

using namespace test;
using Clock = std::chrono::steady_clock;

enum class Args : std::uint8_t { none, on_calls };

// Steps of a model on 8 threads, each written as it ends, so that the file is not in order of time.
// Returns the number of calls.
qint64 write_trace(const std::filesystem::path& path, double bytes, Args args) {
  std::ofstream out(path);
  std::mt19937 random(1);
  std::array<std::int64_t, 8> clocks_ns{};
  qint64 calls = 0;
  out << R"({"traceEvents":[)";
  for (std::string text; out && static_cast<double>(out.tellp()) < bytes; out << text, text.clear()) {
    const std::size_t thread = random() % clocks_ns.size();
    std::int64_t& now_ns = clocks_ns.at(thread);
    const auto start = [&](char phase, std::string_view name) {
      text += fmt::format(R"({{"ph":"{}","cat":"cpu_op","name":"{}","pid":4242,"tid":{},"ts":{}.{:03})",
                          phase, name, 4242 + thread, 1'700'000'000'000'000 + now_ns / 1000, now_ns % 1000);
    };
    start('B', "step");
    text += "},\n";
    for (int call = 0; call < 50; ++call) {
      const auto duration_ns = static_cast<std::int64_t>(1000 + random() % 50'000);
      start('X', fmt::format("aten::operator_{}", random() % 200));
      text += fmt::format(R"(,"dur":{}.{:03})", duration_ns / 1000, duration_ns % 1000);
      if (args == Args::on_calls)
        text += fmt::format(R"(,"args":{{"External id":{},"Ev Idx":{}}})", calls, call);
      text += "},\n";
      now_ns += duration_ns + 100;
    }
    start('E', "step");
    text += "},\n";
    start(random() % 2 == 0 ? 'C' : 'i', "memory");
    text += fmt::format(R"(,"args":{{"bytes":{}}}}},)", random()) + '\n';
    calls += 51;
  }
  out << "{}]}";
  if (!out.flush()) throw Error("cannot write '{}'", path.string());
  return calls;
}

struct Cost {
  double seconds = 0;
  double megabytes = 0;        // of memory, at the most
  double reading_seconds = 0;  // to go through the file's lines and do nothing
};

Cost import_trace(double bytes, Args args) {
  const Sandbox box;
  const qint64 calls = write_trace(box.path("t.json"), bytes, args);
  const auto seconds_since = [](Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  Cost cost;
  Clock::time_point start = Clock::now();
  for (importing::Input input(box.path("t.json")); input.next_line();) {
  }
  cost.reading_seconds = seconds_since(start);

  std::array<std::string, 5> words{BUILD_DIR "/bin/cyclescope", "import", box.path("t.json"), "-o",
                                   box.path()};
  std::array<char*, words.size() + 1> arguments{};
  std::transform(words.begin(), words.end(), arguments.begin(),
                 [](std::string& word) { return word.data(); });
  start = Clock::now();
  pid_t child = 0;
  int status = -1;
  rusage usage{};
  if (posix_spawn(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) == 0)
    wait4(child, &status, 0, &usage);
  cost.seconds = seconds_since(start);
  cost.megabytes = static_cast<double>(usage.ru_maxrss) * 1024 / 1e6;
  if (status != 0 || box.info("calls").toInteger() != calls) throw Error("the import failed, or lost calls");
  return cost;
}

void print_cost(const char* what, double bytes, const Cost& cost) {
  const double speed = bytes / 1e6 / cost.seconds;
  print_figure(what,
               fmt::format("{:.0f} MB/s, {:.1f} times as long as reading its lines", speed,
                           cost.seconds / cost.reading_seconds),
               "at least 100 MB/s", speed >= 100);
  print_figure("its memory", fmt::format("{:.0f} MB", cost.megabytes), "under 300 MB", cost.megabytes < 300);
}

void measure_import() {
  constexpr double bytes = 1e9;
  if (static_cast<double>(std::filesystem::space(std::filesystem::temp_directory_path()).available) <
      2 * bytes)
    return print_figure("importing a 1 GB trace", "not measured: it needs 2 GB free in the temporary folder");
  print_cost("importing a 1 GB trace", bytes, import_trace(bytes, Args::none));
  const Cost tenth = import_trace(bytes / 10, Args::on_calls);
  const Cost whole = import_trace(bytes, Args::on_calls);
  print_cost("with two tags on each call", bytes, whole);
  print_figure("ten times the input", fmt::format("{:.1f} times as long", whole.seconds / tenth.seconds),
               "at most 13", whole.seconds <= 13 * tenth.seconds);
}

const Benchmark importing("import", measure_import);

}  // namespace
}  // namespace cs::bench
