// The server, with its limits, and with real recordings and Debian's Prometheus around it.
#include "faults/obedient.hpp"
#include "support/full_session.hpp"
#include "support/scraping.hpp"
#include "support/scripted_session.hpp"

#include <QJsonDocument>
#include <QStandardPaths>
#include <QUrl>

#include <csignal>

using namespace cs;
using namespace cs::test;

namespace {

constexpr const char* no_prometheus = "Debian's package 'prometheus' is not installed";

bool has_prometheus() {
  const bool found = !QStandardPaths::findExecutable("promtool").isEmpty();
  if (!found && qEnvironmentVariableIsSet("CI")) fail(no_prometheus);
  return found;
}

// The manual's block of code that starts in this way.
QString from_manual(const QString& start) {
  QFile manual(SOURCE_DIR "/docs/metrics.md");
  if (!manual.open(QIODevice::ReadOnly)) fail("the manual is missing");
  for (const QString& block : QString(manual.readAll()).split("```")) {
    if (block.section('\n', 1).startsWith(start)) return block.section('\n', 1);
  }
  fail("the manual has no block that starts with " + start);
}

QString replaced(QString text, const QString& pattern, const QString& with) {
  if (!text.contains(QRegularExpression(pattern))) fail(QString("there is no %1 in %2").arg(pattern, text));
  return text.replace(QRegularExpression(pattern), with);
}

// It runs with the manual's configuration and alerts, but faster, and scrapes the given ports.
class Prometheus {
 public:
  Prometheus(const Sandbox& box, const QList<int>& ports)
      : listener_(box, configured(box, ports), R"("Listening on" address=127\.0\.0\.1:(\d+))") {}

  [[nodiscard]] QJsonValue get(const QByteArray& path, const QString& query) const {
    const Answer answer =
        ask(listener_.port, "GET /api/v1/" + path + "?query=" + QUrl::toPercentEncoding(query));
    return QJsonDocument::fromJson(answer.body)["data"];
  }

  // Returns -1 unless the query gives one series.
  [[nodiscard]] double value(const QString& query) const {
    const QJsonArray series = get("query", query)["result"].toArray();
    return series.size() == 1 ? series[0]["value"][1].toString().toDouble() : -1;
  }

 private:
  static QStringList configured(const Sandbox& box, const QList<int>& ports) {
    QStringList targets;
    for (const int port : ports) targets.append(QString("'127.0.0.1:%1'").arg(port));
    const QString configuration = replaced(from_manual("# prometheus.yml"), "15s", "1s");
    box.write("prometheus.yml",
              replaced(configuration, "targets: .*", "targets: [" + targets.join(',') + ']').toUtf8());
    const QString rules = replaced(from_manual("# cyclescope.rules.yml"), "for: 5m", "for: 0s");
    box.write("cyclescope.rules.yml", replaced(rules, "infer", "work").toUtf8());
    return {"prometheus", "--config.file=prometheus.yml", "--web.listen-address=127.0.0.1:0",
            "--storage.tsdb.path=" + box.file("tsdb"), "--enable-feature=exemplar-storage"};
  }

  Listener listener_;
};

// The ends of the bucket that a duration is in, in seconds.
std::pair<double, double> bucket_of(Nanos duration_ns) {
  const auto power = static_cast<Nanos>(std::bit_floor(static_cast<std::uint64_t>(duration_ns)));
  const Nanos low_ns = duration_ns < power * 3 / 2 ? power : power * 3 / 2;
  return {to_seconds(low_ns - 1), to_seconds(low_ns + power / 2 - 1)};
}

const QStringList awkward_names{"say \"hi\"",         "back\\slash\\",    "two\nlines\\n",
                                "a} 1 # {b=\"c\"} 2", "tab\tand\rreturn", "größe ✓"};

void save_awkward_names(const std::filesystem::path& path, bool with_counters) {
  Script script;
  for (const QString& text : awkward_names) {
    const std::string name = text.toStdString();
    script.call(name, 1000);
    script.builder.add_loss(name, 1, "");
    if (!with_counters) continue;
    script.builder.add_sample({script.builder.add_counter({.name = name, .unit = name}), 10, 10, 1});
    script.builder.add_sample(
        {script.builder.add_counter({.name = name, .kind = CounterKind::gauge}), 10, 10, 1});
  }
  script.call("not \xff UTF-8", 1000);
  script.save(path);
}

}  // namespace

class TestServing : public QObject {
  Q_OBJECT

  static double calls_at(int port) {
    return Scrape(ask(port).body).one("scope_duration_seconds_count", "scope=\"work\"");
  }

 private Q_SLOTS:
  void a_client_gets_the_format_that_it_prefers() {
    const Sandbox box;
    make_full_session(box.path());
    const Listener server = serve_metrics(box);
    for (const auto& [accept, format] : std::map<QByteArray, QString>{
             {"*/*", "openmetrics"},
             {"application/openmetrics-text;version=1.0.0,text/plain;version=0.0.4;q=0.5", "openmetrics"},
             {"text/plain", "prometheus"},
             {"application/openmetrics-text; q=0.2, Text/Plain; q=0.5", "prometheus"}}) {
      const Answer answer = ask(server.port, "GET /metrics", "Accept: " + accept + "\r\n");
      CHECK_CONTAINS(answer.headers, format == "prometheus" ? "Content-Type: text/plain; version=0.0.4"
                                                            : "Content-Type: application/openmetrics-text");
      QCOMPARE(answer.body, box.run({"cyclescope", "metrics", Sandbox::session, "--format", format}).out);
    }
  }

  void it_serves_the_metrics_alone_and_keeps_its_port_to_itself() {
    const Sandbox box;
    make_full_session(box.path());
    const Listener server = serve_metrics(box);
    QCOMPARE(ask(server.port, "GET /").status, 404);
    QCOMPARE(ask(server.port, "GET /s.cyclescope").status, 404);
    QCOMPARE(ask(server.port, "POST /metrics", "Content-Length: 1000000000\r\n").status, 405);
    QCOMPARE(ask(server.port, "HEAD /metrics").body, "");
    QCOMPARE(ask(server.port, "GET /metrics", "Range: bytes=0-,0-\r\nAccept-Encoding: br\r\n").body,
             ask(server.port).body);
    const Result rival =
        box.run({"cyclescope", "metrics", Sandbox::session, "--listen", QString::number(server.port)});
    CHECK_CONTAINS(rival.err, "Address already in use");
    QCOMPARE(rival.status, 2);
    const Connection idle(server.port);
    send_signal(*server.process, SIGTERM);
    QCOMPARE(finish(*server.process).status, 0);
  }

  void long_slow_and_silent_clients_are_dropped_and_the_next_is_served() {
    const Sandbox box;
    make_full_session(box.path());
    const Listener server = serve_metrics(box);
    const QByteArray header = "Padding: " + QByteArray(89, 'x') + "\r\n";
    QCOMPARE(ask(server.port, "GET /metrics", header.repeated(80)).status, 200);
    QVERIFY(ask(server.port, "GET /metrics", header.repeated(83)).status != 200);
    for (const QByteArray& range : {QByteArray(30, '9') + '-', QByteArray("0-,").repeated(2600) + "0-"})
      QVERIFY(ask(server.port, "GET /metrics", "Range: bytes=" + range + "\r\n").status != 0);
    QVERIFY(ask(server.port, "nonsense").status != 200);

    const Connection slow(server.port);
    std::vector<Connection> silent;
    silent.reserve(10);
    for (int client = 0; client < 10; ++client) silent.emplace_back(server.port);
    int bytes = 0;
    for (slow.write("GET /metrics HTTP/1.1\r\nPadding: "); bytes < 600 && slow.write("x"); ++bytes)
      QTest::qSleep(100);
    QVERIFY(bytes < 600);
    QCOMPARE(ask(server.port).status, 200);
    QCOMPARE(silent.front().read_all(), "");
  }

  void a_restarted_service_is_followed_by_its_path_and_by_a_link() {
    const Sandbox box;
    make_full_session(box.path("other.cyclescope"));
    const Listener by_path = serve_metrics(box);
    const Listener by_link = serve_metrics(box, {"latest.cyclescope", "other.cyclescope"});
    CHECK_CONTAINS(by_path.said, "cannot open 's.cyclescope'");
    const Scrape early(ask(by_link.port).body);
    QCOMPARE(early.one("session_readable", "latest"), 0);
    QCOMPARE(early.one("scope_duration_seconds_count", R"(scope="frame",session="other.cyclescope")"), 100);
    std::filesystem::create_symlink(box.path(), box.path("latest.cyclescope"));

    for (const int calls : {5000, 70}) {
      const auto recorder = record_obedient(box);
      tell(*recorder, {QString("work %1").arg(calls)});
      for (const Listener* server : {&by_path, &by_link})
        QTRY_COMPARE_WITH_TIMEOUT(calls_at(server->port), calls, patience_ms);
      QCOMPARE(Scrape(ask(by_path.port).body).one("session_live"), 1);
      tell(*recorder, {"work 1"});
      QCOMPARE(finish(*recorder).status, 0);
      QCOMPARE(calls_at(by_path.port), calls + 1);
      QCOMPARE(box.report("scopes").integer("work", "count"), calls + 1);
      QTRY_VERIFY_WITH_TIMEOUT(!QFile::exists(box.file("s.cyclescope-wal")), patience_ms);
    }
    QTRY_VERIFY_WITH_TIMEOUT(Scrape(ask(by_path.port).body).one("scope_tail_examined", "work") >= 0,
                             patience_ms);
  }

  void promtool_takes_any_name() {
    if (!has_prometheus()) QSKIP(no_prometheus);
    const Sandbox box;
    const auto check = [&] {
      return box.run(
          {"sh", "-c", "cyclescope metrics *.cyclescope -o a.prom && promtool check metrics < a.prom"});
    };
    save_awkward_names(box.path("a \"b\\\n.cyclescope"), false);
    QCOMPARE(check().err, "");
    QCOMPARE(check().status, 0);
    QCOMPARE(Scrape(box.read("a.prom")).one("scope_duration_seconds_count", R"(scope="two\nlines\\n")"), 1);

    save_awkward_names(box.path("counters.cyclescope"), true);
    make_full_session(box.path());
    QCOMPARE(check().err,
             "cyclescope_counter_total metric name should not include type 'counter'\n"
             "cyclescope_gauge metric name should not include type 'gauge'\n");
  }

  void prometheus_adds_up_three_live_recordings_as_the_manual_says() {
    if (!has_prometheus()) QSKIP(no_prometheus);
    const std::array<Sandbox, 3> machines;
    std::vector<std::unique_ptr<QProcess>> recorders;
    std::vector<Listener> servers;
    QList<int> ports;
    for (const Sandbox& machine : machines) {
      tell(*recorders.emplace_back(record_obedient(machine)), {"work 1"});
      ports.append(servers.emplace_back(serve_metrics(machine)).port);
    }
    const Sandbox box;
    const Prometheus prometheus(box, ports);
    const QString calls = R"(sum(cyclescope_scope_duration_seconds_count{scope="work"}))";
    const QString firing = R"(count(ALERTS{alertstate="firing",alertname="%1"}))";
    QTRY_COMPARE_WITH_TIMEOUT(prometheus.value(calls), 3, patience_ms);
    QCOMPARE(prometheus.value("count(ALERTS)"), -1);

    // The last call of each flood sleeps for 300 ms.
    for (int count = 20; const auto& recorder : recorders)
      tell(*recorder, {QString("flood %1").arg(count++)});
    QTRY_COMPARE_WITH_TIMEOUT(prometheus.value(calls), 66, patience_ms);
    std::vector<Nanos> durations;
    for (const Sandbox& machine : machines) {
      for (const QJsonObject& call : machine.report("calls", {"--name", "work"}))
        durations.push_back(call["duration_ns"].toInteger());
    }
    std::ranges::sort(durations, std::greater());
    QCOMPARE(std::ssize(durations), 66);
    const QString p99 = replaced(from_manual("histogram_quantile"), "_bucket", "_bucket{scope=\"work\"}");
    CHECK_BETWEEN(prometheus.value(replaced(p99, R"(rate|\[5m\])", "")), bucket_of(durations[0]).first,
                  bucket_of(durations[0]).second);
    // `rate` weighs the machines a little differently, so it may land on any of the three slow calls.
    CHECK_BETWEEN(prometheus.value(p99), bucket_of(durations[2]).first, bucket_of(durations[0]).second);
    QTRY_COMPARE_WITH_TIMEOUT(prometheus.value(firing.arg("SlowCalls")), 1, patience_ms);
    QTRY_VERIFY_WITH_TIMEOUT(prometheus.value("count(" + from_manual("sum by (scope, cause)") + ')') >= 5,
                             patience_ms);

    const QJsonObject worst = machines[0].report("worst", {"--name", "work"}).first();
    CHECK_CONTAINS(
        QString(QJsonDocument(prometheus.get("query_exemplars", R"({scope="work"})").toArray()).toJson()),
        QString("%1:%2").arg(worst["start_ns"].toInteger()).arg(worst["duration_ns"].toInteger()));

    QCOMPARE(prometheus.value(firing.arg("NotRecording")), -1);
    for (const auto& recorder : recorders) QCOMPARE(finish(*recorder).status, 0);
    QTRY_COMPARE_WITH_TIMEOUT(prometheus.value(firing.arg("NotRecording")), 3, patience_ms);

    // Its parser of OpenMetrics gives every name back as it was.
    save_awkward_names(machines[0].path(), true);
    QTRY_COMPARE_WITH_TIMEOUT(prometheus.value(calls), 66 - 21, patience_ms);
    QStringList names;
    for (const auto& series :
         prometheus.get("query", "cyclescope_scope_duration_seconds_count")["result"].toArray())
      names.append(series.toObject()["metric"].toObject()["scope"].toString());
    for (const QString& name : awkward_names) QVERIFY2(names.contains(name), qPrintable(name));
  }
};

QTEST_GUILESS_MAIN(TestServing)
#include "test_serving.moc"
