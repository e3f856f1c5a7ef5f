// Recording over ssh, with the distribution's sshd on loopback.
#include "figures.hpp"
#include "store/session.hpp"
#include "support/ssh_server.hpp"
#include "usage.hpp"

namespace cs::bench {
namespace {

using namespace test;

struct FarRun {
  double ns_a_call = 0;
  double sent_bytes = 0;
  double file_bytes = 0;
  qint64 folded = 0;
};

// A link that is slow stays so until the far side has finished.
FarRun record_far(std::optional<std::int64_t> bytes_a_second) {
  SshServer server;
  Sandbox near;
  near.set_variable("CYCLESCOPE_SSH", server.ssh_command());
  if (bytes_a_second) server.limit_rate(*bytes_a_second);
  const auto recorder =
      near.start(Sandbox::record_command({"--host", SshServer::host, "--", "bench_nested", "50000000"}));
  const auto has_finished = [&] {
    const QStringList sessions = server.sessions();
    return !sessions.isEmpty() &&
           store::Session(sessions.front().toStdString()).progress().state != store::SessionState::recording;
  };
  while (!recorder->waitForFinished(500) && !has_finished()) {
  }
  server.limit_rate(INT64_MAX);
  const Result result = finish(*recorder);
  if (result.status != 0) fail(result.err);
  FarRun run{number_in(result), static_cast<double>(server.sent_bytes()),
             static_cast<double>(QFile(server.sessions().at(0)).size())};
  for (const QJsonObject& scope : near.report("scopes")) run.folded += scope["folded"].toInteger();
  return run;
}

void measure_ssh() {
  if (const QString why = SshServer::why_not(); !why.isEmpty())
    return print_figure("skipped", why.toStdString());
  std::vector<double> unwatched_ns;
  std::vector<FarRun> fast;
  std::vector<FarRun> slow;
  for (int round = 0; round < 3; ++round) {
    unwatched_ns.push_back(number_in(Sandbox().record({"--", "bench_nested", "50000000"})));
    fast.push_back(record_far(std::nullopt));
    slow.push_back(record_far(20'000));
  }
  const double sent = median(fast, [](const FarRun& run) { return run.sent_bytes / run.file_bytes; });
  print_figure(
      "sent for the reference workload",
      fmt::format("{:.2f} times the file's {:.1f} MB", sent, median(fast, &FarRun::file_bytes) / 1e6),
      "at most 1.2", sent <= 1.2);
  for (const auto& [name, runs] : {std::pair("a fast link", &fast), std::pair("a link of 20 kB/s", &slow)}) {
    const double ratio = median(*runs, &FarRun::ns_a_call) / median(unwatched_ns);
    const qint64 folded = std::ranges::max(*runs, {}, &FarRun::folded).folded;
    print_figure(fmt::format("the workload, with {}", name),
                 fmt::format("{:.2f} times its time with nobody watching; {} calls folded", ratio, folded),
                 "at most 1.05, and none", ratio <= 1.05 && folded == 0);
  }
}

const Benchmark ssh_benchmark("ssh", measure_ssh);

}  // namespace
}  // namespace cs::bench
