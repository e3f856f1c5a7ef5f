// Requests that cross threads.
#include "figures.hpp"
#include "support/served.hpp"
#include "usage.hpp"

namespace cs::bench {
namespace {

using namespace test;

void measure_stretch() {
  const Sandbox box;
  const Result run = box.record({"--", "bench_stretch_cost"});
  const double ratio = number_in(run) / number_in(run, 1);
  print_figure(
      "entering and leaving a span",
      fmt::format("{:.1f} ns, {:.2f} of a scope ({:.1f} ns)", number_in(run), ratio, number_in(run, 1)),
      "no more than a scope, within 5%", ratio <= 1.05);
}

void measure_requests() {
  if (!perf_works(Rights::no_root))
    return print_figure("skipped", "this machine refuses perf events without root");
  for (const auto& [kind, idlers] :
       {std::pair<QString, int>{"queue", 0}, {"lock", 0}, {"fsync", 0}, {"lock", 8}}) {
    const Sandbox box;
    const Verdicts verdicts =
        record_served(box, {"requests=4200", "every=30", "stalls=" + kind, QString("idlers=%1").arg(idlers)},
                      Rights::no_root)[kind];
    print_figure("stalls in: " + kind.toStdString() + (idlers > 0 ? ", among idle threads" : ""),
                 fmt::format("{} of {} right, {} with the holder's stack; {} wrong", verdicts.right.size(),
                             verdicts.planted, verdicts.holders, verdicts.wrong.size()),
                 "at least 95 in 100, and none wrong",
                 verdicts.wrong.empty() && verdicts.planted >= 100 &&
                     100 * verdicts.right.size() >= qsizetype{95} * verdicts.planted);
    for (const QString& missed : verdicts.wrong + verdicts.unnamed) print_figure("", missed.toStdString());
  }
}

const Benchmark stretch("stretch", measure_stretch);
const Benchmark requests("requests", measure_requests);

}  // namespace
}  // namespace cs::bench
