#include "support/imports.hpp"

using namespace cs::test;

namespace {

constexpr const char* version_1 =
    "Index,KernelName,gpu-id,queue-id,pid,tid,grd,obj,TCC_HIT[1],TCC_HIT[0],TCC_MISS[0],TCC_MISS[1],FETCH_"
    "SIZE,"
    "GPUBusy,BeginNs,EndNs\n"
    "0,\"scale(float*, int)\",2,0,7,7,256,0x7f,10,20,5,5,0.0625,50,2001401019948822,2001401019948922\n"
    "1,fill,2,0,7,7,256,0x7f,1,0,0,3,1987916.4375,10,2001401019949000,2001401019949010\n"
    "2,\"scale(float*, int)\",2,0,7,7,256,0x7f,20,30,5,5,0.5,100,2001401019950000,2001401019950300\n";

constexpr const char* metrics_xml = R"(#include "basic.xml"
<gfx9_expr>
  # The first is replaced below.
  <metric name="Hits" expr=TCC_HIT[0] descr="One"></metric>
  <metric name="Lead" expr=Hits-TCC_MISS descr="Hits > misses"></metric>
</gfx9_expr>
<gfx90a_expr base="gfx9_expr"><metric name="Hits" expr=sum(TCC_HIT,2)></metric></gfx90a_expr>
<gfx90a base="gfx90a_expr"></gfx90a>
<global>
  <metric
    name="L2CacheHit"
    expr=100*Hits/(Hits+sum(TCC_MISS,2))
  ></metric>
  <metric name="PerEngine" expr=Hits/SE_NUM></metric>
  <metric name="Waves" expr=SQ_WAVES></metric>
</global>)";

constexpr const char* counter_defs = R"yaml(
TCC_HIT: {architectures: {gfx9/gfx90a: {block: TCC, event: 17}}, description: Cache hits}
Hits:
  architectures:
    gfx9: {expression: "TCC_HIT[0]"}
    gfx90a: {expression: "reduce(TCC_HIT,sum)"}
Lead: {architectures: {gfx90a: {expression: Hits-TCC_MISS}}}
L2CacheHit: {architectures: {gfx90a: {expression: "100*Hits/(Hits+reduce(TCC_MISS,sum))"}}}
PerEngine: {architectures: {gfx90a: {expression: Hits/SE_NUM}}}
Waves: {architectures: {gfx90a: {expression: SQ_WAVES}}})yaml";

constexpr const char* listed_counter_defs = R"yaml(rocprofiler-sdk:
  counters:
    - name: TCC_HIT
      description: Cache hits
      definitions: [{architectures: [gfx9, gfx90a], block: TCC, event: 17}]
    - {name: Hits, definitions: [{architectures: [gfx90a], expression: "reduce(TCC_HIT,sum)"}]}
    - {name: Lead, definitions: [{architectures: [gfx90a], expression: Hits-TCC_MISS}]}
    - name: L2CacheHit
      definitions: [{architectures: [gfx90a], expression: 100*Hits/(Hits+TCC_MISS)}]
    - {name: PerEngine, definitions: [{architectures: [gfx90a], expression: Hits/SE_NUM}]})yaml";

}  // namespace

class TestRocprof : public QObject {
  Q_OBJECT

  static QString kernels(const Sandbox& box, const QStringList& arguments = {}) {
    return columns_of(box.report("scopes", arguments), "name count total_ns TCC_HIT FETCH_SIZE GPUBusy");
  }

 private Q_SLOTS:
  void dispatches_are_calls_with_exact_counters_by_kernel_and_instance() {
    const Sandbox box;
    CHECK_SUCCEEDS(import_text(box, version_1, {"-m", "first = TCC_HIT[0]"}));
    QCOMPARE(kernels(box), "scale(float*, int)|2|400|80|0.5625|75; fill|1|10|1|1987916.4375|10");
    QCOMPARE(kernels(box, {"--to", "0.000001"}),
             "scale(float*, int)|1|100|30|0.0625|50; fill|1|10|1|1987916.4375|10");
    QCOMPARE(columns_of(box.report("scopes"), "first"), "50; 0");
    QCOMPARE(columns_of(box.report("samples", {"--name", "TCC_HIT", "--limit", "2"}), "instance value"),
             "0|20; 1|10");
    QCOMPARE(columns_of(box.report("counters"), "name total"),
             "TCC_HIT|81; TCC_MISS|23; FETCH_SIZE|1987917; GPUBusy|-; first|50");
    QCOMPARE(columns_of(box.report("calls", {"--limit", "1"}), "thread thread_name"), "7|GPU 2 queue 0");
    QVERIFY(box.info("imported_from").toString().endsWith("/input"));
    QVERIFY(box.report("info").named("axis").empty());
  }

  void each_version_and_each_way_of_saving_gives_the_same_data() {
    QTest::addColumn<QByteArray>("text");
    const auto row = [](const char* name, const QByteArray& text) { QTest::newRow(name) << text; };
    row("version 2",
        "Dispatch_ID,GPU_ID,Queue_ID,PID,TID,Grid_Size,Kernel_Name,Start_Timestamp,End_Timestamp,Correlation_"
        "ID,SQ_WAVES\n\n"
        "1,4,1,7,7,64,\"a, b\",1000,1500,0,1234.500000\n\n2,4,1,7,7,64,\"a, b\",2000,2100,0,2000.000000\n");
    row("version 3, by instance and sorted by value",
        "\"Dispatch_Id\",\"Agent_Id\",\"Kernel_Name\",\"Counter_Name\",\"Counter_Value\",\"Start_Timestamp\","
        "\"End_Timestamp\"\n"
        "1,\"Agent 2\",\"a, b\",\"SQ_WAVES\",0.5,1000,1500\n2,\"Agent 2\",\"a, "
        "b\",\"SQ_WAVES\",2.00000000e+03,2000,2100\n"
        "1,\"Agent 2\",\"a, b\",\"SQ_WAVES\",1234,1000,1500\n");
    row("a German spreadsheet",
        "\xEF\xBB\xBFMy run;;;\r\n;;;\r\nINDEX;kernelname;sq_waves;beginns;endns;\r\n0;a, "
        "b;1.234,5;1.000;1.500;\r\n"
        ";;;;\r\n1;a, b;2.000;2.000;2.100;\r\nTotal;;3.234,5;;;\r\n");
    row("tabs and old line ends",
        "Index\tKernelName\tBeginNs\tEndNs\tSQ_WAVES\r0\ta, b\t1000\t1500\t1,234.5\r1\ta, "
        "b\t2000\t2100\t2,000");
    row("joined files, cut off",
        "Index,KernelName,BeginNs,EndNs,SQ_WAVES\n0,\"a, "
        "b\",1000,1500,1234.5\nIndex,KernelName,BeginNs,EndNs,SQ_WAVES\n"
        "0,\"a, b\",2000,2100,2000\n1,\"a, b\",2200,0,1\n2,\"a, b\",30");
  }

  void each_version_and_each_way_of_saving_gives_the_same() {
    QFETCH(QByteArray, text);
    const Sandbox box;
    CHECK_SUCCEEDS(import_text(box, text));
    QCOMPARE(columns_of(box.report("scopes"), "name count total_ns SQ_WAVES"), "a, b|2|600|3234.5");
    QCOMPARE(columns_of(box.report("counters"), "name samples max"), "SQ_WAVES|2|2000");
  }

  void with_no_timestamps_the_axis_is_dispatch_order_and_no_time_is_made_up() {
    const Sandbox box;
    CHECK_CONTAINS(import_text(box, "Index,KernelName,SQ_WAVES\n0,a,4\n1,a,\n2,a,6\n").err, "dispatch order");
    QCOMPARE(box.info("axis"), "dispatch order");
    QCOMPARE(columns_of(box.report("scopes"), "count total_ns max_ns SQ_WAVES"), "3|-|-|10");
    QCOMPARE(columns_of(box.report("samples"), "value"), "4; -; 6");
    CHECK_CONTAINS(box.run({"cyclescope", "report", Sandbox::session, "--table", "calls"}).err,
                   "dispatch order");
    QVERIFY(box.report("worst").empty());
    QVERIFY(box.report("calls").front()["duration_ns"].isNull() &&
            box.report("tree").front()["p50_ns"].isNull());
    const Rows changes = parse_rows(
        box.run({"cyclescope", "compare", Sandbox::session, Sandbox::session, "--format", "json"}).out);
    QCOMPARE(columns_of(changes, "verdict impact_ns count_change after_p50_ns").section(';', 0, 0),
             "-|-|0|-");
  }

  void what_is_ambiguous_or_damaged_is_refused_with_its_line() {
    const Sandbox box;
    CHECK_REFUSED(import_text(box, "Index;KernelName;SQ_WAVES\n0;a;1.234\n"),
                  "line 2: SQ_WAVES is '1.234', whose separator");
    CHECK_REFUSED(
        import_text(box,
                    "Index;KernelName;VALUBusy;SQ_WAVES;BeginNs;EndNs\n0;a;0.5;1.024;1.000.000;1.000.500\n"),
        "line 2: SQ_WAVES is '1.024', whose separator");
    CHECK_REFUSED(import_text(box, "Index,KernelName,SQ_WAVES\n0,a,1\n1,a,x\n"), "line 3: SQ_WAVES is 'x'");
    CHECK_REFUSED(import_text(box, "Index;KernelName;SQ_WAVES\n0;a;1.5\n1;a;1,2345,6789\n"),
                  "line 3: SQ_WAVES is '1,2345,6789', which is not a number");
    CHECK_REFUSED(import_text(box, metrics_xml), "give it to --definitions");
    CHECK_REFUSED(import_text(box, "Index,KernelName,SQ_WAVES\n0,f(a, b),1\n"),
                  "line 2: the row has 4 cells");
    CHECK_REFUSED(import_text(box, "Index,KernelName,SQ_WAVES\n0,a\n"), "line 2: the row has 2 cells");
    CHECK_REFUSED(import_text(box, "Index,KernelName,BeginNs,EndNs\n0,a,2.0014E+15,2.0014E+15\n"),
                  "lost its last digits");
    for (const auto& [stats, calls] :
         {std::pair{"r.stats.csv", "'r.csv'"}, {"7_kernel_stats.csv", "'7_kernel_trace.csv'"}}) {
      box.write(stats, "\"Name\",\"Calls\",\"TotalDurationNs\"\n\"a\",1,2\n");
      CHECK_REFUSED(import_path(box, stats), calls);
    }
  }

  void definitions_give_derived_metrics_data() {
    QTest::addColumn<QByteArray>("definitions");
    QTest::newRow("metrics.xml") << QByteArray(metrics_xml);
    QTest::newRow("counter_defs.yaml") << QByteArray(counter_defs);
    QTest::newRow("counter_defs.yaml as a list") << QByteArray(listed_counter_defs);
  }

  void definitions_give_derived_metrics() {
    QFETCH(QByteArray, definitions);
    const Sandbox box;
    box.write("defs", definitions);
    box.write("basic.xml",
              R"(<gfx90a><metric name="TCC_HIT" block=TCC event=17 descr="Cache hits"></metric></gfx90a>)");
    const QStringList options{"--definitions", "defs", "--gpu", "gfx90a"};
    CHECK_CONTAINS(import_text(box, version_1, options).err, "report: SE_NUM");
    QCOMPARE(columns_of(box.report("scopes"), "L2CacheHit Lead PerEngine"), "80|60|-; 25|-2|-");
    QCOMPARE(box.report("counters", {"-m", "SE_NUM=3"}).integer("PerEngine", "total"), 27);
    QVERIFY(box.report("counters").named("Waves").empty());
    CHECK_SUCCEEDS(import_text(box, version_1, options + QStringList{"-m", "SE_NUM=9"}));
    QCOMPARE(box.report("counters").integer("PerEngine", "total"), 9);

    const auto list = [&](const QStringList& more) {
      return parse_rows(box.run(QStringList{"cyclescope", "list", "--format", "json"} + options + more).out);
    };
    QCOMPARE(columns_of(list({"TCC_H*"}), "name block event description device"),
             "TCC_HIT|TCC|17|Cache hits|gfx90a");
    QCOMPARE(columns_of(list({"PerEngine"}), "formula status"), "Hits/SE_NUM|needs SE_NUM, from -m");
    QCOMPARE(columns_of(list({"PerEngine", "-m", "SE_NUM=4"}), "status"), "ok");
    CHECK_REFUSED(import_path(box, "input", {"--definitions", "defs", "--gpu", "gfx7"}),
                  "one of gfx9, gfx90a");
    CHECK_REFUSED(import_path(box, "input", {"-m", "x = TCC_HITS"}), "Did you mean 'TCC_HIT'");
    box.write("defs", definitions.left(definitions.size() - 2));
    CHECK_REFUSED(import_path(box, "input", options), "'defs', line 1");
  }
};

QTEST_GUILESS_MAIN(TestRocprof)
#include "test_rocprof.moc"
