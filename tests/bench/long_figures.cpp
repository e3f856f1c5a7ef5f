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
  print_report_times(box, usual_tables("scope 0", 150));
}

// Four threads serve requests of eight calls each. A request has one of 20 sizes, of which one is slow, and
// an id.
void write_requests(const Sandbox& box, std::int64_t calls) {
  constexpr Nanos batch_ns = 100 * millisecond;
  store::SessionWriter writer(box.path(), store::IfExists::replace);
  store::SessionBuilder builder;
  for (int scope = 0; scope < 8; ++scope) builder.name(NameKind::scope, fmt::format("scope {}", scope));
  for (int thread = 0; thread < 4; ++thread) builder.add_thread(100, 100 + thread, "worker");
  std::array<store::KeyedTag, 2> tags{
      {{builder.tags().key("size").value(), {}}, {builder.tags().key("id").value(), {}}}};
  std::minstd_rand random(1);
  Nanos batch_end_ns = batch_ns;
  for (std::int64_t id = 0; id < calls / 8; batch_end_ns += batch_ns) {
    for (std::uint32_t thread = 0; thread < 4; ++thread) {
      store::CallTrack& track = builder.track(ThreadId{thread});
      for (Nanos now_ns = batch_end_ns - batch_ns; now_ns < batch_end_ns - millisecond && id < calls / 8;
           ++id) {
        const auto size = static_cast<std::int64_t>(random() % 20);
        track.begin(NameId{0}, now_ns);
        for (std::uint32_t scope = 1; scope < 8; ++scope) {
          const auto jitter =
              static_cast<Nanos>(random() % 16 + (random() % 100'000 == 0 ? random() % 9000 : 0));
          track.begin(NameId{scope}, now_ns);
          track.end(now_ns += 10 * ((size == 13 ? 200 : 60) + jitter));
        }
        track.end(now_ns += 10);
        tags[0].value = size;
        tags[1].value = id;
        builder.tags().add(track, tags);
      }
    }
    writer.write(builder.take_batch(batch_end_ns));
  }
  writer.write(builder.take_last_batch(batch_end_ns));
  writer.finish();
}

void measure_billion_tagged() {
  const Sandbox box;
  const std::int64_t calls = scaled(1'000'000'000);
  if (!has_room(box, 3 * calls)) return;
  write_requests(box, calls);
  print_figure(fmt::format("{} million calls", calls / 1'000'000),
               fmt::format("{} MB", std::filesystem::file_size(box.path()) / 1'000'000));
  print_report_times(box, {{"scopes", {}, 500, true},
                           {"tree", {}, 500, true},
                           {"scopes", {"--tag", "size=13"}, 500},
                           {"histogram", {"--name", "scope 0", "--tag", "size=1..5"}, 500},
                           {"worst", {"--tag", "size=13"}, 500},
                           {"calls", {"--tag", fmt::format("id={}", calls / 10).c_str()}, 500},
                           {"tags", {}, 500}});
}

// With `may_be_stopped`, it gives up after 20 s.
double milliseconds_for(const Sandbox& box, const QStringList& command, bool may_be_stopped = false) {
  const auto start = std::chrono::steady_clock::now();
  const test::Result result = box.run(may_be_stopped ? QStringList{"timeout", "20"} + command : command);
  if (result.status != 0 && !(may_be_stopped && result.status == 124))
    test::fail(command.join(' ') + ": " + result.err);
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

void measure_recursion() {
  Sandbox box;
  box.set_variable("QT_QPA_PLATFORM", "offscreen");
  box.set_variable("XDG_CONFIG_HOME", box.file("config"));
  box.record({"--", "bench_deep"});
  const std::optional<std::filesystem::path> recorder = baseline_program("cyclescope");
  if (recorder)
    milliseconds_for(box, {recorder->c_str(), "record", "-o", "earlier.cyclescope", "--", "bench_deep"});
  for (const bool is_dashboard : {false, true}) {
    const char* program = is_dashboard ? "cyclescope-gui" : "cyclescope";
    if (!std::filesystem::exists(fmt::format("{}/bin/{}", BUILD_DIR, program))) continue;
    const auto time_ms = [&](const QString& path, const QString& file) {
      return milliseconds_for(box,
                              is_dashboard
                                  ? QStringList{path, file, "--png", "out.png"}
                                  : QStringList{path, "report", file, "--table", "worst", "--format", "json"},
                              true);
    };
    const double ms = median({time_ms(program, Sandbox::session), time_ms(program, Sandbox::session),
                              time_ms(program, Sandbox::session)});
    std::string earlier;
    if (const std::optional<std::filesystem::path> path = baseline_program(program)) {
      const double earlier_ms = time_ms(path->c_str(), "earlier.cyclescope");
      earlier = earlier_ms < 20'000 ? fmt::format("; earlier {:.0f} ms", earlier_ms) : "; earlier over 20 s";
    }
    print_figure(is_dashboard ? "the dashboard, as a picture" : "report of worst",
                 fmt::format("{:.0f} ms{}", ms, earlier), "at most 500 ms", ms <= 500);
  }
}

struct ReportTimes {
  double whole_ms = 0;
  double slowest_range_ms = 0;
  double median_range_ms = 0;
};

// Each time is the least of three, so that the slowest range is the table's doing and not the machine's.
ReportTimes time_report(const Sandbox& box, const TimedSession& session, const TimedTable& table,
                        int ranges) {
  const auto command = [&](const char* name) {
    return QStringList{session.program, "report", session.file, "--format", "json", "--table", name};
  };
  QStringList report = command(table.name) + table.arguments;
  if (table.by_thread) {
    const test::Rows first = test::parse_rows(box.run(command("calls") + QStringList{"--limit", "1"}).out);
    report += QStringList{"--thread", QString::number(first.value(0)["thread"].toInteger())};
  }
  const double length_s =
      test::parse_rows(box.run(command("info")).out).named("duration_ns")["value"].toDouble() / 1e9;
  const auto time_ms = [&](const QStringList& range) {
    double least_ms = milliseconds_for(box, report + range);
    for (int round = 1; round < 3 && least_ms < 1000; ++round)
      least_ms = std::min(least_ms, milliseconds_for(box, report + range));
    return least_ms;
  };
  ReportTimes times{time_ms({})};
  std::mt19937 random(1);
  std::vector<double> times_ms;
  for (int range = 0; range < ranges; ++range) {
    const double width_s = length_s * std::pow(0.75, 40.0 * range / ranges + 1);
    const double from_s = std::uniform_real_distribution(0.0, length_s - width_s)(random);
    times_ms.push_back(time_ms(
        {"--from", QString::number(from_s, 'f', 6), "--to", QString::number(from_s + width_s, 'f', 6)}));
  }
  return times_ms.empty() ? times : ReportTimes{times.whole_ms, std::ranges::max(times_ms), median(times_ms)};
}

const Benchmark recursion("recursion", measure_recursion);
const Benchmark billion_tagged("billion-tagged", measure_billion_tagged, Benchmark::Runs::when_named);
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

std::vector<TimedTable> usual_tables(const QString& scope, int target_of_scopes_and_worst_ms) {
  const QStringList first_rows{"--limit", "100"};
  return {{"scopes", {}, target_of_scopes_and_worst_ms},
          {"worst", {}, target_of_scopes_and_worst_ms},
          {"counters"},
          {"event-types"},
          {"histogram", {"--name", scope}},
          {"stalls"},
          {"calls", first_rows},
          {"events", first_rows},
          {"samples", first_rows}};
}

void print_report_times(const Sandbox& box, const std::vector<TimedTable>& tables,
                        const TimedSession& session, const std::optional<TimedSession>& earlier) {
  for (const TimedTable& table : tables) {
    const int ranges = table.target_ms < 150 ? 40 : 10;
    const ReportTimes times = time_report(box, session, table, ranges);
    const qsizetype tag = table.arguments.indexOf("--tag");
    const QString filter = table.by_thread ? " --thread"
                           : tag < 0       ? ""
                                           : " --tag " + table.arguments[tag + 1];
    print_figure((table.name + filter).toStdString(),
                 fmt::format("{:.0f} ms whole; of {} ranges, {:.0f} ms at worst, {:.0f} in the median",
                             times.whole_ms, ranges, times.slowest_range_ms, times.median_range_ms),
                 fmt::format("at most {} ms", table.target_ms),
                 std::max(times.whole_ms, times.slowest_range_ms) <= table.target_ms);
    if (!earlier || table.target_ms == 150) continue;
    // What an earlier build takes seconds for is timed only for the whole.
    const ReportTimes before = time_report(box, *earlier, table, table.target_ms < 150 ? ranges : 0);
    print_figure(
        "  the earlier build",
        fmt::format(
            "{:.0f} ms whole{}", before.whole_ms,
            table.target_ms < 150 ? fmt::format("; {:.0f} ms at worst", before.slowest_range_ms) : ""));
  }
}

}  // namespace cs::bench
