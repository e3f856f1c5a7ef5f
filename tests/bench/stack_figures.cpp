#include "figures.hpp"
#include "support/planted.hpp"
#include "usage.hpp"

#include <QStandardPaths>

#include <csignal>

namespace cs::bench {
namespace {

using namespace test;

// The words that bench_service prints.
enum ServiceWord : std::uint8_t { p50, p99, p999, mean, own_cpu };

bool has_perf() {
  if (!perf_works(Rights::no_root)) print_figure("skipped", "this machine refuses perf events without root");
  return perf_works(Rights::no_root);
}

void measure_stalls() {
  if (!has_perf()) return;
  for (const auto& [way, has_scopes, rights] : {std::tuple{"scopes", true, Rights::no_root},
                                                {"turns", false, Rights::no_root},
                                                {"perf refused", true, Rights::no_perf}}) {
    for (const QString kind : planted_kinds) {
      if (rights == Rights::no_perf && kind == "compute") continue;
      const Sandbox box;
      const Verdicts verdicts = record_planted(box, kind, 100, has_scopes, rights);
      print_figure(fmt::format("{}: {}", way, kind.toStdString()),
                   fmt::format("{} of {} right, {} with the holder's stack; {} wrong", verdicts.right.size(),
                               verdicts.planted, verdicts.holders, verdicts.wrong.size()),
                   rights == Rights::no_perf ? "none wrong" : "at least 95, and none wrong",
                   verdicts.wrong.empty() && (rights == Rights::no_perf || verdicts.right.size() >= 95));
      for (const QString& wrong : verdicts.wrong) print_figure("", wrong.toStdString());
    }
  }
}

void measure_harm() {
  if (!has_perf()) return;
  const Sandbox box;
  for (const bool has_spare_core : {true, false}) {
    const QStringList pin = has_spare_core ? QStringList{"env"} : QStringList{"taskset", "-c", "0"};
    for (const auto& [loop, pause_us] : {std::pair{"never waits", "0"}, {"waits", "50"}}) {
      const QStringList service{"bench_service", "1", "2", pause_us};
      std::vector<Result> alone;
      std::vector<Result> recorded;
      for (int round = 0; round < 7; ++round) {
        alone.push_back(box.run(pin + service, Rights::no_root));
        recorded.push_back(
            box.run(pin + Sandbox::record_command(QStringList{"--"} + service), Rights::no_root));
      }
      const auto ratio_of = [&](ServiceWord word) {
        const auto number = [word](const Result& run) { return number_in(run, word); };
        return median(recorded, number) / median(alone, number);
      };
      print_figure(fmt::format("{}, {} spare core", loop, has_spare_core ? "a" : "no"),
                   fmt::format("p50 {:.3f}, p99 {:.3f} and p99.9 {:.3f} of unrecorded", ratio_of(p50),
                               ratio_of(p99), ratio_of(p999)),
                   has_spare_core ? "at most 1.05" : "", std::max(ratio_of(p99), ratio_of(p999)) <= 1.05);
    }
  }
}

// What a tool added to the service's CPU time, and the service's mean.
struct Added {
  double cpu_ns = 0;
  double mean_ns = 0;
  double peak_mb = 0;
};

Added added_by(const Sandbox& box, const QStringList& tool, const QStringList& service,
               Rights rights = Rights::no_root) {
  const auto process =
      box.start(QStringList{"bench_usage"} + tool + QStringList{"bench_service"} + service, rights);
  process->waitForFinished(-1);
  const Result result = finish(*process);
  if (result.status != 0) fail(tool.join(' ') + " failed: " + result.err);
  return {number_in(result, -2) - number_in(result, own_cpu), number_in(result, mean),
          number_in(result, -1) / 1e6};
}

// The first seconds are left out, since symbols are read in them.
void measure_watcher() {
  if (!has_perf()) return;
  const Sandbox box;
  const auto percent_with = [&](const QStringList& options, const char* threads, const char* pause_us) {
    const auto recorder = box.start(
        Sandbox::record_command(options + QStringList{"--", "bench_service", threads, "60", pause_us}),
        Rights::no_root);
    QThread::sleep(2);
    const double cores =
        median({cores_used(*recorder, 2), cores_used(*recorder, 2), cores_used(*recorder, 2)});
    send_signal(*recorder, SIGTERM);
    finish(*recorder);
    return 100 * cores;
  };
  for (const auto& [program, threads, pause_us, most] :
       {std::tuple{"one thread that never waits", "1", "0", 3.0},
        {"one thread, 3,000 turns a second", "1", "250", 3.0},
        {"500 threads, 5,000 turns a second", "500", "100000", 3.0},
        {"an idle program", "8", "2000000", 0.2}}) {
    const double all = percent_with({}, threads, pause_us);
    const double watcher = all - percent_with({"--no-stacks"}, threads, pause_us);
    print_figure(program, fmt::format("{:.2f}% of a core, of the recorder's {:.2f}%", watcher, all),
                 fmt::format("at most {}%", most), watcher <= most);
  }
}

void measure_frequency() {
  if (!has_perf()) return;
  const Sandbox box;
  const QStringList service{"1", "4", "0"};
  const QStringList ours = Sandbox::record_command({"-F", "997", "--"});
  std::vector<Added> alone;
  std::vector<Added> sampled;
  for (int round = 0; round < 5; ++round) {
    alone.push_back(added_by(box, {}, service));
    sampled.push_back(added_by(box, ours, service));
  }
  const double slowed = 100 * (median(sampled, &Added::mean_ns) / median(alone, &Added::mean_ns) - 1);
  print_figure("the program, at -F 997", fmt::format("{:.2f}% slower", slowed), "at most 2%", slowed <= 2);
  if (QStandardPaths::findExecutable("perf").isEmpty())
    return print_figure("not compared", "perf is not installed");

  const double our_ns = median(sampled, &Added::cpu_ns) +
                        usage_of(box, {"cyclescope", "report", Sandbox::session, "--table", "stacks"}).cpu_ns;
  // Some versions of perf refuse to record without root.
  const double perf_ns = added_by(box,
                                  {"perf", "record", "-N", "-e", "cpu-clock:u", "-F", "997", "--call-graph",
                                   "dwarf", "-o", "perf.data", "--"},
                                  service, Rights::ours)
                             .cpu_ns +
                         usage_of(box, {"perf", "report", "-f", "--stdio", "-i", "perf.data"}).cpu_ns;
  print_figure("CPU to record and report",
               fmt::format("{:.0f} ms, and {:.0f} ms with perf", our_ns / 1e6, perf_ns / 1e6), "less",
               our_ns < perf_ns);
  const auto kilobytes = [&](const char* name) { return std::filesystem::file_size(box.path(name)) / 1000; };
  print_figure("the file",
               fmt::format("{} kB, and {} kB with perf", kilobytes(Sandbox::session), kilobytes("perf.data")),
               "at most a tenth", 10 * kilobytes(Sandbox::session) <= kilobytes("perf.data"));
}

void measure_hour() {
  if (!has_perf()) return;
  const Sandbox box;
  const auto peak_mb = [&](const char* seconds) {
    return added_by(box, Sandbox::record_command({"-F", "997", "--"}), {"8", seconds, "2000"}).peak_mb;
  };
  const double short_mb = peak_mb("300");
  const double long_mb = peak_mb("3600");
  print_figure("the recorder's peak memory",
               fmt::format("{:.1f} MB in an hour, and {:.1f} MB in five minutes", long_mb, short_mb),
               "within 10%", long_mb <= 1.1 * short_mb);
}

const Benchmark stalls("stalls", measure_stalls);
const Benchmark harm("harm", measure_harm);
const Benchmark watcher("watcher", measure_watcher);
const Benchmark frequency("frequency", measure_frequency);
const Benchmark hour("hour", measure_hour, Benchmark::Runs::when_named);

}  // namespace
}  // namespace cs::bench
