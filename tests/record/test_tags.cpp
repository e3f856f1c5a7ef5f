// Tags, from real programs to the report.
#include "support/imports.hpp"

#include <csignal>

using namespace cs::test;

class TestTags : public QObject {
  Q_OBJECT

  static Rows query(const Sandbox& box, const QString& sql) {
    return parse_rows(box.run({"cyclescope", "query", Sandbox::session, sql, "--format", "json"}).out);
  }
  static qint64 count(const Sandbox& box, const QString& where) {
    return query(box, "SELECT count(*) AS n FROM calls WHERE " + where).value(0)["n"].toInteger(-1);
  }
  static QString tags_of(const Sandbox& box, const QString& scope) {
    return columns_of(box.report("calls", {"--name", scope}), "tags");
  }
  static QString tag_losses(const Sandbox& box) {
    return columns_of(query(box, "SELECT kind, count FROM losses WHERE kind LIKE '%tag%'"), "kind count");
  }

 private Q_SLOTS:
  void each_kind_of_value_lands_on_the_innermost_call_data() {
    QTest::addColumn<QString>("clock");
    QTest::newRow("inline") << "";
    QTest::newRow("through the library") << "monotonic";
  }
  void each_kind_of_value_lands_on_the_innermost_call() {
    QFETCH(QString, clock);
    Sandbox box;
    box.set_variable("CYCLESCOPE_CLOCK", clock);
    box.record({"--", "known_tagged", "kinds"});
    QCOMPARE(tags_of(box, "numbers"),
             R"({"bool":1,"double":0.25,"enum":1,"least":-9223372036854775808,"most":"18446744073709551615",)"
             R"("nan":"nan","whole":2})");

    QCOMPARE(tags_of(box, "texts"),
             "{\"empty\":\"\",\"made up\":\"a\\\"b\\n\\\\xff\",\"null\":\"(null)\",\"view\":\"abc\"}");
    QCOMPARE(tags_of(box, "shared site"), R"({"a":1,"b":1}; {"a":1,"b":1})");
    QCOMPARE(tags_of(box, "plain"), "-");
    QCOMPARE(tags_of(box, "outer"), R"({"twice":2})");
    QCOMPARE(columns_of(box.report("worst", {"--name", "outer"}), "tags"), R"({"twice":2})");
    QCOMPARE(
        columns_of(box.report("scopes", {"--tag", "most=18446744073709551615"}), "name count unfinished"),
        "numbers|1|-");
    QCOMPARE(tag_losses(box), "");
  }

  void c_has_tags_and_spans() {
    const Sandbox box;
    box.record({"--", "sh", "-c", "known_in_c key && known_span_in_c"});
    QCOMPARE(columns_of(box.report("calls", {"--tag", "round=7"}), "name tags"),
             R"(outer|{"half":3.5,"round":7,"size":1})");
    QCOMPARE(box.report("scopes", {"--tag", "key=key"}).integer("key", "count"), 100);
    QCOMPARE(tags_of(box, "job"), R"({"model":"tiny","ratio":0.1})");
  }

  void every_call_of_every_thread_has_its_own_tags_also_in_an_excerpt() {
    const Sandbox box;
    box.record({"--", "known_tagged", "numbered", "30000"});
    // A thread's outer calls count up by one, and an inner call's text is the number of the call around it.
    const QString wrong =
        "SELECT count(*) AS n, count(*) FILTER (WHERE iif(name = 'outer', i - before != 1, text != after || "
        "'' OR text IS NULL)) AS wrong"
        " FROM (SELECT name, tags ->> 'i' AS i, tags ->> 'text' AS text,"
        " lag(tags ->> 'i') OVER (PARTITION BY thread, name ORDER BY end_ns) AS before,"
        " lead(tags ->> 'i') OVER (PARTITION BY thread ORDER BY end_ns, depth DESC) AS after FROM calls)";
    QCOMPARE(columns_of(query(box, wrong), "n wrong"), "120000|0");
    QCOMPARE(count(box, "tags IS NULL"), 0);

    const qint64 middle_ns =
        query(box, "SELECT end_ns FROM calls ORDER BY 1 LIMIT 1 OFFSET 60000").value(0)["end_ns"].toInteger();
    const QString all =
        "SELECT name, thread, duration_ns, tags FROM calls WHERE end_ns >= %1 ORDER BY 1, 2, 4";
    const Rows expected = query(box, all.arg(middle_ns));
    CHECK_SUCCEEDS(box.run({"cyclescope", "export", Sandbox::session, "-o", "part.cyclescope", "--from",
                            QString::number(static_cast<double>(middle_ns) / 1e9, 'f', 9)}));
    CHECK_SUCCEEDS(box.run({"mv", "part.cyclescope", Sandbox::session}));
    QVERIFY(expected.size() >= 60'000);
    QVERIFY(query(box, all.arg(0)) == expected);
  }

  void a_span_has_the_tags_that_any_thread_gave_it_and_the_last_value_counts() {
    const Sandbox box;
    box.record({"--", "known_tagged", "relay", "20000"});
    QCOMPARE(count(box, "name = 'request' AND tags ->> 'by' = 'ender'"), 20'000);
    QCOMPARE(columns_of(query(box, "SELECT count(DISTINCT tags ->> 'i') AS n FROM calls"), "n"), "20000");
    QCOMPARE(tag_losses(box), "");
  }

  void a_planted_slow_value_is_named() {
    const Sandbox box;
    box.record({"--", "known_tagged", "planted", "13"});
    Rows suspects = box.report("tags");
    QCOMPARE(suspects.texts("tag").count("size"), 20);
    suspects.removeIf([](const QJsonObject& row) { return row["suspect"].isNull(); });
    QCOMPARE(columns_of(suspects, "name tag value"), "work|size|13");
    CHECK_BETWEEN(suspects[0]["share"].toDouble(), 0.04, 0.06);
    QVERIFY(suspects[0]["p50_ns"].toInteger() > 295'000);
    CHECK_CONTAINS(
        box.report("worst", {"--tag", "size=13", "--limit", "1000"}).texts("explanation").join('\n'),
        "; size=13 is 5% of calls and ");
    QVERIFY(!box.report("worst", {"--tag", "size=12"}).value(0)["explanation"].toString().contains("tail"));
  }

  void what_does_not_fit_is_a_named_loss_and_never_costs_the_call() {
    const Sandbox box;
    box.record({"--", "known_tagged", "misfits"});
    QCOMPARE(tag_losses(box), "long-tags|1; tags-on-a-call|8; tags-with-no-call|3");
    QCOMPARE(count(box, "1"), 5);
    QCOMPARE(box.report("tags", {"--name", "crowded"}).size(), 32);
    QCOMPARE(tags_of(box, "long"), "{\"text\":\"x" + QString("é").repeated(511) + "…\"}");
    QCOMPARE(tags_of(box, "second"), "-");
    QCOMPARE(tags_of(box, "around"), R"({"after":1})");
  }

  void keys_without_end_leave_room_for_scopes() {
    const Sandbox box;
    box.record({"--", "known_tagged", "many-keys", "140000"});
    QCOMPARE(count(box, "name = 'work'"), 140'000);
    QCOMPARE(count(box, "name = 'a late name'"), 1);
    QCOMPARE(count(box, "tags IS NOT NULL"), 512);
    QCOMPARE(tag_losses(box), QString("tag-keys|%1").arg(140'000 - 512));
  }

  void a_million_values_are_kept_or_counted_in_bounded_memory() {
    SKIP_UNDER_SANITIZERS("they add memory of their own");
    const Sandbox box;
    // The limit is on the heap and the stacks, and not on the shared memory.
    CHECK_SUCCEEDS(box.run(QStringList{"sh", "-c", "ulimit -d 100000; exec \"$@\"", "sh"} +
                           Sandbox::record_command({"--", "known_tagged", "many-values", "1000000"})));
    QCOMPARE(box.report("scopes").integer("work", "count"), 1'000'000);
    const qint64 kept = count(box, "tags IS NOT NULL");
    QCOMPARE(kept + query(box, "SELECT total(count) AS n FROM losses WHERE kind LIKE '%tag%'")
                        .value(0)["n"]
                        .toInteger(),
             1'000'000);
    QCOMPARE(columns_of(box.report("tags"), "value count").section("; (not set)", 0, 0),
             QString("(other values)|%1").arg(kept));
  }

  void a_full_ring_never_puts_a_tag_on_the_wrong_call() {
    const Sandbox box;
    constexpr int calls = 1'100'000;
    const auto recorder =
        box.start(Sandbox::record_command({"--", "known_tagged", "flood", QString::number(calls)}));
    await_line(*recorder, "ready");
    box.await_session();
    freeze(*recorder);
    recorder->write("\n");
    await_line(*recorder, "full");
    send_signal(*recorder, SIGCONT);
    QTRY_VERIFY_WITH_TIMEOUT(box.report("scopes").integer("flood", "count") == calls, 120'000);
    recorder->write("\n");
    CHECK_SUCCEEDS(finish(*recorder));
    QCOMPARE(tags_of(box, "outer"), "-");  // Its status had changed while the ring was full.
    QCOMPARE(tags_of(box, "span"), "-");
    QCOMPARE(tags_of(box, "unopened"), "-");
    QCOMPARE(tags_of(box, "inside"), R"({"fits":1})");
    const qint64 lost =
        query(box, "SELECT total(count) AS n FROM losses WHERE kind LIKE 'tags%'").value(0)["n"].toInteger();
    QVERIFY(lost > 1);
    QCOMPARE(box.report("scopes", {"--tag", "i=0..2000000"}).integer("flood", "count") + lost, calls + 5);
  }

  void the_worst_calls_keep_their_tags_when_max_size_drops_all_their_detail() {
    const Sandbox box;
    box.record({"--max-size", "2M", "--", "known_tagged", "heavy", "100000"});
    QVERIFY(box.report("losses").integer("thinned-calls", "count") > 0);
    // A summary lists its 8 slowest calls, so these are the worst of all, wherever they lie.
    const Rows worst = box.report("worst", {"--name", "work", "--limit", "8"});
    QCOMPARE(worst.texts("tags").filter("id").size(), 8);
    QCOMPARE(worst.texts("tags").filter("planted").size(), 1);
  }

  void a_bad_filter_says_what_is_wrong() {
    const Sandbox box;
    box.record({"--", "known_tagged", "kinds"});
    const auto report = [&](const QStringList& more) {
      return box.run(QStringList{"cyclescope", "report", Sandbox::session} + more);
    };
    CHECK_REFUSED(report({"--tag", "twice"}), "--tag takes KEY=VALUE");
    CHECK_REFUSED(report({"--tag", "twise=2"}), "no tag named 'twise'. Did you mean 'twice'?");
    CHECK_REFUSED(report({"--tag", "twice=2", "--table", "counters"}), "cannot be filtered by tag");
    CHECK_CONTAINS(report({"--table", "tags", "--name", "plain"}).err, "this scope has no tags");
  }
};

QTEST_GUILESS_MAIN(TestTags)
#include "test_tags.moc"
