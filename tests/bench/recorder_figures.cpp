#include "figures.hpp"
#include "support/sandbox.hpp"

namespace cs::bench {
namespace {

using namespace test;

double number_in(const Result& result, int word = 0) {
  return result.out.simplified().section(' ', word, word).toDouble();
}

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

void measure_throughput() {
  constexpr qint64 calls = 50'000'000;
  const Sandbox box;
  const double bare_ns = number_in(box.run({"bench_nested_bare", QString::number(calls)}));
  const double recorded_ns = number_in(box.record({"--", "bench_nested", QString::number(calls)}));
  qint64 kept = 0;
  for (const QJsonObject& scope : box.report("scopes"))
    kept += scope["count"].toInteger() - scope["folded"].toInteger();
  print_figure("50 million nested calls",
               fmt::format("{} kept in full, at {:.1f} million a second", kept, 1e3 / recorded_ns), "all",
               kept == calls);
  print_figure("the workload's own thread",
               fmt::format("{:.0f} ns a call, {:.2f} of the bare workload ({:.0f} ns)", recorded_ns,
                           recorded_ns / bare_ns, bare_ns));
}

const Benchmark probe("probe", measure_probe);
const Benchmark throughput("throughput", measure_throughput);

}  // namespace
}  // namespace cs::bench
