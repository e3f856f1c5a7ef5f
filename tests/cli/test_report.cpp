#include "support/made_session.hpp"
#include "support/sandbox.hpp"

using namespace cs::test;

class TestReport : public QObject {
  Q_OBJECT

  [[nodiscard]] Result report(const QStringList& arguments) const {
    return box_.run(QStringList{"cyclescope", "report", Sandbox::session} + arguments);
  }

  Sandbox box_;
  MadeSession made_ = make_session(box_.path());

 private Q_SLOTS:
  // Scripts are written against these, so they never change.
  void each_table_starts_with_its_published_columns_data() {
    QTest::addColumn<QString>("columns");
    QTest::newRow("scopes")
        << "name,count,total_ns,self_ns,busy_ns,mean_ns,stddev_ns,min_ns,p50_ns,p90_ns,p99_ns,p999_ns,max_ns,"
           "mean_clock_cycles,max_clock_cycles,unfinished,folded,file,line";
    QTest::newRow("counters") << "name,kind,unit,samples,total,mean,min,max,coverage,status";
    QTest::newRow("samples") << "time_ns,name,instance,value,coverage";
    QTest::newRow("events") << "time_ns,elapsed_ns,cost_ns,step_ns,type,thread,text,pid,thread_name";
    QTest::newRow("event-types") << "type,count,mean_cost_ns,p50_cost_ns,p99_cost_ns,max_cost_ns,total_step_"
                                    "ns,mean_step_ns,p99_step_ns,max_step_ns";
    QTest::newRow("histogram") << "low_ns,high_ns,count";
    QTest::newRow("worst") << "name,start_ns,duration_ns,thread,on_cpu_ns,preempted_ns,blocked_ns,page_"
                              "faults,cause,where,pid,thread_name";
    QTest::newRow("calls") << "name,start_ns,duration_ns,thread,depth,pid,thread_name";
    QTest::newRow("losses") << "kind,count,detail";
    QTest::newRow("info") << "key,value";
  }
  void each_table_starts_with_its_published_columns() {
    QFETCH(QString, columns);
    const QString table = QTest::currentDataTag();
    const QString csv = report(QStringList{"--table", table, "--format", "csv", "--limit", "2"} +
                               (table == "histogram" ? QStringList{"--name", "tick"} : QStringList()))
                            .out;
    QCOMPARE(csv.left(columns.size()), columns);
    QCOMPARE(csv.count("\r\n"), table == "losses" ? 1 : 3);
  }

  void a_range_is_in_seconds_to_the_nanosecond() {
    const auto seconds = [&](std::size_t call) {
      return QString("%1.%2")
          .arg(made_.calls[call].end_ns() / 1'000'000'000)
          .arg(made_.calls[call].end_ns() % 1'000'000'000, 9, 10, QChar('0'));
    };
    const Rows calls = box_.report("calls", {"--from", seconds(700), "--to", seconds(1200)});
    QCOMPARE(calls.size(), 500);
    QCOMPARE(calls.front()["start_ns"].toInteger(), made_.calls[700].start_ns);
  }

  void a_histogram_holds_each_call_in_its_bin() {
    const Rows calls = box_.report("calls", {"--name", "scope 1"});
    qint64 total = 0;
    for (const QJsonObject& bin : box_.report("histogram", {"--name", "scope 1"})) {
      const auto is_inside = [&](const QJsonObject& call) {
        return bin["low_ns"].toInteger() <= call["duration_ns"].toInteger() &&
               call["duration_ns"].toInteger() < bin["high_ns"].toInteger();
      };
      QCOMPARE(bin["count"].toInteger(), std::count_if(calls.begin(), calls.end(), is_inside));
      total += bin["count"].toInteger();
    }
    QCOMPARE(total, calls.size());
  }

  void events_as_text_line_up() {
    const QStringList lines = report({"--table", "events"}).out.split('\n', Qt::SkipEmptyParts);
    QCOMPARE(lines.size(), std::ssize(made_.events) + 1);
    CHECK_CONTAINS(lines[0], QRegularExpression("Elapsed µs +Cost µs +Type +Text"));
    for (const QString& line : lines.mid(1)) QCOMPARE(line.indexOf("event "), lines[0].indexOf("Text"));
  }

  void bad_usage_names_its_cause_data() {
    QTest::addColumn<QStringList>("arguments");
    QTest::addColumn<QString>("message");
    QTest::newRow("table") << QStringList{"--table", "scoops"} << "'scoops'";
    QTest::newRow("format") << QStringList{"--format", "xml"} << "'xml'";
    QTest::newRow("name") << QStringList{"--name", "scope1"} << "Did you mean 'scope 1'";
    QTest::newRow("no name") << QStringList{"--table", "histogram"} << "--name";
    QTest::newRow("backwards") << QStringList{"--from", "2", "--to", "1"} << "earlier";
    QTest::newRow("time") << QStringList{"--from", "nan"} << "'nan'";
    QTest::newRow("limit") << QStringList{"--limit", "-1"} << "'-1'";
  }
  void bad_usage_names_its_cause() {
    QFETCH(QStringList, arguments);
    QFETCH(QString, message);
    const Result result = report(arguments);
    QCOMPARE(result.status, 2);
    QCOMPARE(result.out, "");
    CHECK_CONTAINS(result.err, message);
  }

  void output_that_cannot_be_written_is_an_error() {
    const Result result = box_.run({"sh", "-c", "cyclescope report s.cyclescope > /dev/full"});
    QCOMPARE(result.status, 2);
    CHECK_CONTAINS(result.err, "No space left");
  }

  void a_session_can_be_read_while_it_is_recorded() {
    const Sandbox box;
    const auto recorder = box.start(Sandbox::record_command({"--", "known_scopes", "flood", "1000"}));
    recorder->write("\n");
    await_line(*recorder, "done");
    QTRY_COMPARE_WITH_TIMEOUT(box.report("scopes").integer("flood", "count"), 1000, patience_ms);
    QCOMPARE(box.info("state"), "recording");
    CHECK_CONTAINS(box.run(Sandbox::record_command({"--", "true"})).err, "being recorded");
    QCOMPARE(finish(*recorder).status, 0);
  }

  void every_command_has_help_with_examples() {
    QList<QStringList> commands{{"cyclescope"}};
    for (const char* name : {"record", "report", "compare", "check", "query", "import", "export", "list"})
      commands.append(QStringList{"cyclescope", name});
    if (QFile::exists(BUILD_DIR "/bin/cyclescope-gui")) commands.append(QStringList{"cyclescope-gui"});
    for (const QStringList& command : commands) {
      const Result result = box_.run(command + QStringList{"--help"});
      QCOMPARE(result.status, 0);
      CHECK_CONTAINS(result.out, "Examples:\n  " + command.front());
    }
    QCOMPARE(box_.run({"cyclescope", "--version"}).out, "cyclescope " CYCLESCOPE_VERSION "\n");
    QCOMPARE(box_.run({"cyclescope"}).status, 2);
  }
};

QTEST_GUILESS_MAIN(TestReport)
#include "test_report.moc"
