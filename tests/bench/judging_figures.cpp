#include "figures.hpp"
#include "usage.hpp"

namespace cs::bench {
namespace {

using namespace test;

void measure_tails() {
  constexpr int pairs = 20;
  struct Trial {
    const char* figure;
    const char* calls;
    bool is_halved;
    int marked = 0;
    std::vector<double> changes{};
  };
  std::array trials{
      Trial{"like runs marked as changed", "2000", false}, Trial{"  one three times as long", "6000", false},
      Trial{"halved tails marked as faster", "2000", true}, Trial{"  one three times as long", "6000", true}};
  const Sandbox box;
  for (int pair = 0; pair < pairs; ++pair) {
    box.record({"--", "bench_tail", "2000", "4000"});
    std::filesystem::rename(box.path(), box.path("before"));
    for (Trial& trial : trials) {
      box.record({"--", "bench_tail", trial.calls, trial.is_halved ? "2000" : "4000"});
      std::filesystem::rename(box.path(), box.path("after"));
      const QJsonObject step =
          parse_rows(box.run({"cyclescope", "compare", "before", "after", "--format", "json"}).out)
              .named("step");
      if (!step["p99_change_low"].isDouble()) fail("compare gave no interval");
      const bool is_faster = step["p99_change_high"].toDouble() < 0;
      trial.marked += is_faster || (!trial.is_halved && step["p99_change_low"].toDouble() > 0) ? 1 : 0;
      trial.changes.push_back(100 * step["p99_change"].toDouble());
    }
  }
  for (const Trial& trial : trials) {
    const auto [least, most] = std::minmax_element(trial.changes.begin(), trial.changes.end());
    print_figure(
        trial.figure,
        fmt::format("{} of {}; p99 moved by {:+.0f}% to {:+.0f}%", trial.marked, pairs, *least, *most),
        trial.is_halved ? "all" : "at most 2", trial.is_halved ? trial.marked == pairs : trial.marked <= 2);
  }
}

// Each release imports the traces for itself, since the first reads only its own format.
void measure_many_names() {
  constexpr int names = 100'000;
  constexpr int patience_s = 20;
  const Sandbox box;
  for (const auto& [file, duration_us] : {std::pair{"before.json", 10}, {"after.json", 15}}) {
    std::string trace = "[";
    for (int call = 0; call < 2 * names; ++call)
      trace += fmt::format(R"({{"ph":"X","name":"scope {}","ts":{},"dur":{},"pid":1,"tid":1}},)",
                           call % names, 20 * call, duration_us);
    trace.back() = ']';
    box.write(file, QByteArray::fromStdString(trace));
  }
  const auto seconds_of = [&](const QString& program) {
    for (const char* side : {"before", "after"})
      usage_of(box, {program, "import", "-f", QString(side) + ".json", "-o", side});
    // The status is the one that is due, or else that of a command that was cut short.
    const auto seconds = [&](const QString& arguments, int status) {
      const QString script =
          QString("timeout %1 \"$0\" %2 >/dev/null; s=$?; echo $s; [ $s = %3 ] || [ $s = 124 ]")
              .arg(patience_s)
              .arg(arguments)
              .arg(status);
      const Usage usage = usage_of(box, {"sh", "-c", script, program});
      return std::pair(usage.cpu_ns / 1e9, usage.printed != status);
    };
    return std::pair(seconds("check after --baseline before", 1), seconds("compare before after", 0));
  };
  const auto describe = [](const auto& both) {
    const auto& [check, compare] = both;
    return fmt::format("{}{:.2f} s of CPU: {:.2f} times compare ({:.2f} s)", check.second ? "over " : "",
                       check.first, check.first / compare.first, compare.first);
  };
  const auto ours = seconds_of("cyclescope");
  print_figure("check --baseline, 100,000 names", describe(ours), "at most 2",
               !ours.first.second && ours.first.first <= 2 * ours.second.first);
  if (const std::optional<std::filesystem::path> earlier = baseline_program("cyclescope"))
    print_figure("  the earlier build", describe(seconds_of(QString::fromStdString(earlier->string()))));
}

const Benchmark tails("tails", measure_tails);
const Benchmark many_names("checking", measure_many_names);

}  // namespace
}  // namespace cs::bench
