#include "figures.hpp"
#include "kernel/proc_file.hpp"
#include "long_sessions.hpp"
#include "plots/timeline_plot.hpp"
#include "support/ssh_server.hpp"
#include "ui/driver.hpp"
#include "usage.hpp"

#include <malloc.h>

#include <fstream>
#include <random>

namespace cs::bench {
namespace {

using Clock = std::chrono::steady_clock;

void run_for(std::chrono::milliseconds length) {
  QEventLoop loop;
  QTimer::singleShot(length, Qt::PreciseTimer, &loop, &QEventLoop::quit);
  loop.exec();
}

// Notes each frame that reaches the screen, and the longest call in it.
class Frames : public QObject {
 public:
  Frames(QWidget& plot, const ui::OpenSession& session) : session_(session) { plot.installEventFilter(this); }

  bool eventFilter(QObject* /*watched*/, QEvent* event) override {
    if (event->type() != QEvent::Paint) return false;
    Nanos longest_ns = 0;
    const TimeRange visible = session_.window.visible();
    for (const query::DurationPoint& point : session_.timeline_feed.curves().durations.points) {
      if (visible.contains(point.worst.end_ns)) longest_ns = std::max(longest_ns, point.worst.duration_ns);
    }
    if (seen.empty() || visible != std::exchange(visible_, visible))
      seen.emplace_back(Clock::now().time_since_epoch().count(), longest_ns);
    return false;
  }

  std::vector<std::pair<Nanos, Nanos>> seen;

 private:
  const ui::OpenSession& session_;
  TimeRange visible_;
};

template <typename Draw>
double milliseconds_for(Draw draw) {
  std::vector<double> times;
  for (int frame = 0; frame < 51; ++frame) {
    const auto start = Clock::now();
    draw();
    times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  }
  return median(times);
}

// QCustomPlot by itself, with as many lanes, and a point for each pixel.
double bare_plot_ms(QSize size, int lanes) {
  QCustomPlot plot;
  plot.plotLayout()->clear();
  for (int lane = 0; lane < lanes; ++lane) {
    auto* axes = new QCPAxisRect(&plot);
    plot.plotLayout()->addElement(lane, 0, axes);
    QCPGraph* graph = plot.addGraph(axes->axis(QCPAxis::atBottom), axes->axis(QCPAxis::atLeft));
    for (int x = 0; x < size.width(); ++x) graph->addData(x, QRandomGenerator::global()->generateDouble());
    graph->rescaleAxes();
  }
  plot.resize(size);
  plot.show();
  run_for(std::chrono::milliseconds(300));
  return milliseconds_for([&] { plot.replot(QCustomPlot::rpImmediateRefresh); });
}

void start_qt() {
  static int count = 1;
  static char* name = program_invocation_name;
  if (QApplication::instance() == nullptr) new QApplication(count, &name);
}

constexpr int live_seconds = 15;

struct LiveRun {
  std::size_t frames = 0;
  int lanes = 0;
  double frame_ms = 0;
  QSize plot_size;
  std::vector<double> delays_ms;  // from each beacon's end to the first frame that has it
};

// The host is this machine too, so its beacons are on our clock.
LiveRun watch_beacons(const record::Host& host) {
  const test::Driver user;
  user.window->start_recording(
      {.host = host,
       .command = {"sh", "-c", "exec \"$0\" > \"$1\"", std::string(BUILD_DIR) + "/bin/bench_beacon",
                   user.box.path("beacons")}});
  if (!QTest::qWaitFor([&] { return user.window->dashboard() != nullptr; }, 30'000))
    test::fail("the recording did not start: " + user.text("problem"));
  run_for(std::chrono::seconds(3));
  for (const Counter& counter : user.session().outline().counters)
    user.session().lanes.show_counter(counter.id, counter.problem.empty());
  auto* plot = user.find<ui::TimelinePlot>("timeline");
  std::vector<std::pair<Nanos, Nanos>> seen;
  {
    const Frames frames(*plot, user.session());
    run_for(std::chrono::seconds(live_seconds));
    seen = frames.seen;
  }
  LiveRun run{seen.size(), static_cast<int>(plot->lanes().size()), milliseconds_for([&] { plot->repaint(); }),
              plot->size()};
  user.click("stop_button");

  QTextStream beacons(user.box.read("beacons"));
  for (qint64 ended_ns = 0, length_ns = 0; (beacons >> ended_ns >> length_ns).status() == QTextStream::Ok;) {
    if (ended_ns < seen.front().first || ended_ns > seen.back().first - second) continue;
    const auto frame = std::find_if(seen.begin(), seen.end(), [&](const auto& other) {
      return other.first > ended_ns && other.second > length_ns - 100 * microsecond;
    });
    run.delays_ms.push_back(frame == seen.end() ? INFINITY
                                                : static_cast<double>(frame->first - ended_ns) / millisecond);
  }
  if (run.delays_ms.empty()) test::fail("no beacon ended while the window was watched");
  return run;
}

void print_delays(const std::string& name, const LiveRun& run, int most_ms) {
  const double worst_ms = std::ranges::max(run.delays_ms);
  print_figure(name,
               fmt::format("{:.0f} ms at worst, {:.0f} ms in the median, of {}", worst_ms,
                           median(run.delays_ms), run.delays_ms.size()),
               fmt::format("at most {} ms", most_ms), worst_ms <= most_ms);
}

void measure_live_dashboard() {
  start_qt();
  const LiveRun run = watch_beacons({});
  const double rate = static_cast<double>(run.frames) / live_seconds;
  const double bare_ms = bare_plot_ms(run.plot_size, run.lanes);
  print_figure(fmt::format("frames, {} lanes at 1600×900", run.lanes), fmt::format("{:.1f} a second", rate),
               "at least 30", rate >= 30 && run.lanes >= 8);
  print_figure("one frame", fmt::format("{:.1f} ms, {:.2f} of a bare QCustomPlot ({:.1f} ms)", run.frame_ms,
                                        run.frame_ms / bare_ms, bare_ms));
  print_delays("from a call's end to the screen", run, 300);
}

void measure_live_over_ssh() {
  if (const QString why = test::SshServer::why_not(); !why.isEmpty())
    return print_figure("over ssh", "not measured: " + why.toStdString());
  start_qt();
  const double local_ms = median(watch_beacons({}).delays_ms);
  const test::SshServer server;
  qputenv("CYCLESCOPE_SSH", server.ssh_command().toUtf8());
  const LiveRun run = watch_beacons({test::SshServer::host});
  print_delays("over ssh, from a call's end to the screen", run, 500);
  print_figure("that median", fmt::format("{:.2f} times a local recording's ({:.0f} ms)",
                                          median(run.delays_ms) / local_ms, local_ms));
}

void measure_dashboard_cpu() {
  test::Sandbox box;
  box.set_variable("XDG_CONFIG_HOME", box.file("config"));
  const auto cores_of = [&](const QStringList& command, int settling_seconds) {
    const auto process = box.start(command);
    QThread::sleep(static_cast<unsigned long>(settling_seconds));
    const double cores = cores_used(*process, 10);
    process->terminate();
    test::finish(*process);
    return cores;
  };
  const double headless = cores_of(test::Sandbox::record_command({"--", "cyclescope-demo"}), 2);
  // After 30 s the view is full, and slides.
  const double live =
      cores_of({"cyclescope-gui", "-f", "-o", test::Sandbox::session, "--", "cyclescope-demo"}, 32);
  print_figure(
      "the live dashboard on the demo",
      fmt::format("{:.1f}% of a core, with its recorder ({:.1f}% by itself)", 100 * live, 100 * headless),
      "at most 15%", live <= 0.15);
  const double idle = cores_of({"cyclescope-gui", test::Sandbox::session}, 3);
  print_figure("a saved session, idle", fmt::format("{:.3f}% of a core", 100 * idle), "nothing", idle < 1e-4);
}

template <typename Done>
double milliseconds_until(Clock::time_point start, Done done) {
  while (!done()) QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
  QCoreApplication::processEvents();
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

std::string spread_of(std::vector<double> times_ms) {
  std::sort(times_ms.begin(), times_ms.end());
  return fmt::format("{:.0f} ms at worst, {:.0f} at p95, {:.0f} in the median, of {}", times_ms.back(),
                     times_ms.at(times_ms.size() * 95 / 100), median(times_ms), times_ms.size());
}

// Dives from the whole session to a few microseconds at random places, and pans at each depth.
void explore(const std::filesystem::path& path) {
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << "5";  // Forgets the peak so far.
  const test::Driver user;
  const Clock::time_point opened = Clock::now();
  user.window->open_session(path);
  ui::OpenSession& session = user.session();
  const double first_ms = milliseconds_until(opened, [&] {
    return session.timeline_feed.is_current() && !session.distribution_feed.distribution().calls.empty() &&
           !user.column("scopes").empty();
  });
  print_figure("the first full view", fmt::format("{:.0f} ms", first_ms), "at most 500 ms", first_ms <= 500);

  std::mt19937 random(1);
  std::vector<double> timeline_ms;
  std::vector<double> tables_ms;
  const auto move = [&](const std::function<void()>& act) {
    bool has_figures = false;
    const QObject listener;
    QObject::connect(&session.distribution_feed, &ui::DistributionFeed::changed, &listener,
                     [&] { has_figures = true; });
    const Clock::time_point start = Clock::now();
    act();
    timeline_ms.push_back(milliseconds_until(start, [&] { return session.timeline_feed.is_current(); }));
    tables_ms.push_back(milliseconds_until(start, [&] { return has_figures || !session.busy(); }));
  };
  ui::TimeWindow& window = session.window;
  for (int dive = 0; dive < 4; ++dive) {
    const Nanos place_ns = std::uniform_int_distribution<Nanos>(0, window.whole().to)(random);
    for (Nanos length_ns = window.whole().to / 2; length_ns > 2 * microsecond; length_ns /= 2) {
      move([&] { window.show({place_ns - length_ns / 2, place_ns + length_ns / 2}); });
      move([&] { window.pan(dive % 2 == 0 ? length_ns / 3 : -length_ns); });
    }
    move([&] { window.show_all(); });
  }
  print_figure("a pan or zoom, on the screen", spread_of(timeline_ms), "at most 50 ms",
               *std::max_element(timeline_ms.begin(), timeline_ms.end()) <= 50);
  print_figure("its table and worst calls", spread_of(tables_ms));
  const QString status = QString::fromStdString(kernel::read_file("/proc/self/status"));
  const double peak_mb = status.section("VmHWM:", 1).simplified().section(' ', 0, 0).toDouble() * 1024 / 1e6;
  print_figure("peak memory", fmt::format("{:.0f} MB", peak_mb), "under 300 MB", peak_mb < 300);
}

template <bool (*Write)(const test::Sandbox&)>
void measure_long_session() {
  start_qt();
  const test::Sandbox box;
  if (const QString given = qEnvironmentVariable("CYCLESCOPE_BENCH_SESSION"); !given.isEmpty())
    return explore(given.toStdString());
  if (Write(box)) explore(box.path());
}

const Benchmark billion("dashboard-billion", measure_long_session<record_billion_calls>,
                        Benchmark::Runs::when_named);
const Benchmark day("dashboard-day", measure_long_session<write_day>, Benchmark::Runs::when_named);
const Benchmark cpu("dashboard-cpu", measure_dashboard_cpu);
const Benchmark live("live", measure_live_dashboard);
const Benchmark live_ssh("live-ssh", measure_live_over_ssh);

}  // namespace
}  // namespace cs::bench
