// The Python package, in real interpreters. CYCLESCOPE_TEST_PYTHON names another than the system's.
#include "support/sandbox.hpp"

#include <QJsonDocument>

using namespace cs::test;

class TestPython : public QObject {
  Q_OBJECT

  static constexpr const char* built_package = "PYTHONPATH=" BUILD_DIR "/lib/python3/dist-packages";

  Sandbox box_;
  QString python_ = qEnvironmentVariable("CYCLESCOPE_TEST_PYTHON", "/usr/bin/python3");

  Result record(const QStringList& words) const {
    return box_.record(QStringList{"--", python_, "marked.py"} + words);
  }

  [[nodiscard]] QStringList tags_of(const QString& scope) const {
    QStringList tags = box_.report("calls", {"--name", scope}).texts("tags");
    tags.sort();
    return tags;
  }

  static QStringList numbered(const QString& pattern) {
    QStringList texts;
    for (int number = 0; number < 10; ++number) texts.append(pattern.arg(number));
    return texts;
  }

  [[nodiscard]] bool has_time_in_children(const QString& scope) const {
    const Rows scopes = box_.report("scopes");
    return scopes.integer(scope, "self_ns") < scopes.integer(scope, "total_ns");
  }

 private Q_SLOTS:
  void initTestCase() {
    if (!QFile::exists(BUILD_DIR "/lib/python3/dist-packages/cyclescope/_probe.abi3.so"))
      QSKIP("the Python package was not built, since Python's headers are not installed");
    QVERIFY(QFile::copy(SOURCE_DIR "/tests/add_ons/programs/marked.py", box_.file("marked.py")));
  }

  void a_launched_command_marks_scopes_tags_events_and_values() {
    QCOMPARE(record({"basics"}).out, "True\n");
    const Rows scopes = box_.report("scopes");
    QCOMPARE(scopes.integer("step", "count"), 21);
    for (const char* name : {"Model.forward", "decode", "loading", "failing"})
      QCOMPARE(scopes.integer(name, "count"), 10);
    QVERIFY(scopes.named("decode")["file"].toString().endsWith("marked.py"));
    QVERIFY(has_time_in_children("decode"));
    QCOMPARE(QJsonDocument::fromJson(tags_of("odd \\udcff").value(0).toUtf8()).object(),
             (QJsonObject{{"int", -8},
                          {"real", 0.5},
                          {"text", "é"},
                          {"bool", 1},
                          {"big", "1180591620717411303424"},
                          {"none", "None"},
                          {"broken", "<class '__main__.Unprintable'>"}}));
    QCOMPARE(box_.report("events").texts("text"), QStringList{"pushed 100%s"});
    QCOMPARE(box_.report("samples", {"--name", "depth"}).value(0)["value"].toInt(), 3);
  }

  void a_script_reads_the_reports_tables() {
    record({"basics"});
    const Result result = box_.run({"env", built_package, python_, "marked.py", "reading", Sandbox::session});
    QVERIFY2(result.status == 0, qPrintable(result.err));
    CHECK_CONTAINS(result.out, "no table named 'wurst'");
    CHECK_CONTAINS(result.out, "-missing");
  }

  void a_decorator_times_the_work_of_any_kind_of_callable() {
    QVERIFY(QFile::copy(SOURCE_DIR "/tests/add_ons/programs/decorated.py", box_.file("decorated.py")));
    const Result idle = box_.run({"env", built_package, python_, "decorated.py"});
    QCOMPARE(idle.out + idle.err, "done\n");
    QCOMPARE(box_.record({"--", python_, "decorated.py"}).out, "done\n");
    const Rows scopes = box_.report("scopes");
    for (const char* name : {"object", "partial", "iterated", "legacy", "held", "held_async", "awaiting"})
      QVERIFY2(scopes.integer(name, "min_ns") > 9'000'000, name);
    for (const char* name : {"held", "held_async", "helper", "twice", "awaiting", "stacked", "task"})
      QCOMPARE(tags_of(name), QStringList{QString(R"({"in":"%1"})").arg(name)});
    QVERIFY(has_time_in_children("helper") && has_time_in_children("twice"));
    QVERIFY(!has_time_in_children("awaiting"));
  }

  void with_no_recorder_programs_run_as_ever() {
    for (const char* mode : {"basics", "coroutines", "generators", "parallel"}) {
      const Result result = box_.run({"env", built_package, python_, "marked.py", mode});
      QVERIFY2(result.status == 0 && result.err.isEmpty(), qPrintable(result.err));
      QCOMPARE(result.out, mode == QString("basics") ? "False\n" : "");
    }
  }

  void scopes_and_their_tags_survive_await() {
    record({"coroutines"});
    QCOMPARE(tags_of("request"), numbered(R"({"request":%1})"));
    QCOMPARE(tags_of("fetch"), numbered(R"({"fetched":%1})"));
    QCOMPARE(tags_of("compute"), numbered(R"({"inner":%1})"));
    QCOMPARE(tags_of("step"), numbered(R"({"number":%1})"));
    QCOMPARE(tags_of("loop"), QStringList{""});
    const Rows scopes = box_.report("scopes");
    QVERIFY(scopes.integer("fetch", "min_ns") > 19'000'000);
    QVERIFY(has_time_in_children("compute"));  // It has no await, so it nests.
    QCOMPARE(scopes.integer("stream", "count"), 2);
    QCOMPARE(scopes.integer("cancelled", "count"), 1);
  }

  void an_async_scope_has_a_stretch_for_each_step() {
    record({"stretches"});
    for (const char* name : {"block", "decorated", "parent", "items", "by hand"}) {
      const QJsonObject call = box_.report("worst", {"--name", name}).value(0);
      // A busy machine may hold a step up while its timer runs, so little is sure of the time in the queue.
      CHECK_BETWEEN(call["span_queued_ns"].toInteger(), name == QString("by hand") ? 29'000'000 : 1,
                    call["duration_ns"].toInteger() - 3'900'000);
    }
    QCOMPARE(box_.run({"cyclescope", "export", Sandbox::session, "-o", "stretches.json"}).status, 0);
    QCOMPARE(box_.read("stretches.json").count(R"("ph":"b","name":"stretch: block")"), 2);
  }

  void a_generator_is_one_call_even_if_it_is_abandoned() {
    record({"generators"});
    QCOMPARE(tags_of("tokens"), (QStringList{"", R"({"count":1})", R"({"count":3})"}));
    QCOMPARE(tags_of("resumer"), QStringList{""});
    QCOMPARE(tags_of("consumer"), QStringList{R"({"mine":1})"});
    QCOMPARE(tags_of("managed"), QStringList{R"({"inside":1})"});
    QCOMPARE(box_.report("scopes").integer("token", "count"), 7);
    QVERIFY(has_time_in_children("token"));
  }

  void what_the_collector_or_the_shutdown_frees_still_cleans_up() {
    for (const auto& [mode, scope] :
         {std::pair{"collected", "Reply.stream"}, std::pair{"shutdown", "waiting"}}) {
      QFile::remove(box_.file(Sandbox::session));
      const Result result = record({mode});
      QCOMPARE(result.out, "closed\n");
      QVERIFY2(!result.err.contains("Exception"), qPrintable(result.err));
      QCOMPARE(box_.report("scopes").integer(scope, "count"), 1);
    }
  }

  void a_free_threaded_python_is_refused_before_it_can_crash() {
    CHECK_CONTAINS(
        box_.run({"env", built_package, python_, "-c", "import sys; sys.abiflags = 't'; import cyclescope"})
            .err,
        "ImportError: cyclescope needs");
  }

  void threads_forks_and_pools_give_right_counts() {
    record({"parallel"});
    const Rows scopes = box_.report("scopes");
    QCOMPARE(scopes.integer("step", "count"), 302);
    QCOMPARE(scopes.integer("around the fork", "count"), 1);
    const Rows calls = box_.report("calls", {"--name", "shared"});
    QCOMPARE(calls.size(), 100);
    for (const QJsonObject& call : calls) {
      const int depth = QJsonDocument::fromJson(call["tags"].toString().toUtf8())["depth"].toInt();
      QVERIFY(depth > 0 && call["duration_ns"].toInteger() > depth * qint64{990'000});
    }
  }

  void a_function_that_is_sent_to_another_recording_keeps_its_name() {
    record({"send"});
    QFile::remove(box_.file(Sandbox::session));
    record({"receive"});
    const Rows scopes = box_.report("scopes");
    for (const char* name : {"receiver", "step"}) QCOMPARE(scopes.integer(name, "count"), 1);
  }

  void python_and_native_scopes_nest() {
    SKIP_UNDER_SANITIZERS("Python cannot load a sanitized library");
    record({"native", BUILD_DIR "/bin/known_first_plugin.so"});
    const Rows scopes = box_.report("scopes");
    for (const auto& [outer, inner] : {std::pair{"python", "plugin"}, std::pair{"plugin", "step"}})
      CHECK_BETWEEN(scopes.integer(outer, "total_ns") - scopes.integer(outer, "self_ns") -
                        scopes.integer(inner, "total_ns"),
                    -2, 2);
  }

  void a_call_that_a_collection_made_slow_says_so() {
    record({"garbage"});
    CHECK_CONTAINS(box_.report("worst", {"--name", "work"}).value(0)["explanation"].toString(),
                   "gc: generation 2");
    CHECK_CONTAINS(tags_of("gc: generation 2").value(0), R"("generation":2)");
  }

  void a_wait_for_the_gil_is_named_with_its_holder() {
    const qint64 hog = record({"contention"}).out.toLongLong();
    const QJsonObject worst = box_.report("worst", {"--name", "work"}).value(0);
    QCOMPARE(worst["wait"].toString(), "gil");
    CHECK_CONTAINS(worst["explanation"].toString(), "the GIL");
    const bool can_be_known =
        box_.run({python_, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"}).status == 0;
    QCOMPARE(worst["holder"].toInteger(), can_be_known ? hog : 0);
  }

  void the_commands_own_path_comes_first_and_nothing_else_is_added() {
    const QString path = box_.run(QStringList{"env", "PYTHONPATH=mine"} +
                                  Sandbox::record_command({"--", "printenv", "PYTHONPATH"}))
                             .out.trimmed();
    QCOMPARE(path.section(':', 0, 0), "mine");
    QCOMPARE(QDir(path.section(':', 1)).entryList(QDir::AllEntries | QDir::NoDotAndDotDot),
             QStringList{"cyclescope"});
  }

  void pip_installs_it_from_a_checkout() {
    SKIP_UNDER_SANITIZERS("pip does its own build");
    const Result installed = box_.run(
        {"sh", "-ec",
         "mkdir -p checkout/src; cd '" SOURCE_DIR
         "'; cp CMakeLists.txt pyproject.toml setup.py \"$OLDPWD/checkout\"\n"
         "cp -R src/probe \"$OLDPWD/checkout/src\"; cd \"$OLDPWD\"\n"
         "/usr/bin/python3 -m pip install -q --no-index --no-build-isolation --target by-pip ./checkout"});
    QVERIFY2(installed.status == 0, qPrintable(installed.err));
    QVERIFY(QFile::exists(box_.file("by-pip/cyclescope/py.typed")));
    box_.record({"--", "env", "PYTHONPATH=by-pip", python_, "marked.py", "basics"});
    QCOMPARE(box_.report("scopes").integer("step", "count"), 21);
  }
};

QTEST_GUILESS_MAIN(TestPython)
#include "test_python.moc"
