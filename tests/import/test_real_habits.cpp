// What real tools write gives the right value, or costs only its own record.
#include "support/imports.hpp"
#include "support/traces.hpp"

#include <QJsonArray>
#include <QJsonDocument>

using namespace cs::test;

class TestRealHabits : public QObject {
  Q_OBJECT

  static Result import_input(const Sandbox& box, const QString& name) {
    return import_path(box, SOURCE_DIR "/tests/import/inputs/" + name);
  }

  static QString scopes(const Sandbox& box, const QString& columns = "name count total_ns") {
    return columns_of(box.report("scopes"), columns);
  }

  // As "KIND|COUNT|LINE".
  static QString losses(const Sandbox& box) {
    return columns_of(box.report("losses"), "kind count detail")
        .replace(QRegularExpression("\\|[^|]*line (\\d+)\\)"), "|\\1");
  }

  static Result export_trace(const Sandbox& box) {
    return box.run({"cyclescope", "export", Sandbox::session, "-f", "-o", "t.json"});
  }

  // The counters' points and the slices that a viewer draws, as "PHASE|MICROSECONDS|VALUE OR NAME".
  static QString drawn(const Sandbox& box) {
    QStringList marks;
    const QJsonArray events = QJsonDocument::fromJson(box.read("t.json"))["traceEvents"].toArray();
    for (const auto& item : events) {
      const QJsonObject event = item.toObject();
      const QJsonValue what = event["ph"] == "C" ? event["args"]["value"] : event["name"];
      if (event["ph"] == "M" || event["ph"] == "X" || what.isUndefined()) continue;
      marks.append(QString("%1|%2|%3")
                       .arg(event["ph"].toString(), QString::number(event["ts"].toInteger()),
                            what.toVariant().toString()));
    }
    return marks.join("; ");
  }

 private Q_SLOTS:
  void an_export_draws_a_count_over_its_own_interval_and_marks_gaps() {
    const Sandbox box;
    CHECK_SUCCEEDS(
        import_text(box,
                    "1.000000000,10,,cycles,9,100.00,,\n2.000000000,<not counted>,,cycles,0,0.00,,\n"
                    "3.000000000,30,,cycles,9,100.00,,\n"));
    const QString samples = columns_of(box.report("samples"), "time_ns value interval_ns");
    CHECK_SUCCEEDS(export_trace(box));
    QCOMPARE(drawn(box),
             "C|0|10; C|1000000|0; b|1000000|no data: cycles; e|2000000|no data: cycles; C|2000000|30; "
             "C|3000000|0");
    CHECK_SUCCEEDS(import_path(box, "t.json"));
    QCOMPARE(columns_of(box.report("samples"), "time_ns value interval_ns"), samples);
    QVERIFY(box.report("scopes").empty() && box.report("losses").empty());
  }

  void an_export_draws_a_gpus_gauge_over_its_dispatch() {
    const Sandbox box;
    CHECK_SUCCEEDS(import_text(box, "Index,KernelName,GPUBusy,BeginNs,EndNs\n0,a,50,1000,3000\n"));
    CHECK_SUCCEEDS(export_trace(box));
    QCOMPARE(drawn(box), "C|0|50; C|2|0");
    CHECK_SUCCEEDS(import_path(box, "t.json"));
    QCOMPARE(columns_of(box.report("counters"), "kind samples max"), "gauge|1|50");
  }

  void the_first_releases_exports_keep_their_counts_at_the_intervals_end() {
    const Sandbox box;
    CHECK_SUCCEEDS(import_text(
        box, trace_of({"'ph':'i','name':'a','ts':1",
                       "'ph':'C','name':'cs','cat':'cyclescope','ts':5,'interval':2,'args':{'value':7}"})));
    QCOMPARE(columns_of(box.report("samples"), "time_ns interval_ns value"), "4000|2000|7");
  }

  void metric_groups_and_an_unused_type_of_core_are_no_losses() {
    const Sandbox box;
    CHECK_SUCCEEDS(import_input(box, "perf-topdown.txt"));
    QCOMPARE(losses(box), "");
    CHECK_CONTAINS(box.report("counters").named("cpu_atom/cycles/")["status"].toString(), "never ran");
    for (const char* text :
         {"1.000000000 S0 8 5 cs\n1.000000000 S0 8   TopdownL1 (cpu_core) # 3 % tma_retiring\n"
          "1.000000000 S0 8    # 4 % tma_backend_bound (50.00%)\n",
          "1.000000000,5,,cs,9,100.00,,\n1.000000000,,,,,,TopdownL1\n1.000000000,,,,,,3.0,% tma_retiring\n",
          R"({"counter-value" : "5", "event" : "cs"})"
          "\n"
          R"({"event-runtime" : 9, "pcnt-running" : 50.00, "metricgroup" : "TopdownL1"})"}) {
      CHECK_SUCCEEDS(import_text(box, text));
      QCOMPARE(losses(box) + columns_of(box.report("counters"), "name total coverage"), "cs|5|1");
    }
    CHECK_SUCCEEDS(import_text(box,
                               "5,,cpu_atom/slots/,9,50.00,,\n<not counted>,,cpu_atom/cycles/,0,0.00,,\n"
                               "5,,cpu_core/cycles/,9,50.00,,\n"));
    QCOMPARE(losses(box), "not-counted|1|2");
  }

  void a_thread_may_have_any_name() {
    const Sandbox box;
    CHECK_SUCCEEDS(import_input(box, "perf-comma-in-thread.csv"));
    QCOMPARE(box.report("counters").integer("task-clock", "total"), 299'180'000);
    QCOMPARE(losses(box), "");
    for (const QString thread : {"a-1:b:2-77", "#1 worker-77", "kworker/0:1-77"}) {
      CHECK_SUCCEEDS(import_text(box, "1.000000000:" + thread.toUtf8() + ":5::cs:9:100.00::\n"));
      QCOMPARE(columns_of(box.report("samples"), "instance value"), thread + "|5");
    }
  }

  void events_that_repeat_under_one_header_are_copies_and_not_runs() {
    const Sandbox box;
    CHECK_SUCCEEDS(import_text(box, "# started on Monday\n5,,cycles,9,100.00,,\n6,,cycles,9,100.00,,\n"));
    QCOMPARE(columns_of(box.report("counters"), "name total"), "cycles|5; cycles (2)|6");
  }

  void a_damaged_interval_does_not_lengthen_the_next() {
    const Sandbox box;
    CHECK_SUCCEEDS(import_text(
        box, "1.000000000,1,,cs,9,100.00,,\n2.000000000,?,,cs,9,100.00,,\n3.000000000,3,,cs,9,100.00,,\n"));
    QCOMPARE(columns_of(box.report("samples"), "time_ns interval_ns"),
             "1000000000|1000000000; 3000000000|1000000000");
  }

  void a_damaged_run_time_is_not_taken_for_a_cgroup() {
    const Sandbox box;
    const Result result = import_text(box,
                                      "99.78,msec,task-clock,n/a,100.00,0.050,CPUs utilized\n"
                                      "7,,page-faults,99727418,100.00,0.050,K/sec\n");
    QCOMPARE(box.report("counters").texts("name"), QStringList{"page-faults"});
    CHECK_CONTAINS(result.err, "line 1");
  }

  void rounded_timestamps_cost_the_durations_and_not_the_counters() {
    const Sandbox box;
    CHECK_CONTAINS(import_input(box, "rocprof-rounded-times.csv").err, "rounded the timestamps");
    const QString sql =
        "SELECT count(*) AS calls, count(duration_ns) + (SELECT count(max_ns) FROM scope_stats) + (SELECT "
        "count(*) FROM worst_calls) AS times FROM calls";
    QCOMPARE(box.run({"cyclescope", "query", Sandbox::session, "--format", "csv", sql}).out.simplified(),
             "calls,times 3,0");
    QCOMPARE(columns_of(box.report("counters"), "name samples total"), "SQ_WAVES|3|2560");
    QCOMPARE(scopes(box, "name count total_ns SQ_WAVES"), "blur.kd|2|-|2048; sharpen.kd|1|-|512");
  }

  void a_bad_dispatch_costs_only_itself() {
    const Sandbox box;
    const QByteArray sound = "0,a,7,1,5200000000000000,5200000000000010\n";
    for (const auto& [row, loss] : {std::pair{"1,a,7,1,0,5200000000000010", "zero-times"},
                                    {"1,a,7,1,9,19", "wild-times"},
                                    {"1,a,7,1,5.2E+15,5.2E+15", "damaged-rows"},
                                    {"1,f(a, b),7,1,5200000000000000,5200000000000010", "damaged-rows"},
                                    {"1,a,7,#REF!,5200000000000000,5200000000000010", "damaged-rows"}}) {
      CHECK_SUCCEEDS(import_text(
          box, "Index,KernelName,Graph_Node_Id,SQ_WAVES,BeginNs,EndNs\n" + sound + row + "\n" + sound));
      QCOMPARE(losses(box), QString(loss) + "|1|3");
      QCOMPARE(scopes(box), "a|2|20");
      QCOMPARE(columns_of(box.report("counters"), "name total"), "SQ_WAVES|2");
    }
  }

  void definitions_say_what_adds_up_and_a_guess_says_that_it_is_one() {
    const Sandbox box;
    box.write("defs",
              "<gfx9><metric name='Bytes' expr=(sum(A_B,2)*32+C_D)/SE_NUM></metric>"
              "<metric name='HIT_RATE' expr=100*Bytes/C_D></metric></gfx9>");
    const QByteArray text = "Index,KernelName,Bytes,HIT_RATE,E_F\n0,a,1,50,1\n1,a,2,70,1\n";
    CHECK_CONTAINS(import_text(box, text, {"--definitions", "defs", "--gpu", "gfx9"}).err, "a guess");
    const Rows counters = box.report("counters");
    QCOMPARE(columns_of(counters, "name total"), "Bytes|3; HIT_RATE|-; E_F|2");
    QVERIFY(counters.named("Bytes")["note"].toString().isEmpty());
    CHECK_CONTAINS(counters.named("E_F")["note"].toString(), "a guess");
  }

  void a_rocpd_database_is_told_how_to_be_converted() {
    const Sandbox box;
    CHECK_REFUSED(import_text(box, QByteArray("SQLite format 3\0rocpd_op", 24)), "rocpd convert -i");
  }

  void a_name_on_both_the_cpu_and_the_gpu_is_two_scopes() {
    const Sandbox box;
    CHECK_SUCCEEDS(import_input(box, "trace-label-on-cpu-and-gpu.json"));
    QCOMPARE(scopes(box), "forward (GPU)|3|2100000; gemm|3|2100000; forward|3|300000");
    CHECK_SUCCEEDS(import_text(box, trace_of({"'ph':'X','name':'add','cat':'kernel','ts':5,'dur':7",
                                              "'ph':'X','name':'add','cat':'cpu_op','ts':1,'dur':1"})));
    QCOMPARE(scopes(box), "add (GPU)|1|7000; add|1|1000");
  }

  void nested_spans_count_their_time_once_even_after_an_export() {
    const Sandbox box;
    CHECK_SUCCEEDS(import_input(box, "trace-nested-spans.json"));
    QCOMPARE(scopes(box, "count total_ns busy_ns self_ns"), "4|1890000|990000|990000");
    CHECK_SUCCEEDS(export_trace(box));
    CHECK_SUCCEEDS(import_path(box, "t.json"));
    QCOMPARE(scopes(box, "count total_ns busy_ns self_ns"), "4|1890000|990000|990000");
  }

  void spans_that_begin_together_keep_their_own_args() {
    const Sandbox box;
    CHECK_SUCCEEDS(import_text(box, trace_of({"'ph':'b','name':'a','id':0,'ts':1,'args':{'f':'in'}",
                                              "'ph':'e','name':'a','id':0,'ts':2",
                                              "'ph':'b','name':'a','id':0,'ts':1,'args':{'f':'out'}",
                                              "'ph':'e','name':'a','id':0,'ts':9"})));
    QCOMPARE(columns_of(box.report("calls", {"--tag", "f=out"}), "duration_ns"), "8000");
  }

  void an_overlap_within_the_rounding_still_nests() {
    const Sandbox box;
    CHECK_SUCCEEDS(import_input(box, "trace-rounded-overlap.json"));
    QCOMPARE(scopes(box, "name total_ns self_ns"), "outer|1000001|100000; inner|900001|900001");
    CHECK_SUCCEEDS(import_text(
        box, trace_of({"'ph':'X','name':'all','ts':0,'dur':200", "'ph':'X','name':'a','ts':10,'dur':41",
                       "'ph':'X','name':'b','ts':50,'dur':70", "'ph':'X','name':'c','ts':50,'dur':5"})));
    QCOMPARE(scopes(box, "name total_ns self_ns"),
             "all|200000|89000; b|70000|65000; a|41000|41000; c|5000|5000");
    QCOMPARE(losses(box), "");
  }

  void a_time_that_is_missing_or_wild_costs_only_its_event() {
    const Sandbox box;
    CHECK_SUCCEEDS(import_input(box, "trace-kernel-without-time.json"));
    QCOMPARE(scopes(box), "step|5|200000; gemm|1|20000");
    CHECK_BETWEEN(box.info("duration_ns").toDouble(), 440'000, 440'001);
    QCOMPARE(losses(box), "zero-times|1|8");
    for (const QByteArray times : {"'ts':7,'dur':1", "'ts':1.7e15,'dur':1", "'ts':18446744073709551,'dur':1",
                                   "'ts':NaN,'dur':1", "'ts':5200000000001,'dur':1.7e15"}) {
      CHECK_SUCCEEDS(import_text(
          box, trace_of({"'ph':'X','name':'a','ts':5200000000000,'dur':2", "'ph':'X','name':'a'," + times,
                         "'ph':'X','name':'a','ts':5200000000005,'dur':2"})));
      QCOMPARE(scopes(box) + " " + losses(box), "a|2|4000 wild-times|1|2");
    }
  }

  void a_lost_begin_or_end_leaves_the_calls_around_it_whole() {
    const Sandbox box;
    const QByteArray begin = "'ph':'B','name':'in','ts':5200000000001";
    const QByteArray end = "'ph':'E','ts':5200000000002";
    for (const QByteArrayList& inner :
         {QByteArrayList{"'ph':'B','name':'in'", end},
          {"'ph':'B','name':'in','ts':0", end},
          {begin, "'ph':'E'"},
          {"'ph':'B','pid':1,'tid':1,'name':'i\\q'", end},
          {"'name':'i\\q','ph':'B'", "'ph':'E','name':'i','ts':5200000000002"}}) {
      CHECK_SUCCEEDS(import_text(box, trace_of(QByteArrayList{"'ph':'B','name':'out','ts':5200000000000"} +
                                               inner + QByteArrayList{"'ph':'E','ts':5200000000009"})));
      QCOMPARE(box.report("scopes").integer("out", "total_ns"), 9000);
      QVERIFY(!box.report("losses").empty());
    }
  }

  void damage_costs_only_its_own_event() {
    const auto json = [](QByteArray text) { return text.replace('\'', '"'); };
    const Sandbox box;
    CHECK_SUCCEEDS(import_input(box, "trace-raw-backslash.json"));
    QCOMPARE(scopes(box) + " " + losses(box), "step|5|200000 damaged-events|1|4");
    const QByteArray sound = json("{'ph':'X','name':'a','ts':1,'dur':1}");
    for (const QByteArray& damaged :
         {json("{'ph':'X','name':'say 'hi'','args':{'v':[{'w':1},{'w':2}]}},"), json("{'ph':'X','name':'cut"),
          json("{'ph':'X','args':"), json("{'ph':'X','args':{'n':N/A}},"),
          json("{'ph':'X','args':{'n':nan,'m':'\\q'}},"), json("[W] a line of a log")}) {
      CHECK_SUCCEEDS(import_text(box, "[" + sound + ",\n" + damaged + "\n" + sound + "]"));
      QCOMPARE(scopes(box) + " " + losses(box), "a|2|2000 damaged-events|1|2");
    }
    CHECK_SUCCEEDS(import_text(box, json("{'note':'say 'hi'','traceEvents':[") + sound + "," + sound +
                                        json(",{'ph':'\\q'},{'ph':'\\q'}],'name':'t'}")));
    QCOMPARE(scopes(box) + " " + losses(box), "a|2|2000 damaged-events|3|1");
  }
};

QTEST_GUILESS_MAIN(TestRealHabits)
#include "test_real_habits.moc"
