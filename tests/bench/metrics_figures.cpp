#include "figures.hpp"
#include "support/scraping.hpp"
#include "support/scripted_session.hpp"

#include <random>

namespace cs::bench {
namespace {

using test::Sandbox;

// A recording of 200 scopes that is still going on, with a synthetic clock.
class LiveScopes {
 public:
  LiveScopes(const Sandbox& box, Nanos length_ns) : writer_(box.path(), store::IfExists::replace) {
    writer_.publish();
    for (std::uint32_t counter = 0; counter < counters; ++counter)
      script_.builder.add_counter({.name = fmt::format("counter {}", counter)});
    // Rounds come ever faster towards the end, so that a scrape meets well-filled summaries at every level.
    while (script_.now_ns < length_ns)
      add_round(std::clamp((length_ns - script_.now_ns) / 6, 100 * millisecond, 5 * hour));
  }

  void add_round(Nanos length_ns) {
    const Nanos end_ns = script_.now_ns + length_ns;
    const Nanos calls = std::clamp<Nanos>(length_ns / (20 * millisecond), 5, 250);
    script_.watch({{script_.now_ns, store::Schedule::Kind::running}});
    for (int scope = 0; scope < 200; ++scope) {
      const std::string name = fmt::format("scope {}", scope);
      for (Nanos call = 0; call < calls; ++call) script_.call(name, std::llround(durations_(random_)));
    }
    script_.now_ns = std::max(script_.now_ns, end_ns);
    for (std::uint32_t counter = 0; counter < counters; ++counter)
      script_.builder.add_sample({CounterId{counter}, script_.now_ns, length_ns, 1000});
    writer_.write(script_.builder.take_batch(script_.now_ns));
  }

  static constexpr Nanos hour = 3600 * second;

 private:
  static constexpr std::uint32_t counters = 16;

  store::SessionWriter writer_;
  test::Script script_;
  std::mt19937 random_{1};
  std::lognormal_distribution<double> durations_{10, 0.7};
};

template <typename Work>
double milliseconds_of(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

void measure_scrapes(std::string_view length, Nanos length_ns) {
  const Sandbox box;
  LiveScopes recording(box, length_ns);
  const auto command_ms = [&](const QStringList& arguments) {
    const auto once = [&] {
      return milliseconds_of([&] {
        if (box.run(QStringList{"cyclescope"} + arguments).status != 0) test::fail("a command failed");
      });
    };
    return median({once(), once(), once()});
  };
  const double report_ms = command_ms({"report", Sandbox::session, "--table", "scopes"});
  const double once_ms = command_ms({"metrics", Sandbox::session, "-o", "out.prom"});
  const double no_causes_ms = command_ms({"metrics", Sandbox::session, "-o", "out.prom", "--no-causes"});

  const test::Listener server = test::serve_metrics(box);
  std::vector<double> times_ms;
  test::Answer answer;
  for (int scrape = 0; scrape < 41; ++scrape) {
    recording.add_round(100 * millisecond);
    times_ms.push_back(milliseconds_of([&] { answer = test::ask(server.port); }));
  }
  if (test::Scrape(answer.body).matching("scope_duration_seconds_count").size() != 200)
    test::fail("the scrape lacks some scopes");
  const double worst_ms = *std::ranges::max_element(times_ms);
  print_figure(fmt::format("a scrape after {}", length),
               fmt::format("{:.1f} ms, {:.1f} at worst: {:.2f} times a report of scopes", median(times_ms),
                           worst_ms, median(times_ms) / report_ms),
               "under 50 ms", worst_ms < 50);
  print_figure("  -o, and with --no-causes", fmt::format("{:.0f} ms and {:.0f} ms", once_ms, no_causes_ms));
}

void measure_metrics() {
  measure_scrapes("10 seconds", 10 * second);
  measure_scrapes("90 days", 90 * 24 * LiveScopes::hour);
}

const Benchmark metrics("metrics", measure_metrics);

}  // namespace
}  // namespace cs::bench
