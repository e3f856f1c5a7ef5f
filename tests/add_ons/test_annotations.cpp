// The ITT and NVTX plug-ins, under Intel's and NVIDIA's own client code.
#include "record/session_info.hpp"
#include "support/sandbox.hpp"

using namespace cs::test;

class TestAnnotations : public QObject {
  Q_OBJECT

  Sandbox box_;

  Result record(const QStringList& words, const char* kinds = "itt,nvtx",
                Rights rights = Rights::ours) const {
    QFile::remove(box_.file(Sandbox::session));
    return box_.record(QStringList{"--annotations", kinds, "--", "./annotated"} + words, rights);
  }

  [[nodiscard]] QStringList tags_of(const QString& scope) const {
    return box_.report("calls", {"--name", scope}).texts("tags");
  }

 private Q_SLOTS:
  void initTestCase() {
    const Result fetched = box_.run({SOURCE_DIR "/tests/add_ons/fetch-clients"});
    if (fetched.status != 0 && !qEnvironmentVariableIsSet("CI")) QSKIP(qPrintable(fetched.err));
    QVERIFY2(fetched.status == 0, qPrintable(fetched.err));
    const QString clients = fetched.out.trimmed();
    const QString source = SOURCE_DIR "/tests/add_ons/programs/annotated.c.in";
    const Result built = box_.run({"cc", "-I", clients + "/include", "-x", "c", source, "-L",
                                   clients + "/lib", "-littnotify", "-ldl", "-pthread", "-o", "annotated"});
    QVERIFY2(built.status == 0, qPrintable(built.err));
  }

  void tasks_ranges_marks_and_payloads_are_recorded() {
    QCOMPARE(record({"everything"}, "itt,nvtx", Rights::no_root).out, "0 0 0 0 -1\n");
    const Rows scopes = box_.report("scopes");
    QCOMPARE(scopes.integer("task", "count"), 100);
    QCOMPARE(scopes.integer("range", "count"), 100);
    CHECK_BETWEEN(scopes.integer("task", "total_ns") - scopes.integer("task", "self_ns") -
                      scopes.integer("range", "total_ns"),
                  -200, 200);
    QCOMPARE(scopes.integer("frames", "count"), 1);
    for (const char* name : {"wide é€😀", "moving range", "moving task"})
      QVERIFY2(scopes.integer(name, "min_ns") > 4'900'000, name);
    QCOMPARE(tags_of("described"), QStringList{R"({"batch":-8,"model":"bert","shape":"[8, 128]"})"});
    QCOMPARE(tags_of("registered"), QStringList{R"({"category":3,"payload":0.25})"});
    QCOMPARE(tags_of("moving range"), QStringList{R"({"payload":-5})"});
    QCOMPARE(tags_of("moving task"), QStringList{R"({"batch":-8})"});
    const Rows events = box_.report("events");
    QCOMPARE(events.texts("type"), (QStringList{"checkpoint", "loaded"}));
    QCOMPARE(events.texts("text"), (QStringList{"checkpoint 7", "loaded: 0.25"}));
  }

  void a_tasks_metadata_never_goes_to_a_scope_inside_it() {
    record({"covered"});
    QCOMPARE(tags_of("range"), QStringList{""});
    QCOMPARE(tags_of("task"), QStringList{R"({"state":"innermost"})"});
    QCOMPARE(box_.report("losses").integer("tags", "count"), 1);
  }

  void only_the_chosen_kind_is_recorded_and_the_session_remembers_it() {
    record({"everything"}, "nvtx");
    const QStringList names = box_.report("scopes").texts("name");
    QVERIFY(names.contains("range") && !names.contains("task"));
    const cs::record::Annotations again = cs::record::options_recorded_in(box_.path()).annotations;
    QVERIFY(again.nvtx && !again.itt);
  }

  void what_differs_from_call_to_call_becomes_tags_data() {
    QTest::addColumn<QString>("name");
    QTest::addColumn<QString>("tags");
    QTest::newRow(
        "aten::addmm, seq = 0, op_id = 12, sizes = [[4], [8, 4], []], input_op_ids = [(0,-1), (3,0)]")
        << "aten::addmm"
        << "{\"input_op_ids\":\"[(0,-1), (3,0)]\",\"op_id\":12,\"seq\":0,\"sizes\":\"[[4], [8, 4], []]\"}";
    QTest::newRow("MatMul#id=7,shape=(2,3)#") << "MatMul"
                                              << "{\"id\":7,\"shape\":\"(2,3)\"}";
    QTest::newRow("decode batch=8 model=a b") << "decode"
                                              << R"({"batch":8,"model":"a b"})";
    QTest::newRow("ProfilerStep#12") << "ProfilerStep"
                                     << R"({"number":12})";
    QTest::newRow("gemm [8, 128]") << "gemm"
                                   << R"({"sizes":"[8, 128]"})";
    for (const char* whole :
         {"conv2d", "layer_3", "x=1", "42", "bool operator==(A, B)", "Optimizer.step#SGD.step", "f[]"})
      QTest::newRow(whole) << whole << "";
  }

  void what_differs_from_call_to_call_becomes_tags() {
    QFETCH(QString, name);
    QFETCH(QString, tags);
    record({"names", QTest::currentDataTag()});
    QCOMPARE(box_.report("scopes").texts("name"), QStringList{name});
    QCOMPARE(tags_of(name), QStringList(2, tags));
  }

  void numbered_names_fill_no_table_and_lose_no_call() {
    record({"numbered"});
    const Rows scopes = box_.report("scopes");
    QCOMPARE(scopes.size(), 1 + 256 + 1);
    QCOMPARE(scopes.integer("aten::mm", "count"), 300'000);
    QCOMPARE(scopes.integer("request-*", "count"), 5000 - 256);
    CHECK_CONTAINS(tags_of("request-*").value(0), "{\"name\":\"request-");
    const Result tagged = box_.run({"cyclescope", "query", Sandbox::session, "--format", "json",
                                    "SELECT count(tags) AS n FROM calls WHERE name = 'aten::mm'"});
    const qint64 kept = parse_rows(tagged.out).value(0)["n"].toInteger();
    QVERIFY(kept > 100'000);
    QCOMPARE(kept + box_.report("losses").integer("tags", "count"), 300'000);
  }

  void forks_children_stray_ends_and_an_exit_in_a_range_do_no_harm() {
    record({"awkward"});
    const Rows scopes = box_.report("scopes");
    for (const char* name : {"around the fork", "started before the fork", "(unnamed)"})
      QCOMPARE(scopes.integer(name, "count"), 1);
    for (const char* name : {"in both", "in the child"}) QCOMPARE(scopes.integer(name, "count"), 2);
    for (const char* name : {"never ended", "never popped"}) QCOMPARE(scopes.integer(name, "unfinished"), 1);
  }

  void with_no_recorder_they_do_no_harm() {
    const QStringList variables =
        box_.record({"--annotations", "itt,nvtx", "--", "env"}).out.split('\n').filter("/libcyclescope-");
    QCOMPARE(variables.size(), 2);
    for (const char* mode : {"everything", "numbered", "awkward"}) {
      const Result result = box_.run(QStringList{"env"} + variables + QStringList{"./annotated", mode});
      QCOMPARE(result.status, 0);
      QCOMPARE(result.out + result.err, mode == QString("everything") ? "0 0 0 0 -1\n" : "");
    }
  }

  void mistakes_are_refused_with_the_reason() {
    CHECK_CONTAINS(box_.run(Sandbox::record_command({"--annotations", "roctx", "--", "true"})).err,
                   "takes itt, nvtx or itt,nvtx, not 'roctx'");
    CHECK_CONTAINS(box_.run(Sandbox::record_command({"--annotations", "itt", "-a", "-d", "0.1"})).err,
                   "needs a command to launch");
  }
};

QTEST_GUILESS_MAIN(TestAnnotations)
#include "test_annotations.moc"
