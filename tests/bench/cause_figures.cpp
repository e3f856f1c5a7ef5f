#include "figures.hpp"
#include "support/sandbox.hpp"

namespace cs::bench {
namespace {

using namespace test;

void measure_comparing() {
  constexpr int pairs = 20;
  const Sandbox box;
  const auto record = [&](const char* name, const char* rounds) {
    box.record({"--", "bench_steady", rounds});
    std::filesystem::rename(box.path(), box.path(name));
  };
  const auto step_in = [&](const char* after) {
    return parse_rows(box.run({"cyclescope", "compare", "before", after, "--format", "json"}).out)
        .named("step");
  };
  int changed = 0;
  int slower = 0;
  std::vector<double> like;
  std::vector<double> slowed;
  for (int pair = 0; pair < pairs; ++pair) {
    record("like", "50000");
    record("before", "50000");
    record("slowed", "60000");
    const QJsonObject same = step_in("like");
    const QJsonObject other = step_in("slowed");
    changed +=
        same["verdict"] != "within noise" || same["tail"] == "slower" || same["tail"] == "faster" ? 1 : 0;
    slower += other["verdict"] == "slower" ? 1 : 0;
    like.push_back(100 * same["p50_change"].toDouble());
    slowed.push_back(100 * other["p50_change"].toDouble());
  }
  const auto describe = [](int marked, const std::vector<double>& changes) {
    const auto [least, most] = std::minmax_element(changes.begin(), changes.end());
    return fmt::format("{} of {}; the medians moved by {:+.1f}% to {:+.1f}%", marked, changes.size(), *least,
                       *most);
  };
  print_figure("like runs marked as changed", describe(changed, like), "at most 2", changed <= 2);
  print_figure("20% slowdowns marked as slower", describe(slower, slowed), "all", slower == pairs);
}

void measure_causes() {
  if (!perf_works(Rights::ours)) return print_figure("skipped", "this machine refuses perf events");
  const Sandbox box;
  for (const auto& [mode, figure] : {std::pair{"switches", "a context switch"}, {"faults", "a page fault"}}) {
    std::vector<double> with_ns;
    std::vector<double> without_ns;
    qint64 lost = 0;
    for (int run = 0; run < 7; ++run) {
      without_ns.push_back(box.record({"--no-causes", "--", "bench_kernel_work", mode}).out.toDouble());
      with_ns.push_back(box.record({"--", "bench_kernel_work", mode}).out.toDouble());
      lost += std::max<qint64>(box.report("losses").integer("kernel-records", "count"), 0);
    }
    print_figure(
        figure, fmt::format("{:.0f} ns, {:.2f} of that with --no-causes ({:.0f} ns); {} records lost",
                            median(with_ns), median(with_ns) / median(without_ns), median(without_ns), lost));
  }
}

// The program stays on CPU 0 throughout, so only the CPUs that it may use at first differ.
void measure_threads() {
  if (!perf_works(Rights::ours)) return print_figure("skipped", "this machine refuses perf events");
  const Sandbox box;
  const QStringList pinned{"taskset", "-c", "0"};
  const QStringList work = pinned + QStringList{"bench_kernel_work", "threads"};
  const QStringList record = Sandbox::record_command(QStringList{"--"} + work);
  std::vector<std::pair<std::string, QStringList>> ways{
      {"unrecorded", work}, {"with every CPU allowed", record}, {"with one CPU allowed", pinned + record}};
  if (const auto baseline = baseline_program("cyclescope"))
    ways.emplace_back("the baseline, with one CPU allowed",
                      pinned + QStringList{baseline->c_str()} + record.mid(1));
  std::vector<std::vector<double>> costs_ns(ways.size());
  for (int run = 0; run < 7; ++run) {
    for (std::size_t way = 0; way < ways.size(); ++way)
      costs_ns[way].push_back(box.run(ways[way].second).out.toDouble());
  }
  for (std::size_t way = 0; way < ways.size(); ++way) {
    print_figure("starting and joining a thread: " + ways[way].first,
                 fmt::format("{:.1f} µs, {:.2f} of unrecorded", median(costs_ns[way]) / 1000,
                             median(costs_ns[way]) / median(costs_ns[0])));
  }
}

const Benchmark threads("threads", measure_threads);
const Benchmark comparing("comparing", measure_comparing);
const Benchmark causes("causes", measure_causes);

}  // namespace
}  // namespace cs::bench
