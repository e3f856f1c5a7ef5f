#include "figures.hpp"
#include "usage.hpp"

#include <QStandardPaths>
#include <QThread>

namespace cs::bench {
namespace {

using test::Sandbox;

bool lacks(const char* program, const char* figure) {
  const bool is_missing = QStandardPaths::findExecutable(program).isEmpty();
  if (is_missing) print_figure(figure, fmt::format("skipped: {} is not installed", program));
  return is_missing;
}

test::Result succeed(const Sandbox& box, const QStringList& command) {
  test::Result result = box.run(command);
  if (result.status != 0)
    throw std::runtime_error((command.join(' ') + " failed: " + result.err).toStdString());
  return result;
}

void print_timed_costs(const Sandbox& box) {
  const test::Result timed = box.record({"--time", "timed_function", "--", "bench_timed_cost"});
  const double timed_ns = number_in(timed);
  const double clocks_ns = number_in(timed, 1);
  print_figure("a timed call",
               fmt::format("{:.1f} ns, {:.2f} times two clock reads", timed_ns, timed_ns / clocks_ns),
               "at most 1.6", timed_ns <= 1.6 * clocks_ns);
  const qint64 folded = box.report("scopes").integer("timed_function", "folded");
  print_figure("calls folded meanwhile", std::to_string(folded), "none", folded == 0);
  if (!lacks("uftrace", "uftrace record -P")) {
    const double theirs_ns =
        number_in(succeed(box, {"uftrace", "record", "--no-libcall", "-P", "timed_function",
                                QString(BUILD_DIR) + "/bin/bench_timed_cost"}));
    print_figure("uftrace record -P",
                 fmt::format("{:.1f} ns; ours is {:.2f} of that", theirs_ns, timed_ns / theirs_ns),
                 "at most a third", 3 * timed_ns <= theirs_ns);
  }
  const test::Result beside =
      box.record({"--time", "bench_timed_cost:main", "--", "bench_timed_cost", "bare"});
  print_figure("a call that is not timed",
               fmt::format("{:.2f} ns, and {:.2f} ns with no recorder", number_in(beside),
                           number_in(box.run({"bench_timed_cost", "bare"}))));

  const auto cpu_ns = [&] { return box.report("counters").named("task-clock")["total"].toDouble(); };
  box.record({"--", "bench_timed_cost", "flood"});
  const double plain_ns = cpu_ns();
  const QString said = box.record({"--time", "timed_function", "--", "bench_timed_cost", "flood"}).err;
  print_figure(
      "our share of a run that is too hot",
      fmt::format("{:.0f}%; the report says {}, with {:.0f}% folded", 100 * (1 - plain_ns / cpu_ns()),
                  said.section("own cost is about ", 1).section(' ', 0, 0).toStdString(),
                  static_cast<double>(box.report("scopes").integer("timed_function", "folded")) / 1e5));
}

void print_timed_start(const Sandbox& box) {
  constexpr int functions = 10'000;
  std::string source =
      "#include <stdio.h>\n#include <time.h>\nvolatile int v;\nint main(void) { struct timespec now; "
      "clock_gettime(CLOCK_MONOTONIC, &now); printf(\"%f\", now.tv_sec * 1e3 + now.tv_nsec / 1e6); }\n";
  for (int number = 0; number < functions; ++number)
    source += fmt::format(
        "int f{0}(int x) {{ int a[4] = {{x, v, {0}, x}}; while (x-- > 0) v += a[x & 3]; return v; }}\n",
        number);
  box.write("many.c", source.c_str());
  succeed(box, {"cc", "-O0", "many.c", "-o", "many"});
  const auto took_ms = [&](const QStringList& options) {
    const std::chrono::duration<double, std::milli> start =
        std::chrono::steady_clock::now().time_since_epoch();
    return number_in(box.record(options + QStringList{"--", "./many"})) - start.count();
  };
  std::vector<double> added_ms;
  for (int round = 0; round < 9; ++round) {
    const double plain_ms = took_ms({});
    added_ms.push_back(took_ms({"--time", "f*", "--no-time", "lib*:*"}) - plain_ms);
  }
  print_figure(fmt::format("patching {} functions", box.info("timed_functions").toInteger()),
               fmt::format("adds {:.0f} ms", median(added_ms)), "at most 200 ms", median(added_ms) <= 200);
}

void measure_timed() {
  const Sandbox box;
  print_timed_costs(box);
  print_timed_start(box);
}

// Programs that we did not write

void print_timeable_share(const Sandbox& box, const QString& binary, const QStringList& pattern) {
  int functions = 0;
  int timeable = 0;
  for (const QJsonObject& row : test::parse_rows(
           succeed(box,
                   QStringList{"cyclescope", "list", "--format", "json", "--functions", binary} + pattern)
               .out)) {
    if (row["size"].toInteger() < 16) continue;
    ++functions;
    timeable += row["timeable"] == "yes" ? 1 : 0;
  }
  const double share = 100.0 * timeable / functions;
  print_figure(pattern.value(0, binary).toStdString(),
               fmt::format("{:.1f}% of {} functions of 16 bytes or more are timeable", share, functions),
               "95%", share >= 95);
}

void print_sameness(const Sandbox& box, const QString& timed, const QString& plain) {
  const bool is_same = timed == plain && !plain.isEmpty();
  qint64 calls = 0;
  const test::Rows scopes = box.report("scopes");
  for (const QJsonObject& row : scopes) calls += row["count"].toInteger();
  print_figure("  its answers",
               fmt::format("{}, with {} calls of {} functions", is_same ? "the same" : "DIFFERENT", calls,
                           scopes.size()),
               "the same", is_same);
}

// Compares the session's counts with callgrind's for another run of the command.
void print_agreement(const Sandbox& box, const QStringList& command, const QString& module) {
  if (lacks("valgrind", "  counts against callgrind's")) return;
  succeed(box, QStringList{"valgrind", "--tool=callgrind", "--callgrind-out-file=calls",
                           "--compress-strings=no", "--separate-recs=1"} +
                   command);
  QMap<QString, qint64> theirs;
  QString callee;
  for (const QByteArray& line : box.read("calls").split('\n')) {
    if (line.startsWith("cfn=")) callee = line.mid(4);
    if (line.startsWith("calls=")) theirs[callee] += line.mid(6).split(' ')[0].toLongLong();
  }
  int functions = 0;
  QStringList differing;
  for (const QJsonObject& row : box.report("scopes")) {
    if (!row["file"].toString().contains(module)) continue;
    ++functions;
    const QString name = row["name"].toString();
    if (row["count"].toInteger() != theirs[name])
      differing.append(QString("%1 %2/%3").arg(name).arg(row["count"].toInteger()).arg(theirs[name]));
  }
  print_figure("  counts against callgrind's",
               fmt::format("{} of {} agree {}", functions - differing.size(), functions,
                           differing.mid(0, 8).join(' ').toStdString()),
               "all", differing.empty() && functions > 0);
}

QString redis_answers(const Sandbox& box, const QStringList& before) {
  const auto server =
      box.start(before + QStringList{"redis-server", "--port", "0", "--unixsocket", "redis", "--save", "",
                                     "--dbfilename", QString("%1.rdb").arg(before.size()),
                                     "--enable-debug-command", "yes", "--logfile", "log"});
  for (int tries = 0; tries < 600 && box.run({"redis-cli", "-s", "redis", "ping"}).out != "PONG\n"; ++tries)
    QThread::msleep(50);
  const QString answers = succeed(box, {"sh", "-c", "redis-cli -s redis < commands"}).out;
  box.run({"redis-cli", "-s", "redis", "shutdown", "nosave"});
  return test::finish(*server).status == 0 ? answers : QString();
}

void print_redis(const Sandbox& box) {
  constexpr int rounds = 2000;
  std::string commands;
  for (int round = 0; round < rounds; ++round) {
    commands += fmt::format(
        "set k{0} v{0}\nincrby n {0}\nzadd z {1} m{0}\nhset h f{1} {0}\nrpush l {0}\nxadd x {0}-1 a b\n"
        "pfadd p {0}\nget k{1}\neval 'return pcall(error, {0}) or cjson.encode({{{1}}})' 0\n",
        round, round * 7 % 101);
  }
  box.write(
      "commands",
      (commands + "zrange z 0 50\nsort l desc limit 0 20\npfcount p\ndebug reload\nbgsave\ndebug digest\n")
          .c_str());
  const QString plain = redis_answers(box, {});
  print_sameness(box, redis_answers(box, Sandbox::record_command({"--time", "redis-server:*", "--"})), plain);
  const test::Rows scopes = box.report("scopes");
  const bool agree =
      std::ranges::all_of(std::array{"setCommand", "zaddCommand", "xaddCommand", "evalCommand", "getCommand"},
                          [&](const char* name) { return scopes.integer(name, "count") == rounds; });
  print_figure("  counts against the commands sent", agree ? "they agree" : "they DIFFER", "all", agree);
}

void measure_timed_programs() {
  Sandbox box;
  if (!lacks("sqlite3", "libsqlite3")) {
    const QStringList command{"sqlite3",
                              ":memory:", ".read '" SOURCE_DIR "/tests/timed/programs/workload.sql'"};
    print_timeable_share(box, "sqlite3", {"libsqlite3:*"});
    print_sameness(box, box.record(QStringList{"--time", "libsqlite3:*", "--"} + command).out,
                   succeed(box, command).out);
    print_agreement(box, command, "libsqlite3");
  }
  if (!lacks("redis-server", "redis-server")) {
    print_timeable_share(box, "redis-server", {});
    print_redis(box);
  }
  if (!lacks("/usr/bin/python3", "python3")) {
    const QStringList command{"/usr/bin/python3", SOURCE_DIR "/tests/timed/programs/workload.py"};
    print_timeable_share(box, command[0], {});
    print_sameness(box, box.record(QStringList{"--time", "python3:*", "--"} + command).out,
                   succeed(box, command).out);
  }
}

const Benchmark timed("timed", measure_timed);
const Benchmark timed_programs("timed-programs", measure_timed_programs, Benchmark::Runs::when_named);

}  // namespace
}  // namespace cs::bench
