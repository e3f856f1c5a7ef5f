#include "export/excerpt.hpp"
#include "query/tables.hpp"
#include "support/full_session.hpp"
#include "support/imports.hpp"
#include "support/made_session.hpp"

#include <random>

using namespace cs;
using namespace cs::test;
using store::Session;
namespace fs = std::filesystem;

class TestExcerpt : public QObject {
  Q_OBJECT

  // With times on the axis of the session that it was cut from. Rows of one time may come in any order.
  static QStringList lines_of(Session& session, const char* name, TimeRange range) {
    const auto origin_ns = static_cast<Nanos>(number_in(session.info("excerpt_from_ns")).value_or(0));
    const Table table = query::answer(
        session, name, {.range = {std::max<Nanos>(range.from - origin_ns, 0), range.to - origin_ns}});
    constexpr std::array<std::string_view, 12> follow_the_cause{
        "function",    "location",     "stack", "wait",      "object",         "holder",
        "holder_name", "holder_stack", "rival", "queued_ns", "stack_coverage", "why_no_function"};
    QStringList lines;
    for (const Row& row : table.rows) {
      QString line;
      for (std::size_t place = 0; place < row.size(); ++place) {
        const std::string& column = table.columns[place].name;
        // These measure from the session's first event, or against the rest of the session.
        if (column == "elapsed_ns" || column == "cost_ns" || column == "explanation" || column == "cause" ||
            column == "where")
          continue;
        if (std::ranges::count(follow_the_cause, column) > 0) continue;
        const auto* time_ns =
            column == "time_ns" || column == "start_ns" ? std::get_if<Nanos>(&row[place]) : nullptr;
        line += QString::fromStdString(
            column + '=' + plain_text(time_ns != nullptr ? Cell(*time_ns + origin_ns) : row[place]) + ' ');
      }
      lines.append(line);
    }
    lines.sort();
    return lines;
  }

  // The first row of any table that differs, or nothing.
  static QString difference(const Sandbox& box, TimeRange range) {
    Session original(box.path());
    exporting::write_excerpt(original, range, box.path("cut"), store::IfExists::replace);
    Session excerpt(box.path("cut"));
    range = query::widen(original, range);
    for (const char* table : {"scopes", "tree", "stalls", "counters", "samples", "events", "event-types",
                              "worst", "calls", "bookmarks"}) {
      const QStringList wanted = lines_of(original, table, range);
      // It also has the stalls within the calls that began before the range.
      const QStringList got = lines_of(excerpt, table, table == QString("stalls") ? range : TimeRange());
      for (qsizetype row = 0; row < std::max(wanted.size(), got.size()); ++row) {
        if (got.value(row) != wanted.value(row))
          return QString("%1 from %2 to %3:\n%4\n%5")
              .arg(table)
              .arg(range.from)
              .arg(range.to)
              .arg(got.value(row), wanted.value(row));
      }
    }
    for (const Loss& loss : excerpt.losses()) {
      if (loss.kind != "folded-calls" && !loss.detail.starts_with("in the whole session"))
        return loss.kind.c_str();
    }
    return {};
  }

  static Result cut(const Sandbox& box, const QString& from, const QString& to) {
    return box.run(
        {"cyclescope", "export", Sandbox::session, "--from", from, "--to", to, "-o", "cut.cyclescope"});
  }

  static QStringList files_in(const Sandbox& box) {
    return QDir(box.file("")).entryList(QDir::Files | QDir::Hidden);
  }

 private Q_SLOTS:
  void an_excerpt_has_the_figures_of_its_range_data() {
    QTest::addColumn<QString>("source");
    for (const char* source : {"random", "full", "recorded", "imported"}) QTest::newRow(source) << source;
  }
  void an_excerpt_has_the_figures_of_its_range() {
    QFETCH(QString, source);
    const Sandbox box;
    if (source == "random") make_session(box.path());
    if (source == "full") make_full_session(box.path());
    if (source == "recorded") box.record({"-d", "1", "--", "cyclescope-demo"});
    if (source == "imported") {
      CHECK_SUCCEEDS(import_text(
          box,
          "Index,KernelName,BeginNs,EndNs,SQ_WAVES\n0,a,1000,2000,5\n1,b,3000,7000,6\n2,a,8000,9000,7\n"));
    }
    const Nanos end_ns = Session(box.path()).progress().end_ns;
    QCOMPARE(difference(box, {}), "");
    std::mt19937_64 random(1);
    for (int round = 0; round < 16; ++round) {
      const auto from_ns = static_cast<Nanos>(random() % static_cast<std::uint64_t>(end_ns));
      const QString found = difference(box, {from_ns, from_ns + (end_ns >> (1 + round % 8))});
      QVERIFY2(found.isEmpty(), qPrintable(found));
    }
  }

  void an_excerpt_keeps_causes_costs_bookmarks_formulas_and_budgets() {
    const Sandbox box;
    make_full_session(box.path());
    CHECK_SUCCEEDS(cut(box, "8", "8.5"));
    fs::rename(box.path("cut.cyclescope"), box.path());
    QCOMPARE(box.info("excerpt_from_ns").toInteger(), 7'991'000'000);  // where a stall began
    QCOMPARE(columns_of(box.report("worst", {"--limit", "1"}), "name start_ns blocked_ns cause where"),
             "frame|10000000|28000000|blocked|decode");
    QCOMPARE(columns_of(box.report("events", {"--limit", "2"}), "elapsed_ns cost_ns"),
             "0|128000000; 72000000|72000000");
    QCOMPARE(columns_of(box.report("bookmarks"), "time_ns note"), "9000000|the second stall");
    QCOMPARE(box.report("counters").named("faults_per_cycle")["total"].toDouble(), 0.025);
    QCOMPARE(Session(box.path()).budgets(), std::vector<std::string>{"frame.max<20ms"});
  }

  void an_excerpt_is_one_small_private_file() {
    const Sandbox box;
    make_session(box.path(), {.steps = 100'000});
    CHECK_SUCCEEDS(cut(box, "50", "51"));
    QCOMPARE(files_in(box), (QStringList{"cut.cyclescope", Sandbox::session}));
    CHECK_BETWEEN(8 * fs::file_size(box.path("cut.cyclescope")), 1, fs::file_size(box.path()));
    QCOMPARE(fs::status(box.path("cut.cyclescope")).permissions(), fs::perms{0600});
    CHECK_REFUSED(cut(box, "1", "2"), "already exists");
  }

  void a_range_widens_over_folds_and_says_so() {
    const Sandbox box;
    make_full_session(box.path());
    CHECK_CONTAINS(cut(box, "7.05", "7.5").err, "widened to run from 7.000000000 s to 7.500000000 s");
  }

  void of_a_thinned_part_only_the_worst_calls_can_be_cut() {
    const Sandbox box;
    make_full_session(box.path());
    thin_full_session(box.path());
    CHECK_REFUSED(cut(box, "2", "3"), "--max-size has dropped detail");
    CHECK_SUCCEEDS(cut(box, "1.001", "1.0325"));
    fs::rename(box.path("cut.cyclescope"), box.path());
    QCOMPARE(columns_of(box.report("worst"), "name duration_ns blocked_ns"),
             "frame|31000000|28000000; decode|30000000|28000000");
  }

  void an_export_that_is_cancelled_or_fails_leaves_no_file() {
    const Sandbox box;
    make_session(box.path(), {.steps = 30'000});
    Session session(box.path());
    QVERIFY_THROWS_EXCEPTION(Cancelled,
                             exporting::write_excerpt(session, {}, box.path("cut"), store::IfExists::fail,
                                                      [](double share) { return share < 0.5; }));
    CHECK_REFUSED(cut(box, "1000", "1001"), "starts after the session");
    for (const QString name : {"cut.cyclescope", "cut.json"}) {
      CHECK_REFUSED(box.run({"sh", "-c", "ulimit -f 500; cyclescope export s.cyclescope -o " + name}),
                    "File too large");
    }
    QCOMPARE(files_in(box), QStringList{Sandbox::session});
  }
};

QTEST_GUILESS_MAIN(TestExcerpt)
#include "test_excerpt.moc"
