// The formula language, and formulas on real sessions.
#include "formula/formula_set.hpp"
#include "formula/presets.hpp"
#include "probe/core/event_names.hpp"
#include "support/imports.hpp"
#include "support/property.hpp"
#include "support/sandbox.hpp"
#include "support/scripted_session.hpp"

using namespace cs;
using namespace cs::test;

namespace {

// The last formula's value, "missing", or the error.
QString last_of(const std::vector<std::string>& definitions) {
  static const std::map<std::string, formula::Operand> operands{
      {"a", {6}},
      {"b", {4}},
      {"a-b", {100}},
      {"queue depth", {9}},
      {"gone", {}},
      {"X", {12, {{true, 1}, {true, 2}, {false, {}}, {true, 9}}}},
      {"holed", {{}, {{true, 1}, {true, {}}}}}};
  std::vector<std::string> names;
  names.reserve(operands.size());
  for (const auto& [name, operand] : operands) names.push_back(name);
  std::optional<double> value;
  const QString error = error_of([&] {
    std::vector<Formula> formulas;
    std::transform(definitions.begin(), definitions.end(), std::back_inserter(formulas),
                   formula::split_definition);
    const formula::FormulaSet set(formulas, names);
    set.check();
    value = set.evaluate(set.size() - 1, operands, 0.5);
  });
  return value ? QString::number(*value, 'g', 17) : error.isEmpty() ? "missing" : error;
}

QString result_of(const std::string& text) { return last_of(std::vector{"f=" + text}); }

}  // namespace

class TestFormulas : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void each_form_has_its_value() {
    for (const auto& [text, value] : std::map<std::string, double>{{"1+2*3", 7},
                                                                   {"(1+2)*3", 9},
                                                                   {"10 - 4 - 3", 3},
                                                                   {"24/4/2", 3},
                                                                   {"7/2", 3.5},
                                                                   {"2*-a", -12},
                                                                   {"--.5", 0.5},
                                                                   {"1e3", 1000},
                                                                   {"pow(2,b+1)", 32},
                                                                   {"xor(a,3)", 5},
                                                                   {"a - b", 2},
                                                                   {"a-b", 100},
                                                                   {"a-(b)", 2},
                                                                   {"`queue depth`/3", 3},
                                                                   {"a/duration", 12},
                                                                   {"X", 12},
                                                                   {"X[3]", 9},
                                                                   {"sum(X)", 12},
                                                                   {"avr(X)", 4},
                                                                   {"min(X)", 1},
                                                                   {"max(X)", 9},
                                                                   {"sum(X,2)", 3},
                                                                   {"reduce(X,max)", 9},
                                                                   {"avr(a)", 6},
                                                                   {"a[0]", 6},
                                                                   {"holed[0]", 1},
                                                                   {"100*sum(X,2)/(sum(X,2)+X[3])", 25}}) {
      QCOMPARE(text.c_str() + (" is " + result_of(text)), text.c_str() + (" is " + QString::number(value)));
    }
  }

  void what_cannot_be_worked_out_is_missing() {
    for (const char* text : {"a/0", "0/0", "1/(1/0)", "gone*0", "pow(gone,0)", "pow(-1,.5)", "pow(10,400)",
                             "X[2]", "X[4]", "sum(X,5)", "max(holed)", "xor(-1,1)"}) {
      QCOMPARE(text + (" is " + result_of(text)), text + QString(" is missing"));
    }
  }

  void a_mistake_gives_its_position_and_the_nearest_name() {
    for (const auto& [text, part] : std::map<std::string, QString>{
             {"a +", "position 4: it ends where"},
             {"(a", "position 3: a ')' is missing"},
             {"a)", "position 2: this ')' closes nothing"},
             {"a b", "position 3: an operator is missing"},
             {"a ^ 2", "position 3: '^' means a power to some and XOR to others; write pow(a,b) or xor(a,b)"},
             {"1 + holes", "position 5: there is no counter or formula named 'holes'. Did you mean 'holed'"},
             {"b-a", "To subtract, put spaces"},
             {"avg(X)", "Did you mean 'avr'"},
             {"sum(X+1)", "takes one counter's name"},
             {"`µµ` ?", "position 6:"},
             {"`a", "backtick is not closed"},
             {"1e999", "out of range"},
             {"f+1", "cycle"}}) {
      CHECK_CONTAINS(result_of(text), part);
    }
  }

  void formulas_name_each_other_but_not_in_a_cycle() {
    QCOMPARE(last_of({"g = h*2", "h = a+1", "`i j` = g+h"}), "21");
    CHECK_CONTAINS(last_of({"g = h", "h = i", "i = g"}), "part of a cycle");
    CHECK_CONTAINS(last_of({"g = 1", "a = 1"}), "name of a counter");
    CHECK_CONTAINS(last_of({"g = 1", "p99_ns = 1"}), "name of a column");
    CHECK_CONTAINS(last_of({"g = 1", "a + 1"}), "NAME=FORMULA");
  }

  void the_limits_are_200_deep_and_64_kib() {
    const auto nested = [](std::size_t depth) {
      return std::string(depth, '(') + "a" + std::string(depth, ')');
    };
    QCOMPARE(result_of(nested(200)), "6");
    CHECK_CONTAINS(result_of(nested(201)), "nested more than 200 deep");
    CHECK_CONTAINS(result_of(std::string(60'000, '-') + "1"), "nested more than 200 deep");
    std::string ones = "01";
    while (ones.size() < 65'536) ones += "+1";
    QCOMPARE(result_of(ones), "32768");
    CHECK_CONTAINS(result_of("0" + ones), "longer than 64 KiB");
  }

  void a_chain_of_formulas_has_the_same_limit_in_either_order() {
    for (const int length : {200, 201}) {
      std::vector<std::string> chain{"f0 = 1"};
      for (int i = 1; i <= length; ++i)
        chain.push_back(fmt::format("f{} = (f{} + f{}) / 2", i, i - 1, i - 1));
      for (int order = 0; order < 2; ++order, std::reverse(chain.begin(), chain.end())) {
        if (length == 200) QCOMPARE(last_of(chain), "1");
        if (length == 201) CHECK_CONTAINS(last_of(chain), "more than 200 deep");
      }
    }
  }

  void a_range_is_worked_out_from_its_totals_and_formulas_are_saved() {
    const Sandbox box;
    box.record({"-I", "5", "-e", "resident-memory", "-m", "cost = task-clock / page-faults", "--",
                "known_plain", "pages", "5000"});
    for (const QStringList& range : {QStringList{}, QStringList{"--to", "0.2"}}) {
      const Rows rows = box.report("counters", range + QStringList{"-m", "mb = resident-memory / 1e6"});
      const auto figure = [&](const char* name, const char* column) {
        return rows.named(name)[column].toDouble();
      };
      QCOMPARE(rows.named("cost")["kind"], "formula");
      QVERIFY(figure("cost", "total") > 0);
      QCOMPARE(figure("cost", "total"), figure("task-clock", "total") / figure("page-faults", "total"));
      QCOMPARE(figure("mb", "total"), figure("resident-memory", "mean") / 1e6);
    }
    // While it sleeps there are no faults to divide by.
    const Rows faults = box.report("samples", {"--name", "page-faults"});
    const Rows costs = box.report("samples", {"--name", "cost"});
    QCOMPARE(costs.size(), faults.size());
    int gaps = 0;
    for (qsizetype i = 0; i < costs.size(); ++i) {
      QCOMPARE(costs[i]["value"].isNull(), faults[i]["value"] == 0);
      gaps += costs[i]["value"].isNull() ? 1 : 0;
    }
    QVERIFY(gaps > 0);
  }

  void a_counter_that_ran_for_less_time_is_scaled_and_marked() {
    const Sandbox box;
    Script script;
    const CounterId always = script.builder.add_counter({.name = "always"});
    const CounterId late = script.builder.add_counter({.name = "late"});
    for (script.now_ns = second; script.now_ns <= 4 * second; script.now_ns += second) {
      script.builder.add_sample({always, script.now_ns, second, 10});
      if (script.now_ns == 4 * second) script.builder.add_sample({late, script.now_ns, second, 30});
    }
    script.save(box.path());
    const QStringList ratio{"-m", "ratio = late / always", "--name", "ratio"};
    QCOMPARE(columns_of(box.report("counters", ratio), "total coverage status"), "3|0.25|estimated");
    QCOMPARE(columns_of(box.report("counters", ratio + QStringList{"--from", "3.5"}), "total status"),
             "3|ok");
    QCOMPARE(columns_of(box.report("counters", {"-m", "x = 2 * always", "--name", "x"}), "total mean max"),
             "80|20|20");
    CHECK_CONTAINS(
        box.run({"cyclescope", "check", Sandbox::session, "-m", ratio[1], "--budget", "ratio<4"}).out,
        "as an estimate");
  }

  void a_counter_answers_to_its_generic_name_unless_two_could() {
    const Sandbox box;
    CHECK_SUCCEEDS(import_text(box,
                               "200,,cpu-cycles:u,1,100.00,,\n500,,instructions,1,100.00,,\n"
                               "1,,branches:u,1,100.00,,\n1,,branches:k,1,100.00,,\n"));
    QCOMPARE(box.report("counters", {"-m", "ipc"}).named("ipc")["total"], 2.5);
    CHECK_REFUSED(box.run({"cyclescope", "report", Sandbox::session, "-m", "x = branches"}), "branches:");
  }

  void a_hybrid_logs_event_is_the_sum_of_its_types_of_core_data() {
    QTest::addColumn<QByteArray>("log");
    QTest::addColumn<QString>("expected");
    const auto log = [](const char* core_time, const char* atom_time) {
      return QByteArray("4000,,cpu_core/cpu-cycles/u,") + core_time + ",,\n2000,,cpu_atom/cpu-cycles/u," +
             atom_time + ",,\n";
    };
    QTest::newRow("a program, which perf scales") << log("750,75.00", "250,25.00") << "3500|ok";
    QTest::newRow("a program, multiplexed") << log("375,37.50", "125,12.50") << "3500|estimated";
    QTest::newRow("the machine") << log("1200,100.00", "1000,100.00") << "6000|ok";
    QTest::newRow("the machine, multiplexed") << log("600,50.00", "400,50.00") << "6000|estimated";
    QTest::newRow("the machine, multiplexed, with as many CPUs of each type")
        << "8.00,msec,cpu-clock,1000,100.00,,\n" + log("500,50.00", "500,50.00") << "6000|estimated";
    QTest::newRow("an unused type") << QByteArray(
                                           "<not counted>,,cpu_atom/cycles/,0,0.00,,\n"
                                           "4000,,cpu_core/cycles/,9,100.00,,\n")
                                    << "4000|ok";
  }
  void a_hybrid_logs_event_is_the_sum_of_its_types_of_core() {
    QFETCH(QByteArray, log);
    QFETCH(QString, expected);
    const Sandbox box;
    CHECK_SUCCEEDS(import_text(box, log));
    QCOMPARE(columns_of(box.report("counters", {"-m", "x = cycles", "--name", "x"}), "total status"),
             expected);
  }

  void every_alias_that_can_be_recorded_answers_to_its_generic_name() {
    for (const cyclescope::perf::GenericEvent& event : cyclescope::perf::generic_events) {
      if (event.alias.empty()) continue;
      const Sandbox box;
      CHECK_SUCCEEDS(import_text(box, fmt::format("7,,{},1,100.00,,\n", event.alias).c_str()));
      const QString formula = QString::fromStdString(fmt::format("x = {}", event.name));
      QCOMPARE(box.report("counters", {"-m", formula}).named("x")["total"], 7);
    }
  }

  void an_index_is_the_same_thread_for_every_counter() {
    const Sandbox box;
    Script script;
    const CounterId time = script.builder.add_counter({.name = "time"});
    const CounterId faults = script.builder.add_counter({.name = "faults"});
    for (const auto& [whole, thread, value] :
         {std::tuple{time, "a-1", 10}, {time, "b-2", 20}, {faults, "b-2", 200}, {faults, "a-1", 50}}) {
      Counter part = script.builder.counters()[index_of(whole)];
      part.whole = whole;
      part.instance = thread;
      script.builder.add_sample({script.builder.add_counter(part), second, second, value});
    }
    script.builder.add_sample({time, second, second, 30, 1, true});
    script.builder.add_sample({faults, script.now_ns = second, second, 250, 1, true});
    script.save(box.path());
    QCOMPARE(box.report("counters", {"-m", "x = faults[0] / time[0]"}).integer("x", "total"), 5);
  }

  void no_formula_can_take_the_name_of_a_column_of_the_scopes() {
    const Sandbox box;
    Script script;
    script.call("step", 1);
    script.save(box.path());
    for (const QString& column : box.report("scopes").front().keys())
      QVERIFY2(formula::is_column_name(column.toStdString()), qPrintable(column));
  }

  void a_wrong_formula_stops_a_recording_before_it_starts() {
    const Sandbox box;
    const Result result = box.run(Sandbox::record_command({"-m", "x = 2*cycels", "--", "touch", "ran"}));
    QCOMPARE(result.status, 125);
    CHECK_CONTAINS(result.err,
                   "position 3: there is no counter or formula named 'cycels'. Did you mean 'cycles'");
    QVERIFY(!QFile::exists(box.file("ran")) && !QFile::exists(box.file(Sandbox::session)));
    box.record({"--", "true"});
    QCOMPARE(box.run({"cyclescope", "report", Sandbox::session, "-m", "x = (1"}).status, 2);
  }

  void presets_turn_on_their_counters_and_users_add_their_own() {
    const Sandbox box;
    box.write("config/cyclescope/presets.txt",
              "\xEF\xBB\xBF# Mine\r\nfaults-twice = 2*page-faults  # Why not\r\n");
    QStringList arguments{"-e", "threads"};
    for (const char* preset : {"ipc", "cache-miss-rate", "branch-miss-rate", "l1-miss-rate", "cache-mpki",
                               "cpu-use", "ghz", "faults-twice"})
      arguments += {"-m", preset};
    box.record(arguments + QStringList{"--", "known_plain", "pages", "100"}, Rights::no_perf);
    const Rows rows = box.report("counters");
    QCOMPARE(rows.integer("faults-twice", "total"), 2 * rows.integer("page-faults", "total"));
    CHECK_BETWEEN(rows.named("cpu-use")["total"].toDouble(), 1e-4, 0.9);
    QVERIFY(rows.texts("name").contains("L1-dcache-loads"));
    QVERIFY(rows.named("ipc")["total"].isNull());
    CHECK_CONTAINS(rows.named("ipc")["status"].toString(), "perf");

    const auto refusal = [&](const char* preset) {
      return box.run(Sandbox::record_command({"-m", preset, "--", "true"})).err;
    };
    CHECK_CONTAINS(refusal("ipx"), "the presets are ipc,");
    box.write("config/cyclescope/presets.txt", "\nbad = 1 +\n");
    CHECK_CONTAINS(refusal("ipc"), "presets.txt, line 2");
  }
};

QTEST_GUILESS_MAIN(TestFormulas)
#include "test_formulas.moc"
