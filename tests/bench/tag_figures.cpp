#include "figures.hpp"
#include "usage.hpp"

namespace cs::bench {
namespace {

using test::Sandbox;

void print_tag_costs(const Sandbox& box) {
  const auto print = [](const char* figure, const test::Result& result, double most_ns) {
    const double added_ns = number_in(result) - number_in(result, 1);
    print_figure(figure, fmt::format("adds {:.2f} ns to {:.2f} ns", added_ns, number_in(result, 1)),
                 fmt::format("at most {} ns", most_ns), added_ns <= most_ns);
  };
  print("a tag on a recorded scope", box.record({"--", "bench_tag_cost"}), 10);
  const qint64 folded = box.report("scopes").integer("tagged", "folded");
  print_figure("calls folded meanwhile", std::to_string(folded), "none", folded == 0);
  print("a tag with no recorder", box.run({"bench_tag_cost"}), 1);
}

void print_tag_sizes(const Sandbox& box) {
  constexpr int calls = 1'000'000;
  const auto record = [&](const char* mode) {
    return usage_of(box, Sandbox::record_command({"--", "bench_tagged", mode, QString::number(calls)}))
        .peak_mb;
  };
  const auto bytes = [&] { return static_cast<double>(std::filesystem::file_size(box.path())) / calls; };
  const double plain_mb = record("none");
  const double plain_bytes = bytes();
  record("few");
  print_figure("one of 20 values, in the file",
               fmt::format("adds {:.2f} bytes to {:.2f} a call", bytes() - plain_bytes, plain_bytes),
               "at most 1.5", bytes() - plain_bytes <= 1.5);
  for (const auto& [mode, figure] :
       {std::pair{"values", "a million texts"}, std::pair{"keys", "1,000 keys"}}) {
    const double peak_mb = record(mode);
    QStringList losses = box.report("losses").texts("kind").filter("tag");
    print_figure(figure,
                 fmt::format("{:.0f} MB, and {:.0f} MB with no tags; lost: {}", peak_mb, plain_mb,
                             losses.empty() ? "nothing" : losses.join(' ').toStdString()),
                 "at most 100 MB", peak_mb <= 100);
  }
}

void print_suspects(const Sandbox& box) {
  constexpr int runs = 20;
  const auto suspects_in = [&](const char* mode) {
    box.record({"--", "bench_tagged", mode, "50000"});
    QStringList suspects;
    for (const QJsonObject& row : box.report("tags")) {
      if (!row["suspect"].isNull()) suspects.append(row["tag"].toString() + '=' + row["value"].toString());
    }
    return suspects;
  };
  int named = 0;
  int blamed = 0;
  for (int run = 0; run < runs; ++run) {
    named += suspects_in("planted") == QStringList{"size=13000"} ? 1 : 0;
    blamed += suspects_in("no-effect").empty() ? 0 : 1;
  }
  print_figure("a slow value among 20, named alone", fmt::format("{} of {} runs", named, runs), "all",
               named == runs);
  print_figure("tags with no effect, blamed", fmt::format("{} of {} runs", blamed, runs), "at most 1",
               blamed <= 1);
}

void measure_tags() {
  const Sandbox box;
  print_tag_costs(box);
  print_tag_sizes(box);
  print_suspects(box);
}

const Benchmark tags_benchmark("tags", measure_tags);

}  // namespace
}  // namespace cs::bench
