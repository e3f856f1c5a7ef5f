#include "support/imports.hpp"

#include <QStandardPaths>

using namespace cs::test;

class TestPerfStat : public QObject {
  Q_OBJECT

  static bool has_perf(const Sandbox& box) {
    return !QStandardPaths::findExecutable("perf").isEmpty() &&
           box.run({"perf", "stat", "-e", "page-faults", "true"}).status == 0;
  }

 private Q_SLOTS:
  void each_layout_gives_its_samples_data() {
    QTest::addColumn<QByteArray>("text");
    QTest::addColumn<QString>("samples");
    const auto row = [](const char* name, const QByteArray& text, const char* samples) {
      QTest::newRow(name) << text << samples;
    };
    const auto report = [](const QByteArray& lines) {
      return " Performance counter stats for './a':\n\n" + lines + "\n\n  2,000000000 seconds time elapsed\n";
    };
    const char* both = "2000000000|task-clock|-|1234560000|1; 2000000000|cycles|-|1234567|0.5";
    row("English", report("1,234.56 msec task-clock # 1.0 CPUs\n1,234,567   cycles # 1.2 GHz (50.00%)"),
        both);
    row("German", report("1.234,56 msec task-clock\n1.234.567   cycles   (50,00%)"), both);
    row("French", report("1\u202f234,56 msec task-clock\n1 234 567   cycles   (50,00%)"), both);
    row("Swiss", report("1’234.56 msec task-clock\n1'234'567   cycles   (50.00%)"), both);
    row("Indian", report("1,234.56 msec task-clock\n12,34,567   cycles   (50.00%)"), both);
    row("perf 3", report("1234.560000 task-clock # 1 CPUs\n1,234,567 cycles # 1 GHz [50.00%]"), both);
    row("perf 4", report("1234.560000   task-clock (msec)\n1,234,567   cycles ( +-  7.70% ) (50.00%)"), both);
    row("the share on the next line",
        report("1234.56 msec task-clock\n1234567   cycles # 1 GHz\n     # 0.5 stalled  (50.00%)"), both);
    row("one separator groups", report("1.234   cs\n5,678   faults"),
        "2000000000|cs|-|1234|1; 2000000000|faults|-|5678|1");
    row("a cgroup and a unit", report("7      cs    web\n2.50 Joules power/energy-pkg/"),
        "2000000000|cs web|-|7|1; 2000000000|power/energy-pkg/|-|2.5|1");
    row("threads", report("  Web Content-12   5   cs\n  7z-13   6   cs"),
        "2000000000|cs|Web Content-12|5|1; 2000000000|cs|7z-13|6|1");
    row("cores", "#  time core cpus counts unit events\n 0.500000000 S0-D0-C1   2   1,000   cs\n",
        "500000000|cs|S0-D0-C1|1000|1");
    row("the program's output", "10 files copied\n3,4,x,y\ncopying...     1.000000000,5,,cs,9,100.00,,\n",
        "1000000000|cs|-|5|1");
    row("colours", report("\033[1m5\033[m   cs  # \033[31m 9%\033[m (50.00%)\033[0m"),
        "2000000000|cs|-|5|0.5");
    row("a time is never a value", "1.000000000,CPU0,n/a,msec,cs,9,100.00\n2.000000000,CPU0,1,,cs,9,100.00\n",
        "2000000000|cs|CPU0|1|1");
    row("another unit", "1.000000000,2,MiB,a,9,100.00\n2.000000000,1,MB,a,9,100.00\n", "1000000000|a|-|2|1");
    row("commas in an event", "1.000000000,7,,cpu/event=0x3c,umask=0/u,2.50%,9,25.00,1.5,GHz\n",
        "1000000000|cpu/event=0x3c,umask=0/u|-|7|0.25");
    row("decimal commas among commas", "1.000000000,S0,2,10,25,msec,cpu-clock,9,50,00,1,0,CPUs utilized\n",
        "1000000000|cpu-clock|S0|10250000|0.5");
    row("a colon", "1.000000000:5::cycles:u:9:100.00::\n", "1000000000|cycles:u|-|5|1");
    row("a long separator", "1.000000000 | 5 |  | cs | 9 | 100.00 |  | \n", "1000000000|cs|-|5|1");
    row("a spreadsheet", "Run 1;;;\r\n;;;\r\n\"1,5\";CPU0;1010,8;msec;cpu-clock;9;100;;\r\n",
        "1500000000|cpu-clock|CPU0|1010800000|1");
    row("no run times", "1.500000,task-clock\n12,cycles\n",
        "1000000000|task-clock|-|1500000|1; 1000000000|cycles|-|12|1");
    row("a clock in ns", "1.000000000,2206,,task-clock,2206,100.00,,\n", "1000000000|task-clock|-|2206|1");
    row("appended reports",
        "1,,cs,9,100.00,,\n2,,faults,9,100.00,,\n3,,cs,9,100.00,,\n4,,faults,9,100.00,,\n",
        "1000000000|cs|-|1|1; 1000000000|faults|-|2|1; 2000000000|cs|-|3|1; 2000000000|faults|-|4|1");
    row("appended intervals", "2.000000000,1,,cs,9,100.00,,\n1.000000000,2,,cs,9,100.00,,\n",
        "2000000000|cs|-|1|1; 3000000000|cs|-|2|1");
    row("an event twice", "1.000000000,1,,cs,9,100.00,,\n1.000000000,2,,cs,9,100.00,,\n",
        "1000000000|cs|-|1|1; 1000000000|cs (2)|-|2|1");
    row("JSON with decimal commas",
        R"({"interval" : 1.000000000, "cpu" : "3", "counter-value" : "1,500000", "unit" : "msec", )"
        R"("event" : "cpu-clock", "pcnt-running" : 50,00, "metric-value" : nan, "metric-unit" : ""})",
        "1000000000|cpu-clock|CPU3|1500000|0.5");
    row("more digits than a double",
        R"({"counter-value" : "9007199254740993.000000", "unit" : "", "event" : "a"})",
        "1000000000|a|-|9007199254740993|1");
  }

  void each_layout_gives_its_samples() {
    QFETCH(QByteArray, text);
    QFETCH(QString, samples);
    const Sandbox box;
    CHECK_SUCCEEDS(import_text(box, text));
    QCOMPARE(columns_of(box.report("samples"), "time_ns name instance value coverage"), samples);
  }

  void a_rare_number_format_is_refused_with_its_line() {
    const Sandbox box;
    for (const QByteArray count : {"1,2345", "1,2345,6789", "12\u066C345", "1\u066B50"}) {
      CHECK_REFUSED(
          import_text(box, " Performance counter stats for './a':\n7   cs\n" + count + "   cycles\n"),
          "line 3: the count '" + QString(count) + "' is in a number format that cannot be imported");
    }
    CHECK_REFUSED(import_text(box, "135\u066B19,msec,task-clock,135186400,100\u066B00,,\n"), "LC_ALL=C");
  }

  void a_count_that_is_missing_is_not_zero_and_a_lost_turn_is_a_loss() {
    const Sandbox box;
    CHECK_SUCCEEDS(import_text(
        box,
        "1.000000000,10,,cs,9,100.00,,\n1.000000000,10,,branches,9,100.00,,\n"
        "1.000000000,<not supported>,,cycles,0,100.00,,\n"
        "2.000000000,<not counted>,,cs,0,100.00,,\n2.000000000,<not counted>,,branches,0,0.00,,\n"));
    QCOMPARE(columns_of(box.report("counters"), "name samples total coverage status"),
             "cs|1|10|1|ok; branches|1|20|0.5|estimated; cycles|0|-|0|not supported where perf ran");
    CHECK_CONTAINS(box.report("counters").named("branches")["note"].toString(), "scaled up");
    QCOMPARE(columns_of(box.report("losses"), "kind count"), "not-counted|1");
  }

  void lines_that_are_left_out_are_counted_with_their_place() {
    const Sandbox box;
    CHECK_SUCCEEDS(import_text(box,
                               "hello\n1.000000000,1,,cycles,9,100.00,,\n1.000000000,,,,,,0.5,stalled\n"
                               "2.000000000,x1,,cycles,9,100.00,,\n3.000000000,1,,cyc"));
    const Rows losses = box.report("losses");
    QCOMPARE(columns_of(losses, "kind count"), "cut-off|1; damaged-lines|1; other-lines|1");
    CHECK_CONTAINS(losses.named("damaged-lines")["detail"].toString(), "(line 4)");
    QCOMPARE(columns_of(box.report("counters"), "name total"), "cycles|1");
  }

  void a_report_of_unknown_length_gives_no_rates() {
    const Sandbox box;
    CHECK_SUCCEEDS(import_text(box, "8,,cs,9,100.00,,\n", {"-m", "rate = cs / duration"}));
    QCOMPARE(box.info("axis"), "report order");
    QVERIFY(box.report("counters").named("rate")["total"].isNull());
    CHECK_SUCCEEDS(import_text(box, "8,,cs,9,100.00,,\n4000000000,ns,duration_time,9,100.00,,\n",
                               {"-m", "rate = cs / duration"}));
    QCOMPARE(box.report("counters").integer("rate", "total"), 2);
  }

  void the_real_perf_is_read_in_other_locales() {
    Sandbox box;
    if (!has_perf(box)) QSKIP("perf is not installed, or may not count here");
    if (!QFile::exists("/usr/share/i18n/locales/de_DE")) QSKIP("the sources of locales are not installed");
    box.set_variable("LOCPATH", box.file(""));
    for (const char* locale : {"de_DE", "fr_FR"}) {
      CHECK_SUCCEEDS(box.run({"localedef", "-i", locale, "-f", "ISO-8859-1", box.file(locale)}));
      box.set_variable("LC_ALL", locale);
      for (const char* layout : {"-B", "-x,", "-j"}) {
        const Result perf =
            box.run({"perf", "stat", "-o", "log", layout, "-e", "task-clock,duration_time", "sleep", "0.2"});
        if (perf.status != 0) QSKIP(qPrintable("this perf lacks the layout: " + perf.err.left(200)));
        CHECK_SUCCEEDS(import_path(box, "log"));
        const Rows counters = box.report("counters");
        QVERIFY2(box.report("losses").empty() && counters.size() >= 2, box.read("log"));
        // A misread separator is a factor of 1,000. perf's clock may start well after the sleep has.
        CHECK_BETWEEN(counters[1]["total"].toDouble(), 1e7, 1e10);
        CHECK_BETWEEN(counters[0]["total"].toDouble(), 1e5, counters[1]["total"].toDouble());
      }
    }
  }

  void the_real_perf_is_read_in_each_mode_data() {
    QTest::addColumn<QString>("options");
    for (const char* layout : {"", "-x,", "-x;", "-x:", "-j"}) {
      for (const char* mode :
           {"", "-r 2", "-I 20 --summary", "-a -A -I 20", "-a --per-core", "-a --per-socket"})
        QTest::addRow("%s %s", layout, mode) << QString(layout) + " " + mode;
    }
  }

  // The two events are one by different names, so every layout has to give them the same total.
  void the_real_perf_is_read_in_each_mode() {
    QFETCH(QString, options);
    Sandbox box;
    box.set_variable("LC_ALL", "C");
    if (!has_perf(box)) QSKIP("perf is not installed, or may not count here");
    const QStringList words = options.split(' ', Qt::SkipEmptyParts);
    if (words.contains("-a") && box.run({"perf", "stat", "-a", "-e", "cs", "true"}).status != 0)
      QSKIP("perf may not count the whole machine");
    const Result perf = box.run(
        QStringList{"perf", "stat", "-e", "{page-faults,software/config=2,period=1000000/},task-clock"} +
        words + QStringList{"sh", "-c", "echo 12 things done >&2; sleep 0.05"});
    if (perf.status != 0) QSKIP(qPrintable("this perf lacks the mode: " + perf.err.left(200)));
    CHECK_SUCCEEDS(import_text(box, perf.err.toUtf8()));
    const Rows counters = box.report("counters");
    QVERIFY2(counters.size() >= 3 &&
                 counters[1]["name"].toString().startsWith("software/config=2,period=1000000/"),
             qPrintable(perf.err));
    const double faults = counters[0]["total"].toDouble();
    CHECK_BETWEEN(faults, 20, 1e7);
    if (!words.contains("-a")) QCOMPARE(counters[1]["total"].toDouble(), faults);
    QCOMPARE(counters[2]["unit"], "ns");
    CHECK_BETWEEN(counters[2]["total"].toDouble(), 1e5, 1e13);
    QCOMPARE(counters[0]["instances"].isNull(), !words.contains("-a"));
    QCOMPARE(columns_of(box.report("losses"), "kind"), "other-lines");
    if (words.contains("--summary")) CHECK_CONTAINS(box.info("import_notes").toString(), "summary");
  }
};

QTEST_GUILESS_MAIN(TestPerfStat)
#include "test_perf_stat.moc"
