#include "figures.hpp"
#include "long_sessions.hpp"
#include "usage.hpp"

#include <cyclescope/detail/common.hpp>

#include <QFileInfo>
#include <QStandardPaths>

#include <set>

namespace cs::bench {
namespace {

using namespace test;

void measure_probe() {
  const Sandbox box;
  const Result recorded = box.record({"--", "bench_scope_cost"});
  const double ratio = number_in(recorded) / number_in(recorded, 1);
  const bool none_folded = box.report("scopes").integer("empty", "folded") == 0;
  print_figure("a recorded scope",
               fmt::format("{:.1f} ns, {:.2f} of two clock reads ({:.1f} ns){}", number_in(recorded), ratio,
                           number_in(recorded, 1), none_folded ? "" : "; some folded"),
               "at most 1.15", ratio <= 1.15 && none_folded);
  const Result idle = box.run({"bench_scope_cost"});
  print_figure("a scope with no recorder",
               fmt::format("{:.2f} ns, {:.3f} of two clock reads ({:.1f} ns)", number_in(idle),
                           number_in(idle) / number_in(idle, 1), number_in(idle, 1)),
               "at most 2 ns", number_in(idle) <= 2);
}

Usage record_nested(const Sandbox& box, qint64 calls) {
  return usage_of(box, Sandbox::record_command({"--", "bench_nested", QString::number(calls)}));
}

constexpr const char* earlier_session = "earlier.cyclescope";

// With the probe and the recorder of the build that './dev bench --beside' names, if it names one.
std::optional<Usage> record_nested_earlier(const Sandbox& box, qint64 calls) {
  const std::optional<std::filesystem::path> recorder = baseline_program("cyclescope");
  const std::optional<std::filesystem::path> nested = baseline_program("bench_nested");
  if (!recorder || !nested) return std::nullopt;
  return usage_of(box, {recorder->c_str(), "record", "-f", "-o", earlier_session, "--", nested->c_str(),
                        QString::number(calls)});
}

// The usual distance between the readings that the clock can give. A step that is not a whole number of ticks
// gives pairs of neighbours, which count as one.
double clock_step_ticks() {
  using namespace cyclescope::detail;
  const Clock clock = choose_clock();
  std::vector<std::uint64_t> lengths;
  for (int round = 0; round < 200'000; ++round) {
    const std::uint64_t start = read(clock);
    for (int left = round % 2000; left > 0; --left) asm volatile("");
    lengths.push_back(read(clock) - start);
  }
  std::sort(lengths.begin(), lengths.end());
  const std::size_t first = lengths.size() / 4;
  const std::size_t last = lengths.size() / 2;
  double gaps = 0;
  for (std::size_t index = first; index < last; ++index)
    gaps += lengths[index + 1] - lengths[index] > 1 ? 1 : 0;
  const auto width = static_cast<double>(lengths[last] - lengths[first]);
  const auto distinct = static_cast<double>(std::set(&lengths[first], &lengths[last]).size());
  return distinct > 0.75 * width ? 1 : width / gaps;
}

void print_kept(const Sandbox& box, qint64 calls, const Usage& recorded) {
  qint64 kept = 0;
  for (const QJsonObject& scope : box.report("scopes"))
    kept += scope["count"].toInteger() - scope["folded"].toInteger();
  print_figure(fmt::format("{} million nested calls", calls / 1'000'000),
               fmt::format("{} kept in full, at {:.1f} million a second", kept, 1e3 / recorded.printed),
               "all", kept == calls);
  const double step_ns = clock_step_ticks() * 1e9 / box.info("clock_hz").toDouble();
  const double bytes =
      static_cast<double>(std::filesystem::file_size(box.path())) / static_cast<double>(calls);
  const double most = step_ns > 9 ? 1.25 : 2;
  print_figure("the session file",
               fmt::format("{:.2f} bytes a call; the clock moves in steps of {:.1f} ns", bytes, step_ns),
               fmt::format("at most {:.2f}", most), bytes <= most);
}

constexpr qint64 reference_calls = 50'000'000;

void measure_throughput() {
  const Sandbox box;
  std::vector<double> bare_ns;
  std::vector<double> probe_ns;
  std::vector<double> added_ns;
  std::vector<double> earlier_ns;
  Usage recorded;
  for (int round = 0; round < 3; ++round) {
    const Usage bare = usage_of(box, {"bench_nested_bare", QString::number(reference_calls)});
    recorded = record_nested(box, reference_calls);
    bare_ns.push_back(bare.cpu_ns / reference_calls);
    probe_ns.push_back(recorded.printed - bare.printed);
    added_ns.push_back((recorded.cpu_ns - bare.cpu_ns) / reference_calls);
    if (const std::optional<Usage> earlier = record_nested_earlier(box, reference_calls))
      earlier_ns.push_back((earlier->cpu_ns - bare.cpu_ns) / reference_calls);
  }
  print_kept(box, reference_calls, recorded);
  const double ratio = median(added_ns) / median(bare_ns);
  print_figure("CPU added by probe and recorder",
               fmt::format("{:.0f} ns a call, {:.2f} of the bare workload ({:.0f} ns)", median(added_ns),
                           ratio, median(bare_ns)),
               "at most 0.5", ratio <= 0.5);
  if (!earlier_ns.empty()) {
    const double share = median(added_ns) / median(earlier_ns);
    print_figure("beside the earlier build",
                 fmt::format("{:.2f} of its {:.0f} ns", share, median(earlier_ns)), "at most 0.75",
                 share <= 0.75);
  }
  print_figure("of which in the workload's thread", fmt::format("{:.0f} ns a call", median(probe_ns)));
  print_figure("the recorder's peak memory", fmt::format("{:.1f} MB", recorded.peak_mb), "at most 100 MB",
               recorded.peak_mb <= 100);
}

constexpr qint64 billion_calls = 1'000'000'000;
constexpr qint64 most_bytes_a_call = 3;

void measure_billion() {
  const qint64 calls = scaled(billion_calls);
  const Sandbox box;
  std::vector<TimedTable> tables = usual_tables("step", 50);
  tables.insert(tables.end(),
                {{"tree", {}, 500}, {"causes", {}, 500}, {"scopes", {}, 500, true}, {"tree", {}, 500, true}});
  if (const QString given = qEnvironmentVariable("CYCLESCOPE_BENCH_SESSION"); !given.isEmpty())
    return print_report_times(box, tables, {QFileInfo(given).absoluteFilePath()});
  const std::optional<std::filesystem::path> earlier = baseline_program("cyclescope");
  if (!has_room(box, most_bytes_a_call * calls * (earlier ? 2 : 1))) return;
  const double short_mb = record_nested(box, reference_calls).peak_mb;
  const Usage recorded = record_nested(box, calls);
  print_kept(box, calls, recorded);
  print_figure("the recorder's peak memory",
               fmt::format("{:.1f} MB, and {:.1f} MB at 50 million", recorded.peak_mb, short_mb),
               "at most 100 MB, and within 10%", recorded.peak_mb <= std::min(100.0, 1.1 * short_mb));
  record_nested_earlier(box, calls);
  print_report_times(box, tables, {},
                     earlier ? std::optional(TimedSession{earlier_session, earlier->c_str()}) : std::nullopt);
}

void measure_latency() {
  constexpr int scopes_a_turn = 4;
  const Sandbox box;
  const double probes_ns = scopes_a_turn * number_in(box.record({"--", "bench_scope_cost"}));
  std::vector<Result> alone;
  std::vector<Result> recorded;
  for (int round = 0; round < 9; ++round) {
    alone.push_back(box.run({"bench_latency"}));
    recorded.push_back(box.record({"--", "bench_latency"}));
  }
  for (int word = 0; const char* percentile : {"p50", "p99", "p99.9"}) {
    const auto median_of = [word](const std::vector<Result>& runs) {
      return median(runs, [word](const Result& run) { return number_in(run, word); });
    };
    const double ratio = (median_of(recorded) - probes_ns) / median_of(alone);
    print_figure(fmt::format("a loop's own {}", percentile),
                 fmt::format("{:.1f} us, {:.3f} of unrecorded ({:.1f} us) without the probes",
                             median_of(recorded) / 1e3, ratio, median_of(alone) / 1e3),
                 word++ == 0 ? "" : "at most 1.05", ratio <= 1.05);
  }
}

// Builds the same workload with Tracy's zones in place of our scopes.
Result build_with_tracy(const Sandbox& box) {
  box.write(
      "cyclescope/cyclescope.hpp",
      "#include <cyclescope/cyclescope.h>\n#include <tracy/Tracy.hpp>\n#define CYCLESCOPE ZoneScopedN\n");
  return box.run({"sh", "-ec", R"(
    prefix=${TRACY_PREFIX:-$PWD/tracy}
    [ -n "$TRACY_PREFIX" ] || micromamba create -y -q -p "$prefix" --override-channels -c conda-forge tracy-profiler-client
    c++ -std=c++17 -O2 -DTRACY_ENABLE -I. -I"$prefix/include/tracy" -I"$1/src/probe/include" "$1/tests/bench/nested.cpp" \
      -o tracy_nested -L"$prefix/lib" -Wl,-rpath,"$prefix/lib" -lTracyClient -pthread)",
                  "sh", SOURCE_DIR});
}

// Tracy's client listens and broadcasts, so it and its server get a network of their own, with only loopback.
QStringList on_loopback_alone(const QString& script) {
  return {"env", "unshare", "-rn", "sh", "-ec", "ip link set lo up\n" + script};
}

// The client waits until a server has taken all its data, so it is ended if the server fails.
Usage capture_with_tracy(const Sandbox& box) {
  return usage_of(box, on_loopback_alone(QString(R"(
    TRACY_NO_SYS_TRACE=1 TRACY_NO_EXIT=1 ./tracy_nested %1 &
    tracy-capture -a 127.0.0.1 -f -o run.tracy >&2 || { kill $!; exit 1; }
    wait $!)")
                                             .arg(reference_calls)));
}

void measure_tracy() {
  const Sandbox box;
  if (QStandardPaths::findExecutable("tracy-capture").isEmpty())
    return print_figure("not run", "'tracy-capture' is not on the PATH, and no package has it");
  if (const Result alone = box.run(on_loopback_alone("true")); alone.status != 0)
    return print_figure("not run", "it needs 'unshare -rn' and 'ip': " + alone.err.trimmed().toStdString());
  if (const Result built = build_with_tracy(box); built.status != 0)
    return print_figure("not run",
                        "it needs micromamba or TRACY_PREFIX: " + built.err.trimmed().toStdString());

  using Figures = std::array<double, 4>;
  std::vector<Figures> ours;
  std::vector<Figures> tracys;
  for (int round = 0; round < 3; ++round) {
    const Usage bare = usage_of(box, {"bench_nested_bare", QString::number(reference_calls)});
    const auto figures = [&](const Usage& usage, const char* file) {
      return Figures{usage.printed - bare.printed, (usage.cpu_ns - bare.cpu_ns) / reference_calls,
                     usage.peak_mb,
                     static_cast<double>(std::filesystem::file_size(box.path(file))) / reference_calls};
    };
    ours.push_back(figures(record_nested(box, reference_calls), Sandbox::session));
    tracys.push_back(figures(capture_with_tracy(box), "run.tracy"));
  }
  for (std::size_t index = 0;
       const char* figure :
       {"ns added to the workload's thread", "ns of CPU added in all", "MB of peak memory", "bytes a call"}) {
    const auto extremes = [index](const std::vector<Figures>& runs) {
      const auto [least, most] =
          std::ranges::minmax(runs, {}, [index](const Figures& run) { return run.at(index); });
      return fmt::format("{:.1f} to {:.1f}", least.at(index), most.at(index));
    };
    print_figure(figure, fmt::format("{}, and {} with Tracy", extremes(ours), extremes(tracys)));
    ++index;
  }
}

const Benchmark probe("probe", measure_probe);
const Benchmark throughput("throughput", measure_throughput);
const Benchmark latency("latency", measure_latency);
const Benchmark billion("billion", measure_billion, Benchmark::Runs::when_named);
const Benchmark tracy("tracy", measure_tracy, Benchmark::Runs::when_named);

}  // namespace

bool record_billion_calls(const Sandbox& box) {
  if (!has_room(box, most_bytes_a_call * scaled(billion_calls))) return false;
  record_nested(box, scaled(billion_calls));
  return true;
}

}  // namespace cs::bench
