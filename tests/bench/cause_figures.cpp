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

const Benchmark comparing("comparing", measure_comparing);
const Benchmark causes("causes", measure_causes);

}  // namespace
}  // namespace cs::bench
