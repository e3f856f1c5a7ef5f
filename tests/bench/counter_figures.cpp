#include "figures.hpp"
#include "support/sandbox.hpp"

#include <cmath>
#include <ctime>
#include <thread>

namespace cs::bench {
namespace {

using namespace test;

constexpr const char* events = "task-clock,page-faults,minor-faults,major-faults";
constexpr double watched_s = 5;
constexpr int turns = 5;

// The share of a core that a sampling tool uses, with all its threads and without its command, once it has
// started. The command ends with its input.
double cpu_share_of(const Sandbox& box, const QStringList& tool) {
  const auto process =
      box.start(tool + QStringList{"-e", events, "--", "sh", "-c", "echo started; exec cat"});
  await_line(*process, "started");
  clockid_t clock{};
  clock_getcpuclockid(static_cast<pid_t>(process->processId()), &clock);
  const auto seconds_after = [&](double wait_s) {
    std::this_thread::sleep_for(std::chrono::duration<double>(wait_s));
    timespec used{};
    clock_gettime(clock, &used);
    return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
  };
  const double before = seconds_after(0.2);
  const double share = (seconds_after(watched_s) - before) / watched_s;
  finish(*process);
  return share;
}

struct Sampling {
  double taken;    // as a share of those that were due
  double late_ms;  // the median, in the last second; samples that have drifted fall anywhere in an interval
  double cpu_us;   // for each sample
};

Sampling judge(std::vector<double> times_ms, double interval_ms, double cpu_share) {
  times_ms.pop_back();  // It is taken at the exit.
  std::vector<double> late_ms;
  for (const double time_ms : times_ms) {
    if (time_ms > times_ms.back() - 1000) late_ms.push_back(std::fmod(time_ms, interval_ms));
  }
  const auto count = static_cast<double>(times_ms.size());
  return {count / std::floor(times_ms.back() / interval_ms), median(late_ms),
          cpu_share * times_ms.back() * 1e3 / count};
}

Sampling sample_with_perf(int interval_ms) {
  const Sandbox box;
  const double share =
      cpu_share_of(box, {"perf", "stat", "-x,", "-o", "perf.csv", "-I", QString::number(interval_ms)});
  std::vector<double> times_ms;
  for (const QByteArray& line : box.read("perf.csv").split('\n')) {
    if (line.contains(",task-clock")) times_ms.push_back(line.split(',').front().toDouble() * 1e3);
  }
  return judge(times_ms, interval_ms, share);
}

Sampling sample_with_record(int interval_ms) {
  const Sandbox box;
  const double share = cpu_share_of(box, Sandbox::record_command({"-I", QString::number(interval_ms)}));
  std::vector<double> times_ms;
  for (const QJsonObject& sample : box.report("samples", {"--name", "major-faults"}))
    times_ms.push_back(sample["time_ns"].toDouble() / 1e6);
  return judge(times_ms, interval_ms, share);
}

Sampling median_of(const std::vector<Sampling>& runs) {
  return {median(runs, &Sampling::taken), median(runs, &Sampling::late_ms), median(runs, &Sampling::cpu_us)};
}

void measure_interval(int interval_ms) {
  std::vector<Sampling> perf_runs;
  std::vector<Sampling> our_runs;
  for (int turn = 0; turn < turns; ++turn) {
    perf_runs.push_back(sample_with_perf(interval_ms));
    our_runs.push_back(sample_with_record(interval_ms));
  }
  const Sampling perf = median_of(perf_runs);
  const Sampling ours = median_of(our_runs);

  print_figure(fmt::format("samples taken at -I {}", interval_ms),
               fmt::format("{:.1f}%; perf stat {:.1f}%", 100 * ours.taken, 100 * perf.taken), "at least 99%",
               ours.taken >= 0.99);
  print_figure("  off the schedule after 5 s",
               fmt::format("{:.3f} ms; perf stat {:.3f} ms", ours.late_ms, perf.late_ms),
               "at most a tenth of an interval", ours.late_ms <= interval_ms / 10.0);
  print_figure("  CPU for each sample",
               fmt::format("{:.0f} us, {:.2f} of perf stat's ({:.0f} us)", ours.cpu_us,
                           ours.cpu_us / perf.cpu_us, perf.cpu_us),
               "at most 1", ours.cpu_us <= perf.cpu_us);
}

bool has_perf_events() {
  const bool works = perf_works(Rights::ours);
  if (!works) print_figure("skipped", "this machine refuses perf events");
  return works;
}

void measure_sampling() {
  if (!has_perf_events()) return;
  measure_interval(10);
  measure_interval(1);
}

void measure_counted_scope() {
  if (!has_perf_events()) return;
  const Sandbox box;
  const QStringList costs =
      box.record({"-e", "task-clock,page-faults,minor-faults", "--", "bench_counted_cost"}).out.split(' ');
  const double ratio = costs[0].toDouble() / costs[1].toDouble();
  const Rows scopes = box.report("scopes");
  const bool all_counted = scopes.integer("empty", "counted") == scopes.integer("empty", "count");
  print_figure("a counted scope",
               fmt::format("{:.0f} ns, {:.2f} of two group reads ({:.0f} ns){}", costs[0].toDouble(), ratio,
                           costs[1].toDouble(), all_counted ? "" : "; some not counted"),
               "at most 1.15", ratio <= 1.15 && all_counted);
}

const Benchmark sampling("sampling", measure_sampling);
const Benchmark counted("counted", measure_counted_scope);

}  // namespace
}  // namespace cs::bench
