// What a scrape says, against sessions of known content.
#include "query/call_reference.hpp"
#include "support/full_session.hpp"
#include "support/made_session.hpp"
#include "support/scraping.hpp"
#include "support/scripted_session.hpp"

#include <sys/stat.h>

using namespace cs;
using namespace cs::test;

class TestSeries : public QObject {
  Q_OBJECT

  static Scrape scrape(const Sandbox& box, const QStringList& arguments = {Sandbox::session}) {
    const Result result = box.run(QStringList{"cyclescope", "metrics"} + arguments);
    if (result.status != 0 || !result.out.endsWith("\n# EOF\n")) fail("there is no scrape: " + result.err);
    return Scrape(result.out);
  }

  static QString scope(const QString& name) { return "scope=\"" + name + '"'; }

  // Holds every bucket, the count and the sum to the durations themselves.
  static void check_histogram(const Scrape& series, const QString& name,
                              const std::vector<Nanos>& durations) {
    const QMap<QString, double> buckets = series.matching("scope_duration_seconds_bucket", scope(name));
    if (buckets.size() != 58) fail(QString("%1 has %2 buckets").arg(name).arg(buckets.size()));
    for (auto bucket = buckets.begin(); bucket != buckets.end(); ++bucket) {
      const double bound = std::stod(bucket.key().section("le=\"", 1).toStdString());
      const auto count = std::ranges::count_if(durations, [&](Nanos ns) { return to_seconds(ns) <= bound; });
      if (bucket.value() != static_cast<double>(count))
        fail(QString("%1 is %2, not %3").arg(bucket.key()).arg(bucket.value()).arg(count));
    }
    if (series.one("scope_duration_seconds_count", scope(name)) != static_cast<double>(durations.size()) ||
        series.one("scope_duration_seconds_sum", scope(name)) !=
            to_seconds(std::accumulate(durations.begin(), durations.end(), Nanos{0})))
      fail(name + " has a wrong count or sum");
  }

  static void check_against(const Scrape& series, const MadeSession& made) {
    for (std::uint32_t id = 0; id < MadeSession::scope_count; ++id) {
      std::vector<Nanos> durations;
      for (const Call& call : made.calls) {
        if (call.name == NameId{id}) durations.push_back(call.duration_ns);
      }
      check_histogram(series, QString("scope %1").arg(id), durations);
    }
    double faults = 0;
    for (const Sample& sample : made.samples)
      faults += sample.counter == MadeSession::faults ? static_cast<double>(sample.value.value()) : 0;
    if (series.one("counter_total", "faults") != faults) fail("the counter's total is wrong");
  }

  static query::WorstCall call_of(const Sandbox& box, const QString& exemplar) {
    store::Session session(box.path());
    const store::Session::Snapshot snapshot(session);
    return query::call_referred_to(session, exemplar.section('"', 1, 1).toStdString());
  }

 private Q_SLOTS:
  void a_call_on_either_side_of_any_bound_is_in_its_own_bucket() {
    const Sandbox box;
    Script script;
    std::vector<Nanos> durations{0, 1};
    for (int power = 6; power <= 37; ++power) {
      for (const Nanos edge_ns : {Nanos{2} << power, Nanos{3} << power})
        durations.insert(durations.end(), {edge_ns - 2, edge_ns - 1, edge_ns, edge_ns + 1});
    }
    for (const Nanos duration_ns : durations) script.call("edge", duration_ns);
    script.save(box.path());
    const Scrape series = scrape(box);
    check_histogram(series, "edge", durations);
    QCOMPARE(series.one("scope_duration_seconds_bucket", "le=\"2.55e-07\""), 12);
    QCOMPARE(series.one("scope_duration_seconds_bucket", "le=\"68.719476735\""), 236);
  }

  void a_session_that_ended_early_counts_its_last_calls_too() {
    const Sandbox box;
    const MadeSession made = make_session(box.path(), {.finished = false});
    const Scrape series = scrape(box);
    check_against(series, made);
    QCOMPARE(series.one("session_live"), 0);
    const auto latest = std::find_if(made.samples.rbegin(), made.samples.rend(), [](const Sample& sample) {
      return sample.counter == MadeSession::level;
    });
    QCOMPARE(series.one("gauge", "level"), static_cast<double>(latest->value.value()));
  }

  void no_total_goes_down_while_days_are_recorded_and_thinned() {
    const Sandbox box;
    const Listener server = serve_metrics(box);
    Scrape before("");
    QStringList fallen;
    const auto compare = [&](int step) {
      if (step % 1000 != 0) return;
      const Scrape now(ask(server.port).body);
      for (auto old = before.begin(); old != before.end(); ++old) {
        if ((old.key().contains("_total{") || old.key().contains("_seconds")) &&
            now.value(old.key(), -1) < old.value())
          fallen.append(old.key());
      }
      before = now;
    };
    const MadeSession made = make_session(box.path(), {.steps = 14'000,
                                                       .longest_pause_ns = 2000 * second,
                                                       .max_size_bytes = 2'000'000,
                                                       .after_batch = compare});
    QCOMPARE(before.one("session_live"), 1);
    compare(0);
    QCOMPARE(fallen, QStringList());
    QVERIFY(before.one("session_duration_seconds") > 3 * 24 * 3600);
    QVERIFY(before.one("losses_total", "thinned-calls") > 0);
    check_against(before, made);
    check_against(scrape(box), made);

    // What the server remembers of those days is not carried into the next recording, though it is as long.
    const MadeSession next =
        make_session(box.path(), {.seed = 2, .steps = 3000, .longest_pause_ns = 20'000 * second});
    QVERIFY(next.end_ns > made.end_ns);
    check_against(Scrape(ask(server.port).body), next);
  }

  void folded_calls_are_counted_beside_the_histogram() {
    const Sandbox box;
    Script script;
    script.repeat(3, "work", 1000);
    script.builder.add_fold({script.builder.name(NameKind::scope, "work"), {0, 3000}, 40, 900, 900, 10, 50});
    script.save(box.path());
    const Scrape series = scrape(box);
    check_histogram(series, "work", {1000, 1000, 1000});
    QCOMPARE(series.one("scope_folded_calls_total"), 40);
    QCOMPARE(series.one("losses_total", "kind=\"folded-calls\""), 40);
    QCOMPARE(box.report("scopes").integer("work", "count"), 43);
  }

  void a_missing_value_has_no_series_and_a_partial_total_says_so() {
    const Sandbox box;
    Script script;
    script.builder.add_counter({.name = "refused", .problem = "there is no PMU"});
    const CounterId partial = script.builder.add_counter({.name = "partial", .unit = "bytes"});
    const CounterId gauge = script.builder.add_counter({.name = "level", .kind = CounterKind::gauge});
    for (const CounterId id : {partial, gauge}) {
      script.builder.add_sample({id, second, second, 7});
      script.builder.add_sample({id, 2 * second, second, std::nullopt});
    }
    script.save(box.path());
    const Scrape series = scrape(box);
    QCOMPARE(series.one("counter_total"), 7);
    QCOMPARE(series.one("coverage_ratio", R"(name="partial",session="s.cyclescope",unit="bytes")"), 0.5);
    QVERIFY(series.matching("gauge").isEmpty());
  }

  void the_last_minutes_slow_calls_are_counted_by_cause() {
    using Kind = store::Schedule::Kind;
    const Sandbox box;
    Script script;
    std::vector<store::Schedule::Entry> entries{{0, Kind::running}};
    const auto stall = [&](Kind kind) {
      const Nanos start_ns = script.call("step", 5 * millisecond);
      entries.insert(entries.end(), {{start_ns + 1000, kind}, {script.now_ns - 1000, Kind::running}});
    };
    stall(Kind::preempted);
    script.now_ns += 100 * second;
    for (const Kind kind : {Kind::blocked, Kind::blocked, Kind::blocked, Kind::preempted}) stall(kind);
    script.repeat(2, "step", 5 * millisecond);
    script.repeat(1000, "step", 10 * microsecond);
    script.watch(entries);
    script.save(box.path());
    const Scrape series = scrape(box);
    for (const auto& [cause, count] : std::map<QString, int>{{"blocked", 3},
                                                             {"preempted", 1},
                                                             {"on-cpu", 2},
                                                             {"page-faults", 0},
                                                             {"queued", 0},
                                                             {"unknown", 0}})
      QCOMPARE(series.one("scope_tail", "cause=\"" + cause + '"'), count);
    QCOMPARE(series.one("scope_tail_examined"), 6);
    QVERIFY(scrape(box, {Sandbox::session, "--no-causes"}).matching("scope_tail").isEmpty());
  }

  void exemplars_lead_to_the_worst_call_and_to_the_last_minutes_worst() {
    const Sandbox box;
    Script script;
    script.repeat(20, "step", 1000);
    const Nanos worst_ns = script.call("step", 30 * millisecond);
    script.repeat(20, "step", 10 * millisecond);
    script.now_ns += 100 * second;
    const Nanos recent_ns = script.call("step", 5 * millisecond);
    script.repeat(20, "step", 1000);
    script.save(box.path());
    std::filesystem::create_symlink(box.path(), box.path("latest.cyclescope"));
    const QString bucket =
        R"(scope_duration_seconds_bucket{scope="step",session="latest.cyclescope",le="%1"})";
    const QString exemplar = R"({call="%1:%2",file="s.cyclescope"} %3)";
    const QMap<QString, QString> expected{
        {bucket.arg("0.033554431"), exemplar.arg(worst_ns).arg(30'000'000).arg("0.03")},
        {bucket.arg("0.006291455"), exemplar.arg(recent_ns).arg(5'000'000).arg("0.005")}};
    QCOMPARE(scrape(box, {"latest.cyclescope"}).exemplars, expected);
    QCOMPARE(call_of(box, expected.first()).start_ns(), recent_ns);
    QCOMPARE(call_of(box, expected.last()).start_ns(), worst_ns);
    for (const char* wrong :
         {"\"1:2\"", "\"1\"", "\"1:x\"", "\"-1:2\"", "\":\"", "\"99999999999999999999:1\""})
      QVERIFY_THROWS_EXCEPTION(Error, call_of(box, wrong));
  }

  void turns_have_a_histogram_and_exemplars_outlast_thinning() {
    const Sandbox box;
    make_full_session(box.path());
    const Scrape whole = scrape(box);
    QCOMPARE(whole.one("turn_duration_seconds_count", "pool=\"turn: "), 100);
    QCOMPARE(whole.one("turn_duration_seconds_sum"), 0.456);
    thin_full_session(box.path());
    const Scrape thinned = scrape(box);
    QCOMPARE(thinned.matching("turn_duration_seconds_bucket"),
             whole.matching("turn_duration_seconds_bucket"));
    QCOMPARE(thinned.exemplars.size(), 5);  // of four scopes and the pool
    for (const QString& exemplar : thinned.exemplars)
      QCOMPARE(to_seconds(call_of(box, exemplar).outlier.duration_ns), exemplar.section(' ', -1).toDouble());
  }

  void names_beyond_the_bound_are_left_out_and_counted() {
    const Sandbox box;
    Script script;
    script.call(std::string(5000, 'x'), 1000);
    for (int number = 0; number < 70; ++number) {
      const std::string name = std::to_string(number);
      script.repeat(2, name, 1000);
      script.builder.name(NameKind::pool, name);
      script.builder.add_sample({script.builder.add_counter({.name = name}), 10, 10, 1});
      script.builder.add_loss(name, 1, "");
    }
    script.save(box.path());
    const Scrape series = scrape(box, {Sandbox::session, "--max-names", "3"});
    QCOMPARE(series.size(), 137 * 3 + 72);
    QCOMPARE(series.one("scope_duration_seconds_count", scope("2")), 2);
    for (const auto& [kind, count] :
         std::map<QString, int>{{"scope", 68}, {"pool", 67}, {"counter", 67}, {"loss", 6}})
      QCOMPARE(series.one("left_out_names", "kind=\"" + kind + '"'), count);
    QCOMPARE(series.one("left_out_calls_total"), 1 + 67 * 2);
  }

  void the_first_format_is_read_too() {
    const Sandbox box;
    QVERIFY(QFile::copy(SOURCE_DIR "/tests/data/format-1.cyclescope", box.file(Sandbox::session)));
    QCOMPARE(scrape(box).one("scope_duration_seconds_count", scope("frame")), 100);
  }

  void the_file_is_replaced_whole_and_others_may_read_it() {
    const Sandbox box;
    make_full_session(box.path());
    box.write("out/a.prom", "old");
    QFile reader(box.file("out/a.prom"));
    QVERIFY(reader.open(QIODevice::ReadOnly));
    QCOMPARE(box.run({"sh", "-c", "umask 022; cyclescope metrics s.cyclescope -o out/a.prom"}).status, 0);
    QCOMPARE(reader.readAll(), "old");
    const QByteArray text = box.read("out/a.prom");
    QCOMPARE(text, box.run({"cyclescope", "metrics", Sandbox::session, "--format", "prometheus"}).out);
    QVERIFY(Scrape(text).exemplars.isEmpty() && text.contains("# TYPE cyclescope_losses_total counter\n"));
    QVERIFY(std::filesystem::status(box.path("out/a.prom")).permissions() == std::filesystem::perms{0644});

    const Result full = box.run({"sh", "-c", "ulimit -f 1; cyclescope metrics s.cyclescope -o out/a.prom"});
    CHECK_CONTAINS(full.err, "cannot write 'out/a.prom': File too large");
    QCOMPARE(box.read("out/a.prom"), text);
    QCOMPARE(QDir(box.file("out")).entryList(QDir::Files | QDir::Hidden), QStringList{"a.prom"});
  }

  void bad_input_is_named_and_changes_nothing() {
    const Sandbox box;
    make_full_session(box.path());
    const QByteArray session = box.read(Sandbox::session);
    box.write("a.prom", "old");
    box.write("bad.cyclescope", "text");
    std::filesystem::create_symlink(box.path(), box.path("link.cyclescope"));
    QCOMPARE(mkfifo(qPrintable(box.file("pipe")), 0600), 0);
    for (const auto& [arguments, message] :
         std::map<QString, QString>{{"gone.cyclescope -o a.prom", "cannot open 'gone.cyclescope'"},
                                    {"bad.cyclescope -o a.prom", "bad.cyclescope"},
                                    {"bad.cyclescope --listen 0", "bad.cyclescope"},
                                    {"link.cyclescope", "would count twice"},
                                    {"-o s.cyclescope", "is a session"},
                                    {"-o pipe", "not a regular file"},
                                    {"-o none/a.prom", "cannot create 'none/a.prom'"},
                                    {"-o a.prom --listen 0", "excludes"},
                                    {"--format json", "openmetrics or prometheus"},
                                    {"--max-names 0", "--max-names"},
                                    {"--listen 65536", "[ADDRESS:]PORT"},
                                    {"--listen 127.0.0.1:", "[ADDRESS:]PORT"},
                                    {"--listen ::1:0", "[ADDRESS:]PORT"}}) {
      const Result result =
          box.run(QStringList{"cyclescope", "metrics", Sandbox::session} + arguments.split(' '));
      CHECK_CONTAINS(result.err, message);
      QCOMPARE(result.status, 2);
      QCOMPARE(result.out, "");
    }
    QCOMPARE(box.read("a.prom"), "old");
    QCOMPARE(box.read(Sandbox::session), session);
  }
};

QTEST_GUILESS_MAIN(TestSeries)
#include "test_series.moc"
