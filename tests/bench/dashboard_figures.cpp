#include "figures.hpp"
#include "kernel/proc_file.hpp"
#include "long_sessions.hpp"
#include "plots/timeline_plot.hpp"
#include "store/edits.hpp"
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

constexpr int until_full_seconds = 32;  // A live view slides from then on.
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
  run_for(std::chrono::seconds(until_full_seconds));
  for (const Counter& counter : user.session().outline().counters)
    user.session().lanes.show_counter(counter.id, counter.problem.empty());
  auto* plot = user.find<ui::TimelinePlot>("timeline");
  std::vector<std::pair<Nanos, Nanos>> seen;
  {
    const Frames frames(*plot, user.session());
    run_for(std::chrono::seconds(live_seconds));
    seen = frames.seen;
  }
  user.session().window.follow(false);  // So that each frame is drawn whole.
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

double cores_of(
    const test::Sandbox& box, const QStringList& command, int settling_seconds,
    const std::function<void()>& once_settled = [] {}) {
  const auto process = box.start(command);
  QThread::sleep(static_cast<unsigned long>(settling_seconds));
  once_settled();
  const double cores = cores_used(*process, 10);
  process->terminate();
  test::finish(*process);
  return cores;
}

// With the pointer on the duration lane, and a budget and a bookmark in view.
double cores_live(const test::Sandbox& box, const QStringList& program) {
  QCursor::setPos(0, 2000);
  return cores_of(box,
                  program + QStringList{"-f", "-o", test::Sandbox::session, "--budget", "infer.p99<2ms", "--",
                                        "cyclescope-demo"},
                  until_full_seconds, [&box] {
                    store::save_bookmark(box.path(), {25 * second, "a bookmark"});
                    QCursor::setPos(800, 200);
                  });
}

void measure_dashboard_cpu() {
  start_qt();
  test::Sandbox box;
  box.set_variable("XDG_CONFIG_HOME", box.file("config"));
  const double headless = cores_of(box, test::Sandbox::record_command({"--", "cyclescope-demo"}), 2);
  const double live = cores_live(box, {"cyclescope-gui"});
  print_figure(
      "live on the demo, pointer on it",
      fmt::format("{:.1f}% of a core, with its recorder ({:.1f}% by itself)", 100 * live, 100 * headless),
      "at most 10%", live <= 0.10);
  print_figure("the same, with --no-stacks",
               fmt::format("{:.1f}% of a core", 100 * cores_live(box, {"cyclescope-gui", "--no-stacks"})));
  const double idle = cores_of(box, {"cyclescope-gui", test::Sandbox::session}, 3);
  print_figure("a saved session, idle", fmt::format("{:.3f}% of a core", 100 * idle), "nothing", idle < 1e-4);
  if (const std::optional<std::filesystem::path> earlier = baseline_program("cyclescope-gui")) {
    const double before = cores_live(box, {earlier->c_str()});
    print_figure("live, beside the earlier build",
                 fmt::format("{:.2f} times its {:.1f}% of a core", live / before, 100 * before));
  }
}

// Returns what a program of benchmarks printed below the benchmark's name.
QString figures_from(const test::Sandbox& box, const QString& program, const QString& benchmark) {
  const auto process = box.start({program, benchmark});
  process->waitForFinished(-1);
  return test::finish(*process).out.section('\n', 1);
}

// Sends the steps of a drag or of the wheel as fast as a mouse does, and counts the frames that have moved
// on.
double frames_a_second(const test::Driver& user, const std::function<void(int step)>& move) {
  constexpr int mouse_ms = 8;
  constexpr int seconds = 2;
  const Frames frames(*user.find("timeline"), user.session());
  QTimer mouse;
  mouse.setTimerType(Qt::PreciseTimer);
  QObject::connect(&mouse, &QTimer::timeout, [&move, step = 0]() mutable { move(step++); });
  mouse.start(mouse_ms);
  run_for(std::chrono::seconds(seconds));
  return static_cast<double>(frames.seen.size()) / seconds;
}

void measure_moves_at_4k() {
  test::Sandbox box;
  // Qt reads the scale factor once, so this needs a process of its own.
  if (qEnvironmentVariable("QT_SCALE_FACTOR") != "2") {
    box.set_variable("QT_SCALE_FACTOR", "2");
    return fmt::print("{}",
                      figures_from(box, BUILD_DIR "/bin/cyclescope-bench", "dashboard-4k").toStdString());
  }
  start_qt();
  const QString given = qEnvironmentVariable("CYCLESCOPE_BENCH_SESSION");
  if (given.isEmpty()) box.record({"-d", "20", "--", "cyclescope-demo"});
  const test::Driver user;
  user.window->setGeometry(0, 0, 1920, 1080);
  user.open(given.isEmpty() ? box.path() : std::filesystem::path(given.toStdString()));
  auto* plot = user.find<ui::TimelinePlot>("timeline");
  ui::TimeWindow& window = user.session().window;
  const Nanos middle_ns = window.whole().to / 2;
  const QPoint middle(plot->width() / 2, 60);
  const auto there_and_back = [](int step) { return step / 50 % 2 == 0 ? 1 : -1; };
  for (const auto& [depth, length_ns] : {std::pair{"half of the session", middle_ns},
                                         {"a second of calls", second},
                                         {"10 ms of calls", 10 * millisecond}}) {
    window.show({middle_ns - length_ns / 2, middle_ns + length_ns / 2});
    user.settle();
    QTest::mousePress(plot, Qt::LeftButton, {}, middle);
    QPoint pointer = middle;
    const double panning = frames_a_second(user, [&](int step) {
      pointer.rx() += 8 * there_and_back(step);
      QMouseEvent move(QEvent::MouseMove, pointer, plot->mapToGlobal(pointer), Qt::NoButton, Qt::LeftButton,
                       {});
      QApplication::sendEvent(plot, &move);
    });
    QTest::mouseRelease(plot, Qt::LeftButton, {}, pointer);
    const double zooming = frames_a_second(user, [&](int step) {
      QWheelEvent turn(middle, plot->mapToGlobal(middle), {}, {0, 15 * there_and_back(step)}, Qt::NoButton,
                       Qt::NoModifier, Qt::NoScrollPhase, false);
      QApplication::sendEvent(plot, &turn);
    });
    print_figure(fmt::format("frames, {}", depth),
                 fmt::format("{:.0f} a second in a pan, {:.0f} in a zoom", panning, zooming), "at least 60",
                 std::min(panning, zooming) >= 60);
  }
  window.show_all();
  user.settle();
  const double frame_ms = milliseconds_for([&] { plot->repaint(); });
  const double bare_ms = bare_plot_ms(plot->size(), static_cast<int>(plot->lanes().size()));
  print_figure("one frame", fmt::format("{:.1f} ms, {:.2f} of a bare QCustomPlot ({:.1f} ms)", frame_ms,
                                        frame_ms / bare_ms, bare_ms));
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
// Returns the milliseconds until the first full view.
double explore(const std::filesystem::path& path) {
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
  print_figure("the first full view", fmt::format("{:.0f} ms", first_ms), "at most 250 ms", first_ms <= 250);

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
  return first_ms;
}

void measure_long_session(const char* benchmark, bool (*write)(const test::Sandbox&)) {
  start_qt();
  if (const QString given = qEnvironmentVariable("CYCLESCOPE_BENCH_SESSION"); !given.isEmpty())
    return void(explore(given.toStdString()));
  const test::Sandbox box;
  if (!write(box)) return;
  const double first_ms = explore(box.path());
  const std::optional<std::filesystem::path> earlier = baseline_program("cyclescope-bench");
  if (!earlier) return;
  // An earlier build may not read this format, so it writes a session of its own, in the room that ours had.
  std::filesystem::remove(box.path());
  const QString figures = figures_from(box, earlier->c_str(), benchmark);
  const double before_ms =
      figures.section("the first full view", 1).simplified().section(' ', 0, 0).toDouble();
  if (before_ms == 0) test::fail("the earlier build gave no first view: " + figures);
  print_figure("that view, beside the earlier build",
               fmt::format("{:.2f} times its {:.0f} ms", first_ms / before_ms, before_ms));
}

const Benchmark billion(
    "dashboard-billion", [] { measure_long_session("dashboard-billion", record_billion_calls); },
    Benchmark::Runs::when_named);
const Benchmark day(
    "dashboard-day", [] { measure_long_session("dashboard-day", write_day); }, Benchmark::Runs::when_named);
const Benchmark at_4k("dashboard-4k", measure_moves_at_4k);
const Benchmark cpu("dashboard-cpu", measure_dashboard_cpu);
const Benchmark live("live", measure_live_dashboard);
const Benchmark live_ssh("live-ssh", measure_live_over_ssh);

}  // namespace
}  // namespace cs::bench
