#include "base/error.hpp"
#include "import/external_sort.hpp"
#include "import/import.hpp"
#include "support/imports.hpp"
#include "support/made_session.hpp"
#include "support/traces.hpp"

#include <QDir>
#include <QJsonDocument>
#include <QStandardPaths>

#include <csignal>
#include <random>

using namespace cs;
using namespace cs::test;

namespace {

QStringList files_in(const Sandbox& box) { return QDir(box.file("")).entryList(QDir::Files | QDir::Hidden); }

struct Keyed {
  int key = 0;
  int order = 0;
  bool operator<(const Keyed& other) const { return key < other.key; }
  bool operator==(const Keyed&) const = default;
};

}  // namespace

class TestTraces : public QObject {
  Q_OBJECT

  static QString calls(const Sandbox& box) {
    return columns_of(box.report("calls"), "name start_ns duration_ns depth");
  }

 private Q_SLOTS:
  void calls_nest_in_whatever_order_they_come() {
    QByteArrayList events{"'ph':'X','name':'all','ts':100,'dur':20",
                          "'ph':'B','name':'a','ts':101",
                          "'ph':'X','name':'b','ts':101,'dur':2",
                          "'ph':'E','name':'a','ts':105",
                          "'ph':'B','name':'c','ts':105",
                          "'ph':'E','ts':110"};
    std::mt19937 random(1);
    for (int round = 0; round < 8; ++round) {
      const Sandbox box;
      CHECK_SUCCEEDS(import_text(box, trace_of(events)));
      QCOMPARE(calls(box), "b|1000|2000|2; a|1000|4000|1; c|5000|5000|1; all|0|20000|0");
      QCOMPARE(box.report("scopes").integer("all", "self_ns"), 11000);
      std::shuffle(events.begin(), events.end(), random);
    }
  }

  void calls_with_the_same_times_nest_as_the_producer_orders_the_others() {
    const Sandbox box;
    CHECK_SUCCEEDS(import_text(
        box, trace_of({"'ph':'X','name':'in','ts':1,'dur':1", "'ph':'X','name':'out','ts':0,'dur':3",
                       "'ph':'X','name':'in','ts':5,'dur':1", "'ph':'X','name':'out','ts':5,'dur':1"})));
    QCOMPARE(columns_of(box.report("scopes"), "name self_ns"), "out|2000; in|2000");
  }

  void a_date_keeps_its_nanoseconds() {
    const Sandbox box;
    CHECK_SUCCEEDS(import_text(box, trace_of({"'ph':'X','name':'a','ts':1695835542514261.001,'dur':0.002",
                                              "'ph':'X','name':'b','ts':'1695835542514261.007','dur':1.5e3",
                                              "'ph':'X','name':'lost','ts':0,'dur':1"})));
    QCOMPARE(calls(box), "a|0|2|0; b|6|1500000|0");
    QCOMPARE(box.info("first_timestamp_ns").toInteger(), 1695835542514261001);
    QCOMPARE(columns_of(box.report("losses"), "kind count"), "zero-times|1");
  }

  void async_pairs_and_overlapping_calls_are_unnested() {
    const Sandbox box;
    const Result result = import_text(
        box, trace_of({"'ph':'b','name':'job','id':1,'ts':0", "'ph':'b','name':'job','id':2,'ts':1",
                       "'ph':'e','name':'job','id':1,'ts':4,'pid':1,'tid':2", "'ph':'e','id':2,'ts':9",
                       "'ph':'X','name':'a','ts':2,'dur':4", "'ph':'X','name':'b','ts':5,'dur':3"}));
    CHECK_CONTAINS(result.err, "kept unnested");
    QCOMPARE(columns_of(box.report("scopes"), "name count total_ns self_ns"),
             "job|2|12000|12000; a|1|4000|4000; b|1|3000|3000");
  }

  void instants_counters_and_names_are_taken_and_the_rest_is_counted() {
    const Sandbox box;
    CHECK_SUCCEEDS(import_text(
        box,
        trace_of({"'ph':'i','name':'tick','ts':1,'pid':'GPU','tid':7,'args':{ 'n': [1, 'a b'] }",
                  "'ph':'M','name':'thread_name','pid':'GPU','tid':7,'args':{'name':'stream 7 '}",
                  "'ph':'C','name':'heap','ts':2,'args':{'used':9007199254740993,'free':'0.5','bad':nan}",
                  "'ph':'s','name':'arrow','ts':1", "'ph':'E','ts':1", "'ph':'B','name':'open','ts':3",
                  "'ph':'X','name':'no dur','ts':1", "'ph':'O','ts':1", "'ph':'X','name':'no ts'"})));
    QCOMPARE(columns_of(box.report("events"), "type thread thread_name text"),
             "tick|7|stream 7|{\"n\":[1,\"a b\"]}");
    QCOMPARE(columns_of(box.report("counters"), "name kind max"),
             "heap.used|gauge|9007199254740993; heap.free|gauge|0.5");
    QCOMPARE(columns_of(box.report("scopes"), "name count unfinished"), "open|0|1");
    QCOMPARE(columns_of(box.report("losses"), "kind count"),
             "flow-events|1; no-duration|1; non-numbers|1; orphan-ends|1; other-events|1; unended-calls|1; "
             "untimed-events|1");
  }

  void a_trace_that_is_cut_anywhere_gives_its_whole_events() {
    const Sandbox box;
    const QByteArray first =
        "{\"x\":[\"]\",{\"y\":\"\\\"\"}],\"traceEvents\":[{\"ph\":\"X\",\"name\":\"a\",\"ts\":1,\"dur\":2}";
    const QByteArray other =
        ",{\"ph\":\"X\",\"name\":\"\\u00e9\",\"ts\":-1.5e0,\"dur\":1,\"args\":{\"t\":true,\"u\":inf,\"v\":["
        "nan,-inf,-nan]}}";
    const QByteArray whole = first + other + "],\"z\":\"text\"}";
    for (qsizetype size = first.size(); size <= whole.size(); ++size) {
      box.write("input", whole.left(size));
      const QString account = importing::import_file({box.path("input"), box.path(), true}).c_str();
      const bool has_both = size >= first.size() + other.size();
      CHECK_CONTAINS(account, has_both ? "Took 2 calls" : "Took 1 call ");
      QCOMPARE(account.contains("Skipped 1 cut-off"), !has_both && size > first.size() + 1);
    }
  }

  void gzip_and_encodings_change_nothing() {
    const Sandbox box;
    QByteArrayList events;
    for (int i = 0; i < 6000; ++i)
      events.append("'ph':'X','name':'é😀','dur':1,'ts':" + QByteArray::number(i));
    box.write("t", trace_of(events));
    for (const char* save :
         {"gzip <t", "printf '\\357\\273\\277'; sed 's/$/\\r/' t", "iconv -f utf-8 -t utf-16 t | gzip",
          "printf '\\376\\377'; iconv -f utf-8 -t utf-16be t", "tr -d '[]' <t | sed 's/,$//'"}) {
      CHECK_SUCCEEDS(
          box.run({"sh", "-c", QString("(%1) | cyclescope import - -f -o s.cyclescope").arg(save)}));
      QCOMPARE(columns_of(box.report("scopes"), "name count"), "é😀|6000");
    }
    CHECK_SUCCEEDS(box.run({"sh", "-c", "gzip <t | head -c 5000 >short"}));
    CHECK_CONTAINS(import_path(box, "short").err, "cut-off-gzip");
  }

  void a_name_in_latin_1_keeps_its_bytes_as_escapes() {
    const Sandbox box;
    CHECK_SUCCEEDS(import_text(box, trace_of({"'ph':'X','name':'caf\xE9 au lait','ts':1,'dur':1"})));
    QCOMPARE(columns_of(box.report("scopes"), "name"), "caf\\xe9 au lait");
  }

  void an_axis_that_is_an_order_stays_one_through_an_export() {
    const Sandbox box;
    for (const auto& [written, kept] : {std::pair{"dispatch order", "dispatch order"},
                                        {"report order", "report order"},
                                        {"frame order", "order"}}) {
      CHECK_SUCCEEDS(import_text(
          box, trace_of({"'ph':'M','name':'cyclescope_axis','args':{'name':'" + QByteArray(written) + "'}",
                         "'ph':'X','name':'a','ts':1,'dur':1"})));
      CHECK_SUCCEEDS(box.run({"cyclescope", "export", Sandbox::session, "-f", "-o", "t.json"}));
      CHECK_SUCCEEDS(import_path(box, "t.json"));
      QCOMPARE(box.info("axis"), kept);
      QCOMPARE(columns_of(box.report("scopes"), "count total_ns"), "1|-");
    }
  }

  void a_bad_file_is_refused_with_its_cause_and_leaves_nothing_data() {
    QTest::addColumn<QByteArray>("text");
    QTest::addColumn<QString>("reason");
    const auto row = [](const char* reason, const QByteArray& text) {
      QTest::newRow(reason) << text << reason;
    };
    row("line 3: the JSON is damaged", "[\n{\"ph\":\"X\",\n\"ts\":oops}]");
    row("line 1: 'ts' is '1e30'", trace_of({"'ph':'i','ts':1e30"}));
    row("nested more than 256 deep", "[{\"ph\":\"i\",\"args\":" + QByteArray(100'000, '['));
    row("longer than 16 MiB", QByteArray(17 << 20, 'x'));
    row("9 years", trace_of({"'ph':'i','ts':1", "'ph':'i','ts':1e15"}));
    row("has no 'traceEvents'", "{\"a\": 1}");
    row("no calls, instants or counters", "[]");
    row("is empty", "\n");
    row("is in UTF-32", QByteArray::fromHex("fffe00005b0000005d000000"));
    row("UTF-16 with no BOM", QByteArray::fromHex("2300200061000a00"));
    row("line 2: the file's BOM says UTF-16", QByteArray::fromHex("fffe5b000a0000dc5d00"));
    row("none of the formats that can be imported (Trace Event JSON, rocprof CSV, perf stat)",
        "Dear diary,\n3 things happened\n");
    row("from perf record", "PERFILE2h");
    row("gzip data does not unpack", QByteArray::fromHex("1f8b0800000000000003ffffffffffff"));
  }

  void a_bad_file_is_refused_with_its_cause_and_leaves_nothing() {
    QFETCH(QByteArray, text);
    QFETCH(QString, reason);
    const Sandbox box;
    box.write(Sandbox::session, "precious");
    CHECK_REFUSED(import_text(box, text), reason);
    QCOMPARE(files_in(box), QStringList({"input", Sandbox::session}));
    QCOMPARE(box.read(Sandbox::session), "precious");
  }

  void a_gzip_bomb_is_refused() {
    const Sandbox box;
    CHECK_SUCCEEDS(box.run({"sh", "-c", "(echo [; head -c 70000000 /dev/zero | tr '\\0' ' ') | gzip >bomb"}));
    CHECK_REFUSED(import_path(box, "bomb"), "times its size");
  }

  void an_import_can_be_cancelled_at_each_report_of_progress() {
    const Sandbox box;
    QByteArrayList events;
    for (int i = 0; i < 40; ++i)
      events.append("'ph':'X','name':'a','dur':1,'ts':" + QByteArray::number(i) + "e6");
    box.write("input", trace_of(events));
    for (std::size_t allowed = 0;; ++allowed) {
      std::vector<double> shares;
      try {
        importing::import_file(
            {.input = box.path("input"), .output = box.path(), .progress = [&](double share) {
               shares.push_back(share);
               return shares.size() <= allowed;
             }});
      } catch (const Cancelled&) {
        QCOMPARE(files_in(box), QStringList{"input"});
        continue;
      }
      QVERIFY(shares.size() > 2 && std::is_sorted(shares.begin(), shares.end()) && shares.back() == 1);
      break;
    }
    QVERIFY(importing::is_session(box.path()) && !importing::is_session(box.path("input")));
    CHECK_REFUSED(box.run({"cyclescope", "import", "input", "-o", Sandbox::session}), "use -f");
    CHECK_REFUSED(box.run({"cyclescope", "import", "input", "-f", "-o", "./input"}), "is the file to import");
    box.write("half", box.read(Sandbox::session).left(5000));
    QVERIFY(importing::is_session(box.path("half")));
  }

  void a_signal_ends_an_import_and_leaves_nothing() {
    const Sandbox box;
    const auto process = box.start({"cyclescope", "import", "-", "-o", Sandbox::session});
    QTRY_VERIFY_WITH_TIMEOUT(!files_in(box).empty(), 30'000);
    send_signal(*process, SIGTERM);
    process->closeWriteChannel();
    CHECK_CONTAINS(finish(*process).err, "cancelled");
    QCOMPARE(files_in(box), QStringList());
  }

  void sorting_on_disk_is_stable() {
    const Sandbox box;
    std::mt19937 random(1);
    importing::ExternalSort<Keyed> sort(box.path(), 30'000);
    std::vector<Keyed> expected;
    for (int i = 0; i < 200'000; ++i)
      sort.add(expected.emplace_back(Keyed{static_cast<int>(random() % 5000), i}));
    std::stable_sort(expected.begin(), expected.end());
    std::vector<Keyed> sorted;
    sort.drain([&](const Keyed& item) { sorted.push_back(item); });
    QVERIFY(sorted == expected);
  }

  void the_real_clang_is_read() {
    if (QStandardPaths::findExecutable("clang++").isEmpty()) QSKIP("clang++ is not installed");
    const Sandbox box;
    box.write("a.cpp",
              "template <int n> constexpr int f = n + f<n - 1>;\ntemplate <> constexpr int f<0> = 0;\nint x "
              "= f<20>;");
    CHECK_SUCCEEDS(
        box.run({"clang++", "-std=c++17", "-c", "-ftime-trace", "-ftime-trace-granularity=0", "a.cpp"}));
    CHECK_SUCCEEDS(import_path(box, "a.json"));
    QMap<QString, qint64> totals;
    for (const auto& event : QJsonDocument::fromJson(box.read("a.json"))["traceEvents"].toArray()) {
      const QJsonObject object = event.toObject();
      if (object["ph"] == "X") totals[object["name"].toString()] += 1000 * object["dur"].toInteger();
    }
    const Rows scopes = box.report("scopes");
    for (const QString& name : totals.keys()) QCOMPARE(scopes.integer(name, "total_ns"), totals[name]);
    QVERIFY(scopes.integer("ExecuteCompiler", "self_ns") < scopes.integer("ExecuteCompiler", "total_ns"));
  }

  void exporting_and_importing_keeps_counts_and_totals_data() {
    QTest::addColumn<QStringList>("range");
    QTest::newRow("whole") << QStringList();
    QTest::newRow("a range") << QStringList{"--from", "1", "--to", "2.5"};
  }

  void exporting_and_importing_keeps_counts_and_totals() {
    QFETCH(QStringList, range);
    const Sandbox before;
    const Sandbox after;
    make_session(before.path());
    CHECK_SUCCEEDS(before.run(QStringList{"cyclescope", "export", Sandbox::session, "-o", "t.json"} + range));
    QVERIFY(QJsonDocument::fromJson(before.read("t.json"))["traceEvents"].toArray().size() > 100);
    CHECK_SUCCEEDS(import_path(after, before.file("t.json")));
    const auto same = [&](const char* table, const char* columns) {
      QStringList ours = columns_of(before.report(table, range), columns).split("; ");
      QStringList theirs = columns_of(after.report(table), columns).split("; ");
      ours.sort();
      theirs.sort();
      QCOMPARE(theirs, ours);
    };
    same("scopes",
         range.empty() ? "name count total_ns self_ns busy_ns min_ns max_ns" : "name count total_ns max_ns");
    same("counters", "name kind samples total max");
    same("events", "type text thread thread_name");
    CHECK_REFUSED(before.run({"cyclescope", "export", Sandbox::session, "-o", "t.json"}), "use -f");
    CHECK_REFUSED(before.run({"cyclescope", "export", Sandbox::session, "-o", "t.txt"}), "ends in .json");
  }

  void spans_folded_calls_and_odd_names_come_back_from_an_export() {
    const Sandbox box;
    CHECK_SUCCEEDS(import_text(
        box, trace_of({"'ph':'b','name':'a\\'\\n\\\\','id':1,'ts':0", "'ph':'e','id':1,'ts':7",
                       "'ph':'B','name':'b','ts':1",
                       "'ph':'M','name':'cyclescope_folded_calls','args':{'name':'b','from_ns':5,'to_ns':900,"
                       "'count':4,'total_ns':100,'self_ns':90,'min_ns':20,'max_ns':30}"})));
    const Result exported = box.run({"cyclescope", "export", Sandbox::session, "-o", "t.json"});
    CHECK_CONTAINS(exported.err, "4 calls are known only by their totals");
    CHECK_SUCCEEDS(import_path(box, "t.json"));
    QCOMPARE(columns_of(box.report("scopes"), "name count total_ns max_ns folded unfinished"),
             "a\"\n\\|1|7000|7000|0|0; b|4|100|30|4|1");
  }

  void the_manuals_examples_read_a_session() {
    const Sandbox box;
    const MadeSession made = make_session(box.path("run.cyclescope"));
    const auto calls = std::count_if(made.calls.begin(), made.calls.end(),
                                     [](const Call& call) { return call.name == NameId{0}; });
    QFile manual(SOURCE_DIR "/docs/session-format.md");
    QVERIFY(manual.open(QIODevice::ReadOnly));
    const QString text =
        QString::fromUtf8(manual.readAll()).section("## Reading a session", 1).section("\n## ", 0, 0);
    for (const auto& [language, program] : {std::pair{"sh", "sqlite3"}, std::pair{"python", "python3"}}) {
      if (QStandardPaths::findExecutable(program).isEmpty())
        QSKIP(qPrintable(QString(program) + " is not installed"));
      const QString example = text.section(QString("```%1\n").arg(language), 1).section("```", 0, 0);
      const Result result = box.run(QString(language) == "sh" ? QStringList{"sh", "-ec", example}
                                                              : QStringList{program, "-c", example});
      CHECK_SUCCEEDS(result);
      QVERIFY2(result.out.contains(QRegularExpression(QString("scope 0\\W+%1\\b").arg(calls))),
               qPrintable(result.out));
      CHECK_CONTAINS(result.out, "faults");
    }
  }
};

QTEST_GUILESS_MAIN(TestTraces)
#include "test_traces.moc"
