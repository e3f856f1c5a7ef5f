// A trace event's 'args' are tags, in both directions.
#include "query/call_filter.hpp"
#include "store/streams/tags.hpp"
#include "support/full_session.hpp"
#include "support/imports.hpp"
#include "support/traces.hpp"

#include <QJsonDocument>

#include <random>

using namespace cs;
using namespace cs::test;

class TestTraceTags : public QObject {
  Q_OBJECT

  // Each call's name and tags, with ' for ".
  static QString tags_of_calls(const Sandbox& box) {
    return columns_of(box.report("calls"), "name tags").replace('"', '\'');
  }

  static QJsonObject tags_of(const QJsonObject& call) {
    return QJsonDocument::fromJson(call["tags"].toString().toUtf8()).object();
  }

  static QByteArray numbered_args(int first, int count) {
    QByteArrayList members;
    for (int key = first; key < first + count; ++key) members.append("'k" + QByteArray::number(key) + "':1");
    return "'args':{" + members.join(',') + "}";
  }

 private Q_SLOTS:
  void each_kind_of_value_becomes_a_tag_and_comes_back_from_an_export_data() {
    QTest::addColumn<QByteArray>("written");
    QTest::addColumn<QString>("tag");
    const auto row = [](const char* name, const QByteArray& written, const QString& tag) {
      QTest::newRow(name) << written << tag;
    };
    row("an integer beyond a double", "-9007199254740993", "-9007199254740993");
    row("an integer beyond 63 bits", "18446744073709551615", "'18446744073709551615'");
    row("a whole double", "2.0e1", "20");
    row("a fraction", "0.30000000000000004", "0.30000000000000004");
    row("a large double", "1e19", "1e+19");
    row("printf's infinity", "-inf", "'-inf'");
    row("not a number", "NaN", "'nan'");
    row("digits in a string", "'64'", "'64'");
    row("an empty string", "''", "''");
    row("escapes", R"('\u00e9\n\\')", R"('é\n\\')");
    row("Latin-1", "'caf\xE9'", R"('caf\\xe9')");
    row("a boolean", "true", "'true'");
    row("null", "null", "'null'");
    row("an array", "[ [1, 2.50], [] ]", "'[[1,2.50],[]]'");
    row("an object", "{ 'ts': 'a b', 'args': {'c': false} }", R"('{\'ts\':\'a b\',\'args\':{\'c\':false}}')");
  }

  void each_kind_of_value_becomes_a_tag_and_comes_back_from_an_export() {
    QFETCH(QByteArray, written);
    QFETCH(QString, tag);
    const Sandbox box;
    const Result result =
        import_text(box, trace_of({"'args':{'v':" + written + ",'z':1},'ph':'X','name':'a','ts':1,'dur':1"}));
    CHECK_CONTAINS(result.err, "Skipped nothing");
    QCOMPARE(tags_of_calls(box), "a|{'v':" + tag + ",'z':1}");
    CHECK_SUCCEEDS(box.run({"cyclescope", "export", Sandbox::session, "-o", "t.json"}));
    CHECK_SUCCEEDS(import_path(box, "t.json"));
    QCOMPARE(tags_of_calls(box), "a|{'v':" + tag + ",'z':1}");
  }

  void tags_stay_with_their_call_and_those_of_an_end_win() {
    QByteArrayList events{"'ph':'X','name':'all','ts':0,'dur':20,'args':{'n':0,'n':1}",
                          "'ph':'B','name':'pair','ts':1,'args':{'n':2,'begin':1}",
                          "'ph':'X','name':'bare','ts':2,'dur':1,'args':{}",
                          "'ph':'E','ts':5,'args':{'n':3,'end':1}",
                          "'ph':'b','name':'job','id':1,'ts':3,'args':{'n':4}",
                          "'ph':'e','name':'job','id':1,'ts':6",
                          "'ph':'b','name':'job','id':2,'ts':4",
                          "'ph':'e','name':'job','id':2,'ts':7,'args':{'n':5}",
                          "'ph':'X','name':'overlap','ts':19,'dur':2,'args':{'n':6}"};
    const QString expected =
        "bare|-; pair|{'begin':1,'end':1,'n':3}; job|{'n':4}; job|{'n':5}; all|{'n':1}; overlap|{'n':6}";
    std::mt19937 random(1);
    const Sandbox box;
    for (int round = 0; round < 4; ++round) {
      CHECK_SUCCEEDS(import_text(box, trace_of(events)));
      QCOMPARE(tags_of_calls(box), expected);
      std::shuffle(events.begin(), events.end(), random);
    }
    CHECK_SUCCEEDS(box.run({"cyclescope", "export", Sandbox::session, "-o", "t.json"}));
    CHECK_SUCCEEDS(import_path(box, "t.json"));
    QCOMPARE(tags_of_calls(box), expected);
  }

  void what_does_not_fit_is_a_named_loss_and_never_costs_the_call() {
    QByteArrayList events{"'ph':'X','name':'long','ts':1,'dur':1,'args':{'k0':'" + QByteArray(5000, 'x') +
                              "','k1':'" + QByteArray(1000, '\xE9') + "'}",
                          "'ph':'B','name':'wide','ts':2," + numbered_args(0, 30),
                          "'ph':'E','ts':3," + numbered_args(25, 15),
                          "'ph':'B','name':'open','ts':99," + numbered_args(0, 1)};
    for (int call = 0; call < 20; ++call) {
      events.append("'ph':'X','name':'many','dur':1,'ts':" + QByteArray::number(10 + call) + "," +
                    numbered_args(30 * call, 30));
    }
    const Sandbox box;
    const Result result = import_text(box, trace_of(events));
    CHECK_CONTAINS(result.err, "Skipped 88 tag-keys");
    QCOMPARE(columns_of(box.report("losses"), "kind count"),
             "long-tags|1; tag-keys|88; tags-on-a-call|8; unended-args|1; unended-calls|1");
    const Rows calls = box.report("calls");
    QCOMPARE(calls.size(), 22);
    QVERIFY(tags_of(calls[0])["k0"].toString().endsWith("x…"));
    QCOMPARE(tags_of(calls[1]).size(), 32);

    // What was kept comes back from an export unchanged, even the text that was cut.
    const QString kept = tags_of_calls(box);
    CHECK_SUCCEEDS(box.run({"cyclescope", "export", Sandbox::session, "-o", "t.json"}));
    CHECK_SUCCEEDS(import_path(box, "t.json"));
    QCOMPARE(tags_of_calls(box), kept);
    QVERIFY(!box.report("losses").texts("kind").contains("long-tags"));
  }

  // The tags are more than the temporary file's cache and more than one batch holds.
  void tags_that_wait_on_disk_find_their_calls() {
    constexpr int count = 20'000;
    const auto text_for = [](std::int64_t number) {
      return std::string(static_cast<std::size_t>(900 + number % 100), static_cast<char>('a' + number % 26));
    };
    QByteArrayList events;
    for (int call = 0; call < count; ++call) {
      const std::string common = fmt::format("'name':'a','id':{},", call);
      events.append(
          fmt::format("{}'ph':'b','ts':{},'args':{{'text':'{}'}}", common, call, text_for(call)).c_str());
      events.append(fmt::format("{}'ph':'e','ts':{},'args':{{'n':{}}}", common, call + count, call).c_str());
    }
    std::shuffle(events.begin(), events.end(), std::mt19937(1));
    const Sandbox box;
    CHECK_SUCCEEDS(import_text(box, trace_of(events)));
    QCOMPARE(box.report("scopes").integer("a", "count"), count);

    store::Session session(box.path());
    const store::Session::Snapshot snapshot(session);
    store::TagReader tags(session);
    int right = 0;
    query::for_each_call_where(session, {}, {}, [&](const Call& call, store::CallPlace place) {
      const std::int64_t number = call.start_ns / microsecond;
      right += tags.of(place) == Tags{{"n", number}, {"text", text_for(number)}} ? 1 : 0;
    });
    QCOMPARE(right, count);
  }

  void a_recorded_sessions_tags_come_back_from_an_export_of_a_range() {
    const Sandbox before;
    const Sandbox after;
    make_full_session(before.path());
    const QStringList range{"--from", "0.5", "--to", "2"};
    CHECK_SUCCEEDS(before.run(QStringList{"cyclescope", "export", Sandbox::session, "-o", "t.json"} + range));
    QVERIFY(QJsonDocument::fromJson(before.read("t.json")).isObject());
    CHECK_SUCCEEDS(import_path(after, before.file("t.json")));
    const QStringList frames{"--name", "frame"};
    const QString ours = columns_of(before.report("calls", frames + range), "duration_ns tags");
    CHECK_CONTAINS(ours, "\"rate\":29.97");
    QCOMPARE(columns_of(after.report("calls", frames), "duration_ns tags"), ours);
  }
};

QTEST_GUILESS_MAIN(TestTraceTags)
#include "test_trace_tags.moc"
