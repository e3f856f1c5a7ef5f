// What is made of tags, on sessions whose every duration is known.
#include "query/causes.hpp"
#include "query/tables.hpp"
#include "store/thinning.hpp"
#include "support/property.hpp"
#include "support/sandbox.hpp"
#include "support/scripted_session.hpp"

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

  QString suspects(std::optional<std::int64_t> most_calls = {}) {
    const Session::Snapshot snapshot(*session);
    TagAnalysis analysis = analyse_tags(*session, {}, {}, most_calls);
    QStringList found;
    for (const TagGroup& group : analysis.scopes[NameId{0}].groups) {
      if (group.is_suspect) found.append(QString::fromStdString(group.key + '=' + group.label()));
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
             "batch|1|1400|100|0.7|0|; batch|64|100|1001980|0.05|1|yes");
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
    {
      const std::unique_ptr<store::Database> database = store::open_to_change(tagged.box.path());
      store::drop_detail_before(*database, second, 2000);
    }
    QCOMPARE(tagged.shown("worst", {"tags"}, {.limit = 1}), R"({"k":"early"})");
    QCOMPARE(tagged.shown("worst", {"duration_ns"}, {.tags = {{"k", "early"}}}), "50000000");
    Table table;
    CHECK_CONTAINS(QString::fromStdString(answer(*tagged.session, "tags", {}, table).at(0)),
                   "only for the part that still has them all");
    QCOMPARE(tagged.shown("tags", {"value", "share"}), "usual|1");
  }
};

QTEST_GUILESS_MAIN(TestTags)
#include "test_tags.moc"
