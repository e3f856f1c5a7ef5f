// What a recording costs before its first call, and in memory.
#include "figures.hpp"
#include "usage.hpp"

namespace cs::bench {
namespace {

using namespace test;

void measure_first_scope() {
  const Sandbox box;
  std::vector<Result> alone;
  std::vector<Result> launched;
  std::vector<Result> attached;
  for (int round = 0; round < 15; ++round) {
    alone.push_back(box.run({"bench_first_scope"}));
    launched.push_back(box.record({"--", "bench_first_scope"}));
    const auto program = box.start({"bench_first_scope"});
    await_line(*program, "ready");
    const auto recorder = box.start(Sandbox::record_command(
        {"-p", QString::number(program->processId()), "--", "sh", "-c", "echo attached; cat"}));
    await_line(*recorder, "attached");
    attached.push_back(finish(*program));
    finish(*recorder);
  }
  const auto median_of = [](const std::vector<Result>& runs, int word) {
    return median(runs, [word](const Result& run) { return number_in(run, word); });
  };
  for (const auto& [figure, runs, word] : {std::tuple{"a launched program's first scope", &launched, -4},
                                           {"an attached program's", &attached, -4},
                                           {"a forked child's", &launched, -2}}) {
    const double us = median_of(*runs, word) / 1e3;
    print_figure(
        figure,
        fmt::format("{:.0f} us ({:.1f} unrecorded); {:.0f} faults in the next 50,000 ({:.0f})", us,
                    median_of(alone, word) / 1e3, median_of(*runs, word + 1), median_of(alone, word + 1)),
        "under 200 us", us < 200);
  }
}

// The shell asks for its parent's peak, which leaves out the program's own.
double recorders_peak_mb(const Sandbox& box, const QString& recorder, const QStringList& options,
                         const QString& program) {
  QFile::remove(box.file(Sandbox::session));
  const Result result = box.run(
      QStringList{recorder, "record", "-o", Sandbox::session} + options +
      QStringList{"--", "sh", "-c", program + " > /dev/null; sleep 2; grep VmHWM /proc/$PPID/status"});
  if (result.status != 0) fail(recorder + " failed: " + result.err);
  return number_in(result, 1) * 1024 / 1e6;
}

void print_peak(const Sandbox& box, const char* figure, const QString& program, double most_mb) {
  std::string before;
  if (const auto baseline = baseline_program("cyclescope"))
    before = fmt::format(", and {:.1f} MB before", recorders_peak_mb(box, baseline->c_str(), {}, program));
  const double mb = recorders_peak_mb(box, "cyclescope", {"--no-stacks"}, program);
  print_figure(figure, fmt::format("{:.1f} MB{}", mb, before), fmt::format("at most {} MB", most_mb),
               mb <= most_mb);
}

void measure_memory() {
  const Sandbox box;
  print_peak(box, "the recorder, with no symbols loaded", "bench_nested 20000000", 32);
  constexpr qint64 events_each = 2'000'000;
  print_peak(box, "in a flood of events", QString("bench_event_flood %1").arg(events_each), 64);
  const qint64 kept = box.report("event-types").integer("flood", "count");
  const qint64 lost = std::max<qint64>(box.report("losses").integer("events", "count"), 0);
  print_figure("its events", fmt::format("{} kept, and {} counted as lost", kept, lost), "all accounted for",
               kept + lost == 8 * events_each);
}

const Benchmark first_scope("first-scope", measure_first_scope);
const Benchmark memory("memory", measure_memory);

}  // namespace
}  // namespace cs::bench
