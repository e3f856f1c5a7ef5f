#include "figures.hpp"
#include "long_sessions.hpp"
#include "store/schema.hpp"
#include "store/session_builder.hpp"
#include "store/session_writer.hpp"

#include <random>

namespace cs::bench {
namespace {

using test::Sandbox;

// A server that takes ten requests a second. They are of ten kinds, and each kind has twenty scopes.
class Day {
 public:
  static constexpr Nanos interval_ns = 100 * millisecond;

  Day() {
    for (std::uint32_t scope = 0; scope < kinds * scopes_of_a_kind; ++scope)
      builder.name(NameKind::scope, fmt::format("scope {}", scope), "server.cpp", scope + 1);
    for (std::uint32_t counter = 0; counter < counters; ++counter) {
      builder.add_counter({.name = fmt::format("counter {}", counter),
                           .kind = counter % 4 == 3 ? CounterKind::gauge : CounterKind::count});
    }
    event_type_ = builder.name(NameKind::event_type, "request");
    schedule_ = first_schedule();
    builder.set_info(store::info_key::command, "./server");
    builder.set_info(store::info_key::clock_hz, second);
    builder.set_info(store::info_key::interval_ns, interval_ns);
  }

  void add_interval(std::int64_t index) {
    const auto first = static_cast<std::uint32_t>(index % kinds) * scopes_of_a_kind;
    Nanos now_ns = index * interval_ns + 1;
    schedule_.entries.push_back({now_ns, store::Schedule::Kind::running});
    store::CallTrack& track = builder.track(thread_);
    track.begin(NameId{first}, now_ns);
    for (std::uint32_t scope = first + 1; scope < first + scopes_of_a_kind; ++scope) {
      track.begin(NameId{scope}, now_ns);
      track.end(now_ns += any_amount());
    }
    track.end(++now_ns);
    if (first == 0) builder.add_event(now_ns, event_type_, thread_, fmt::format("request {}", index));
    schedule_.entries.push_back({now_ns + 1, store::Schedule::Kind::blocked});
    builder.add_schedule(schedule_);
    schedule_.start_next();
    for (std::uint32_t counter = 0; counter < counters; ++counter)
      builder.add_sample({CounterId{counter}, (index + 1) * interval_ns, interval_ns, any_amount()});
  }

  store::SessionBuilder builder;

 private:
  static constexpr std::uint32_t kinds = 10;
  static constexpr std::uint32_t scopes_of_a_kind = 20;
  static constexpr std::uint32_t counters = 16;

  std::int64_t any_amount() { return std::llround(std::min(amounts_(random_), 4e6)); }
  store::Schedule first_schedule() {
    return {thread_, builder.stall_name(StallKind::preempted, "server"),
            builder.stall_name(StallKind::blocked, "server")};
  }

  std::mt19937 random_{1};
  std::lognormal_distribution<double> amounts_{11, 0.7};
  ThreadId thread_ = builder.add_thread(100, 100, "server", true);
  NameId event_type_{};
  store::Schedule schedule_;
};

void measure_day() {
  const Sandbox box;
  if (!write_day(box)) return;
  print_figure(fmt::format("{:.1f} hours", box.info("duration_ns").toDouble() / 3600e9),
               fmt::format("{} MB", std::filesystem::file_size(box.path()) / 1'000'000));
  print_report_times(box, "scope 0");
}

const Benchmark day("day", measure_day, Benchmark::Runs::when_named);

}  // namespace

qint64 scaled(qint64 amount) {
  const double scale = qEnvironmentVariable("CYCLESCOPE_BENCH_SCALE", "1").toDouble();
  if (scale <= 0) test::fail("CYCLESCOPE_BENCH_SCALE takes a number above 0, such as 0.1");
  return std::llround(static_cast<double>(amount) * scale);
}

bool has_room(const Sandbox& box, qint64 bytes) {
  const auto free_bytes = static_cast<qint64>(std::filesystem::space(box.path("")).available);
  if (free_bytes >= bytes) return true;
  print_figure("not run", fmt::format("it needs {} MB in TMPDIR, which has {}", bytes / 1'000'000,
                                      free_bytes / 1'000'000));
  return false;
}

bool write_day(const Sandbox& box) {
  if (!has_room(box, scaled(5'000'000'000))) return false;
  const std::int64_t intervals = scaled(second * 24 * 3600 / Day::interval_ns);
  store::SessionWriter writer(box.path(), store::IfExists::replace);
  Day server;
  for (std::int64_t index = 0; index < intervals; ++index) {
    server.add_interval(index);
    if (index % 200 == 0) writer.write(server.builder.take_batch((index + 1) * Day::interval_ns));
  }
  writer.write(server.builder.take_last_batch(intervals * Day::interval_ns));
  writer.finish();
  return true;
}

void print_report_times(const Sandbox& box, const QString& scope) {
  const double length_s = box.info("duration_ns").toDouble() / 1e9;
  const QStringList first_rows{"--limit", "100"};
  const std::vector<std::pair<const char*, QStringList>> tables{
      {"scopes", {}},         {"counters", {}}, {"event-types", {}},   {"histogram", {"--name", scope}},
      {"worst", {}},          {"stalls", {}},   {"calls", first_rows}, {"events", first_rows},
      {"samples", first_rows}};
  for (const auto& table : tables) {
    const auto time_ms = [&](const QStringList& range) {
      const auto start = std::chrono::steady_clock::now();
      static_cast<void>(box.report(table.first, table.second + range));
      return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    };
    const double whole_ms = median({time_ms({}), time_ms({}), time_ms({})});
    std::mt19937 random(1);
    std::vector<double> times_ms;
    for (int range = 0; range < 40; ++range) {
      const double width_s = length_s * std::pow(0.75, range + 1);
      const double from_s = std::uniform_real_distribution(0.0, length_s - width_s)(random);
      times_ms.push_back(time_ms(
          {"--from", QString::number(from_s, 'f', 6), "--to", QString::number(from_s + width_s, 'f', 6)}));
    }
    const double worst_ms = *std::max_element(times_ms.begin(), times_ms.end());
    print_figure(fmt::format("report of {}", table.first),
                 fmt::format("{:.0f} ms whole; of 40 ranges, {:.0f} ms at worst, {:.0f} in the median",
                             whole_ms, worst_ms, median(times_ms)),
                 "at most 150 ms", std::max(whole_ms, worst_ms) <= 150);
  }
}

}  // namespace cs::bench
