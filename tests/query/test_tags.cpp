// What is made of tags, on sessions whose every duration is known.
#include "query/causes.hpp"
#include "query/tables.hpp"
#include "query/words.hpp"
#include "store/thinning.hpp"
#include "support/property.hpp"
#include "support/sandbox.hpp"
#include "support/scripted_session.hpp"

#include <fmt/ranges.h>

#include <random>

using namespace cs;
using namespace cs::query;
using namespace cs::test;

namespace {

struct Made {
  Nanos duration_ns = 0;
  Tags tags;
};

// A session of calls of 'work'.
class Tagged {
 public:
  Tagged(int calls, const std::function<Made(int)>& make) {
    Script script;
    for (int index = 0; index < calls; ++index) {
      const Made& call = made.emplace_back(make(index));
      script.call("work", call.duration_ns);
      script.builder.add_tags(script.builder.track(script.thread), call.tags);
    }
    script.save(box.path());
    session.emplace(box.path());
  }

  // Some columns of a table, as "a|b; c|d".
  QString shown(const char* table, const std::vector<std::string>& columns, const Question& question = {}) {
    const Table answered = answer(*session, table, question);
    QStringList rows;
    for (std::size_t row = 0; row < answered.rows.size(); ++row) {
      QStringList cells;
      for (const std::string& column : columns)
        cells.append(QString::fromStdString(plain_text(answered.at(row, column))));
      rows.append(cells.join('|'));
    }
    return rows.join("; ");
  }

  QString notices(const char* table, const Question& question = {}) {
    Table rows;
    return QString::fromStdString(fmt::to_string(fmt::join(answer(*session, table, question, rows), "\n")));
  }

  void thin(Nanos before_ns, std::int64_t kept_bytes) {
    store::drop_detail_before(*store::open_to_change(box.path()), before_ns, kept_bytes);
  }

  QString suspects(std::optional<std::int64_t> most_calls = {}) {
    const Session::Snapshot snapshot(*session);
    TagAnalysis analysis = analyse_tags(*session, {}, {}, most_calls);
    QStringList found;
    for (const TagGroup& group : analysis.scopes[NameId{0}].groups) {
      if (group.is_suspect) found.append(QString::fromStdString(group.key + '=' + group.label));
    }
    return found.join(' ');
  }

  Sandbox box;
  std::vector<Made> made;
  std::optional<Session> session;
};

TagValue any_value() {
  switch (any_in(0, 4)) {
    case 0: return *rc::gen::arbitrary<std::int64_t>();
    case 1: return any_in(0, 3) + 0.5;
    case 2: return std::string(any_in<std::size_t>(0, 3), 'x');
    default: return any_in<std::int64_t>(-2, 3);
  }
}

}  // namespace

class TestTags : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void a_filter_keeps_the_calls_that_brute_force_keeps() {
    QVERIFY(holds([] {
      Tagged tagged(any_in(1, 150), [](int) {
        Made call{any_in<Nanos>(1, 20 * millisecond), {{"a", any_value()}, {"b", any_value()}}};
        call.tags.resize(std::min(any_in<std::size_t>(0, 4), call.tags.size()));
        return call;
      });
      RC_PRE(!tagged.made.front().tags.empty());
      Question question{
          .name = "work",
          .tags = {any_in(0, 2) == 0 ? TagCondition("a", -1, 1.5) : TagCondition("a", any_value())}};
      if (tagged.made.front().tags.size() == 2) question.tags.emplace_back("b", 0, 2);
      QStringList rows;
      Nanos total_ns = 0;
      Nanos worst_ns = 0;
      for (const Made& call : tagged.made) {
        if (!std::ranges::all_of(question.tags,
                                 [&](const TagCondition& tag) { return tag.holds_for(call.tags); }))
          continue;
        rows.append(
            QString::fromStdString(fmt::format("{}|{}", call.duration_ns, plain_text(json_cell(call.tags)))));
        total_ns += call.duration_ns;
        worst_ns = std::max(worst_ns, call.duration_ns);
      }
      RC_ASSERT(tagged.shown("calls", {"duration_ns", "tags"}, question) == rows.join("; "));
      RC_ASSERT(tagged.shown("scopes", {"total_ns"}, question).toLongLong() == total_ns);
      RC_ASSERT(tagged.shown("worst", {"duration_ns"}, question).section(';', 0, 0).toLongLong() == worst_ns);
      qsizetype in_histogram = 0;
      for (const QString& count : tagged.shown("histogram", {"count"}, question).split("; "))
        in_histogram += count.toInt();
      RC_ASSERT(in_histogram == rows.size());
    }));
  }

  void a_condition_takes_numbers_as_numbers_and_text_as_text() {
    QVERIFY(TagCondition::parse("k=64.0").accepts(std::int64_t{64}));
    QVERIFY(!TagCondition::parse("k=64.0").accepts("64"));
    QVERIFY(!TagCondition::parse("k=9007199254740993").accepts(std::int64_t{9007199254740992}));
    QVERIFY(TagCondition::parse("k=-3..-1").accepts(-1.5));
    QVERIFY(!TagCondition::parse("k=-3..-1").accepts(-0.5));
    QVERIFY(TagCondition::parse("k=1..2").accepts("1..2"));
    QVERIFY(!TagCondition("k", "1..5").accepts(std::int64_t{3}));
    QVERIFY(!TagCondition("k", 3).accepts("3"));
    QVERIFY(TagCondition::parse("k=a=b").accepts("a=b"));
  }

  // The slow calls differ by less than one bin of a histogram, and a quarter of the calls have no tag.
  void shares_are_of_all_calls_and_of_those_above_the_exact_p99() {
    Tagged tagged(2000, [](int index) {
      if (index % 4 == 1) return Made{100};
      return index % 20 == 0 ? Made{1'000'000 + index, {{"batch", 64}}} : Made{100, {{"batch", 1}}};
    });
    QCOMPARE(tagged.shown("tags", {"tag", "value", "count", "max_ns", "share", "tail_share", "suspect"}),
             "batch|1|1400|100|0.7|0|; batch|64|100|1001980|0.05|1|yes; batch|(not set)|500|100|0.25|0|");
    CHECK_CONTAINS(tagged.shown("worst", {"explanation"}, {.limit = 1}),
                   "; batch=64 is 5% of calls and 100% of the tail");
  }

  void with_no_call_above_the_p99_the_tail_share_is_missing() {
    Tagged tagged(50, [](int) { return Made{100, {{"k", "v"}}}; });
    QCOMPARE(tagged.shown("tags", {"share", "tail_share"}), "1|");
  }

  void many_numbers_become_ranges_that_a_filter_takes() {
    std::mt19937 random(1);
    Tagged tagged(20'000, [&](int) {
      const auto size = static_cast<std::int64_t>(random() % 100'000);
      return Made{1000 + size, {{"size", size}}};
    });
    const QStringList rows = tagged.shown("tags", {"value", "count"}).split("; ");
    QCOMPARE(rows.size(), 16);
    for (const QString& row : rows) {
      CHECK_BETWEEN(row.section('|', 1).toInt(), 1000, 1500);
      QCOMPARE(tagged.shown("scopes", {"count"},
                            {.tags = {TagCondition::parse("size=" + row.section('|', 0, 0).toStdString())}}),
               row.section('|', 1));
    }
    QCOMPARE(tagged.suspects(), "size=" + rows.last().section('|', 0, 0));
  }

  void a_slow_text_is_found_among_thousands() {
    std::mt19937 random(1);
    Tagged tagged(40'000, [&](int index) {
      return index % 200 == 0 ? Made{9000 + index, {{"user", "heavy"}}}
                              : Made{1000 + static_cast<Nanos>(random() % 1000),
                                     {{"user", fmt::format("u{}", random() % 20'000)}}};
    });
    QCOMPARE(tagged.suspects(), "user=heavy");
    QVERIFY(tagged.shown("tags", {"value"}).endsWith("; (other values)"));
    QVERIFY(tagged.shown("tags", {"value"}).count(';') <= 64);
  }

  void tags_with_no_effect_are_not_blamed_even_for_bursts() {
    for (unsigned seed = 0; seed < 20; ++seed) {
      std::mt19937 random(seed);
      std::lognormal_distribution<double> usual(10, 0.3);
      const auto burst_from = static_cast<int>(random() % 4900);
      Tagged tagged(5000, [&](int index) {
        const bool in_burst = seed % 2 == 0 && index >= burst_from && index < burst_from + 60;
        return Made{static_cast<Nanos>(usual(random) * (in_burst ? 10 : 1)),
                    {{"random", static_cast<std::int64_t>(random() % 20)},
                     {"coin", static_cast<std::int64_t>(random() % 2)},
                     {"turn", index % 20},
                     {"phase", index / 250},
                     {"id", index},
                     {"connection", index / 200 * 2 + index % 2}}};
      });
      QCOMPARE(tagged.suspects(), "");
    }
  }

  void a_large_session_is_judged_by_stretches_and_says_so() {
    Tagged tagged(60'000, [](int index) {
      return Made{(index % 20 == 7 ? 5 : 1) * millisecond + index % 997, {{"k", index % 20}}};
    });
    QCOMPARE(tagged.suspects(10'000), "k=7");
    const Session::Snapshot snapshot(*tagged.session);
    const TagAnalysis analysis = analyse_tags(*tagged.session, {}, {}, 10'000);
    QVERIFY(analysis.is_estimate);
    CHECK_BETWEEN(analysis.scopes.at(NameId{0}).calls, 2500, 10'000);
  }

  void a_suspect_is_named_in_a_scope_that_is_rare_among_all_calls() {
    const Sandbox box;
    Script script;
    for (int request = 0; request < 1000; ++request) {
      script.call("request", request % 20 == 7 ? 30 * millisecond + request * 7919 % 1000 : millisecond,
                  [&] { script.repeat(2500, "inner", 100); });
      script.builder.add_tags(script.builder.track(script.thread), {{"batch", request % 20}});
    }
    script.save(box.path());
    CHECK_CONTAINS(box.report("worst", {"--limit", "1"}).value(0)["explanation"].toString(),
                   "; batch=7 is 5% of calls and 100% of the tail");
  }

  void what_thinning_keeps_has_its_tags_and_is_left_out_of_the_shares() {
    Tagged tagged(2000, [](int index) {
      return index == 5 ? Made{50 * millisecond, {{"k", "early"}}}
                        : Made{millisecond + index, {{"k", "usual"}}};
    });
    tagged.thin(second, 2000);
    QCOMPARE(tagged.shown("worst", {"tags"}, {.limit = 1}), R"({"k":"early"})");
    QCOMPARE(tagged.shown("worst", {"duration_ns"}, {.tags = {{"k", "early"}}}), "50000000");
    CHECK_CONTAINS(tagged.notices("tags"), "only for the part that still has them all");
    QCOMPARE(tagged.shown("tags", {"value", "share"}), "usual|1");
  }

  void with_all_detail_gone_the_worst_still_filter_and_the_statistics_say_why_they_are_empty() {
    Tagged tagged(2000, [](int index) { return Made{millisecond + index, {{"k", index % 2}}}; });
    tagged.thin(10 * second, 0);
    const Question odd{.limit = 3, .tags = {{"k", 1}}};
    QCOMPARE(tagged.shown("calls", {"name"}), "");
    QCOMPARE(tagged.shown("worst", {"duration_ns"}, odd), "1001999; 1001997; 1001995");
    QCOMPARE(tagged.shown("scopes", {"count"}, odd), "");
    CHECK_CONTAINS(tagged.notices("scopes", odd), "no part of this range with all its calls");
    CHECK_CONTAINS(tagged.notices("tags"), "no part of this range with all its calls");
  }

  void a_number_and_the_same_digits_as_text_are_two_values() {
    Tagged tagged(6, [](int index) {
      return Made{100, {{"n", index < 2 ? TagValue(2) : TagValue("2")}, {"status", "200"}}};
    });
    QCOMPARE(tagged.shown("tags", {"value", "count"}), R"(2|2; "2"|4; 200|6)");
    for (const auto& [filter, count] : {std::pair{"n=2", "2"}, {R"(n="2")", "4"}, {"status=200", "6"}})
      QCOMPARE(tagged.shown("scopes", {"count"}, {.tags = {TagCondition::parse(filter)}}), count);
    for (const char* text : {"2", "1..2", "5..1", "2..", "", "\"a\"", "(not set)", "plain"})
      QVERIFY(TagCondition::parse(TagCondition("k", text).text()) == TagCondition("k", text));
  }

  void a_mistaken_filter_gets_a_hint_or_an_error() {
    Tagged tagged(10, [](int index) {
      return Made{100, {{"tenant", index % 2 == 0 ? "scanner" : "search"}, {"n", index % 2}}};
    });
    const auto hint = [&](const char* filter) {
      return tagged.notices("calls", {.tags = {TagCondition::parse(filter)}});
    };
    QCOMPARE(hint("tenant=scanner"), "");
    QCOMPARE(hint("tenant=scaner"), "no call has tenant=scaner. Did you mean 'scanner'?");
    QCOMPARE(hint("tenant=7"), "no call has tenant=7. Its texts are 'scanner', 'search'.");
    QCOMPARE(hint("n=true"), "no call has n=true. Its numbers run from 0 to 1. A bool is 0 or 1.");
    CHECK_CONTAINS(tagged.notices("worst", {.tags = {{"n", 0}, {"n", 1}}}), "all must hold");
    for (const char* range : {"n=2..", "n=..2", "n=5..1"})
      QVERIFY_THROWS_EXCEPTION(Error, static_cast<void>(TagCondition::parse(range)));
  }

  void ranges_do_not_depend_on_the_order_of_the_calls() {
    std::mt19937 random(1);
    std::vector<std::int64_t> sizes(20'000);
    for (std::int64_t& size : sizes) size = static_cast<std::int64_t>(random() % 1'000'000);
    const auto ranges = [&] {
      return Tagged(20'000,
                    [&](int index) {
                      return Made{100'000, {{"size", sizes[static_cast<std::size_t>(index)]}}};
                    })
          .shown("tags", {"value", "count"});
    };
    const QString shuffled = ranges();
    std::ranges::sort(sizes);
    QCOMPARE(ranges(), shuffled);
  }

  void one_slow_number_among_hundreds_is_named_and_not_its_range() {
    std::mt19937 random(1);
    Tagged tagged(20'000, [&](int) {
      const auto id = static_cast<std::int64_t>(random() % 200);
      return Made{(id == 137 ? 50'000 : 1000) + static_cast<Nanos>(random() % 8), {{"id", id}}};
    });
    QCOMPARE(tagged.suspects(), "id=137");
  }

  void several_slow_values_that_share_the_tail_are_all_named() {
    std::mt19937 random(1);
    Tagged tagged(40'000, [&](int) {
      const auto value = static_cast<std::int64_t>(random() % 20);
      return Made{(value < 6 ? 50'000 : 1000) + static_cast<Nanos>(random() % 1000), {{"k", value}}};
    });
    QCOMPARE(tagged.suspects(), "k=0 k=1 k=2 k=3 k=4 k=5");
  }

  void a_value_that_adds_nanoseconds_to_slow_calls_is_no_suspect() {
    std::mt19937 random(1);
    Tagged tagged(20'000, [&](int index) {
      const auto size = static_cast<std::int64_t>(random() % 20);
      return Made{(size == 13 ? 100'000 : 1000) + static_cast<Nanos>(random() % 30) + index % 2 * 10,
                  {{"size", size}, {"parity", index % 2}}};
    });
    QCOMPARE(tagged.shown("tags", {"tail_share"}).section("; ", 1, 1), "1");
    QCOMPARE(tagged.suspects(), "size=13");
  }

  void a_call_that_is_slow_only_by_being_preempted_has_no_suspect() {
    Tagged tagged(2000, [](int index) {
      return Made{index % 20 == 7 ? millisecond + index * 7919 % 1000 : 1000, {{"k", index % 20}}};
    });
    const Session::Snapshot snapshot(*tagged.session);
    const WorstCall call{NameId{0}, {9 * millisecond}};
    QVERIFY(Suspects().of(*tagged.session, call, {{"k", 7}}, 5 * millisecond));
    QVERIFY(!Suspects().of(*tagged.session, call, {{"k", 7}}, 8 * millisecond));
  }

  void the_calls_that_lack_a_key_have_a_row_with_their_own_figures() {
    Tagged tagged(400, [](int index) {
      return index % 4 == 0 ? Made{5 * millisecond + index} : Made{index == 1 ? second : 100, {{"k", "v"}}};
    });
    QCOMPARE(tagged.shown("tags", {"value", "count", "p99_ns", "max_ns", "share", "tail_share"}),
             "v|300|100|1000000000|0.75|0.25; (not set)|100|5000392|5000396|0.25|0.75");
    CHECK_BETWEEN(tagged.shown("tags", {"p50_ns"}).section("; ", 1).toInt(), 4'950'000, 5'050'000);
    CHECK_CONTAINS(tagged.notices("tags"), "no suspect can be named in 'work'");
  }

  void ids_and_long_texts_leave_the_text_tables_readable() {
    Tagged tagged(200, [](int index) {
      return Made{1000 + index,
                  {{"id", fmt::format("r{}", index)}, {"n", index % 50}, {"long", std::string(1000, 'x')}}};
    });
    QCOMPARE(tagged.shown("tags", {"tag", "value", "count"}).section("; ", 0, 0), "id|(other values)|200");
    QCOMPARE(tagged.shown("tags", {"tag"}, {.for_people = true}).count("; "), 25);
    CHECK_CONTAINS(tagged.notices("tags", {.for_people = true}), "leaves out the rarest 26 values");
    for (const char* table : {"tags", "calls", "worst"}) {
      const Result text = tagged.box.run({"cyclescope", "report", Sandbox::session, "--table", table});
      CHECK_CONTAINS(text.out, "x…x");
      for (const QString& line : text.out.split('\n')) QVERIFY(line.size() < 200);
      if (table == std::string_view("worst")) QVERIFY(text.out.section('\n', 0, 0).endsWith("cause"));
    }
  }

  void an_estimated_share_near_either_end_has_one_sign() {
    QCOMPARE(describe({.calls = 5000, .examined = 1000, .by_cause = {997, 3}}),
             "~99.7% blocked, ~0.3% preempted");
    QCOMPARE(share_words(0.003, false), "<1%");
  }
};

QTEST_GUILESS_MAIN(TestTags)
#include "test_tags.moc"
