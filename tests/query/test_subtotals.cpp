// What subtotals give, against decoding every call of a copy that has none.
#include "export/excerpt.hpp"
#include "query/causes.hpp"
#include "query/tables.hpp"
#include "query/tag_estimate.hpp"
#include "query/tag_table.hpp"
#include "store/thinning.hpp"
#include "support/property.hpp"
#include "support/sandbox.hpp"
#include "support/scripted_session.hpp"

#include <random>

using namespace cs;
using namespace cs::query;
using namespace cs::test;
using store::width_of;

namespace {

enum class Story : std::uint8_t { saved, live, thinned, excerpt };

constexpr int bucket_count = 22;
constexpr std::uint32_t thread_count = 3;

// Its buckets are empty, sparse or dense. Some have very deep calls, or more paths than can be kept, and the
// last thread's calls come long after their buckets were sealed.
class BusyProgram {
 public:
  BusyProgram() {
    for (int name = 0; name < 3000; ++name) builder.name(NameKind::scope, fmt::format("scope {}", name));
    for (std::uint32_t thread = 0; thread < thread_count; ++thread)
      builder.add_thread(thread == 1 ? 101 : 100, 100 + thread, "busy");
  }

  void fill(ThreadId thread, int bucket) {
    store::CallTrack& track = builder.track(thread);
    now_ns_ = bucket * width_of(0);
    const int steps = bucket % 7 == 3 ? 0 : bucket % 5 == 2 ? 40 : thread == ThreadId{0} ? 5000 : 600;
    for (int step = 0; step < steps; ++step) {
      now_ns_ = bucket * width_of(0) + step * (width_of(0) / steps);
      track.begin(NameId{below(2)}, now_ns_);
      if (below(3) == 0) call(track, NameId{below(2)});
      track.end(now_ns_ += any_duration());
      if (below(4) > 0) add_tags(track);
      if (below(200) == 0) track.add_unnested(NameId{2}, now_ns_ - 100, now_ns_, std::nullopt);
    }
    if (bucket == 5 && thread == ThreadId{1}) {
      for (int depth = 0; depth < 70; ++depth) track.begin(NameId{below(3)}, ++now_ns_);
      track.drop();
      while (!track.frames().empty()) track.end(++now_ns_);
    }
    if (bucket == (thread == ThreadId{2} ? 8 : 20) && thread != ThreadId{1}) {
      for (std::uint32_t name = 0; name < 3000; ++name) {
        track.begin(NameId{name}, now_ns_);
        track.end(++now_ns_);
      }
    }
  }

  store::SessionBuilder builder;

 private:
  std::uint32_t below(std::uint32_t limit) { return static_cast<std::uint32_t>(random_() % limit); }
  Nanos any_duration() { return below(300) == 0 ? 1000 + below(9000) : 100 + 10 * below(4); }

  void call(store::CallTrack& track, NameId name) {
    track.begin(name, now_ns_);
    track.end(now_ns_ += any_duration());
    if (below(8) == 0) add_tags(track);
  }

  void add_tags(store::CallTrack& track) {
    const std::int64_t kind = below(3);
    builder.add_tags(track, {{"kind", kind == 2 ? TagValue("two") : TagValue(kind)}, {"id", ++last_id_}});
  }

  std::mt19937 random_{1};
  Nanos now_ns_ = 0;
  std::int64_t last_id_ = 0;
};

void write_busy_session(const std::filesystem::path& path, bool finished) {
  constexpr int lateness = 3;
  BusyProgram program;
  store::SessionWriter writer(path, store::IfExists::replace);
  writer.publish();
  for (int bucket = 0; bucket < bucket_count; ++bucket) {
    program.fill(ThreadId{0}, bucket);
    program.fill(ThreadId{1}, bucket);
    if (bucket >= lateness) program.fill(ThreadId{2}, bucket - lateness);
    writer.write(program.builder.take_batch(bucket * width_of(0) + width_of(0) / 2));
  }
  if (finished) writer.write(program.builder.take_last_batch(0));
  writer.finish();
}

// As an earlier release would have written it.
void copy_without_subtotals(const std::filesystem::path& from, const std::filesystem::path& to) {
  std::filesystem::copy_file(from, to);
  store::open_to_change(to)->run_script("DROP TABLE subtotals; DELETE FROM streams WHERE name = 'subtotals'");
}

TimeRange any_range() {
  const auto edge = [] {
    return any_in(0, 2) == 0 ? any_in(0, bucket_count) * width_of(0)
                             : any_in<Nanos>(0, bucket_count * width_of(0));
  };
  const Nanos a = edge();
  const Nanos b = any_in(0, 6) == 0 ? end_of_time : edge();
  return {std::min(a, b), std::max(a, b) + (a == b ? 1 : 0)};
}

std::vector<TagCondition> any_tags() {
  const auto id = any_in<std::int64_t>(0, 100'000);
  const std::array<std::vector<TagCondition>, 6> all{{{{"kind", 0}},
                                                      {{"kind", "two"}},
                                                      {{"kind", 0, 1}},
                                                      {{"kind", 9}},
                                                      {{"id", id, id + 50}},
                                                      {{"kind", 1}, {"id", id, id + 9000}}}};
  return all.at(any_in<std::size_t>(0, all.size()));
}

ThreadFilter any_threads() {
  const std::array<ThreadFilter, 5> all{{{}, {100}, {101}, {{}, 100}, {{}, 102}}};
  return all.at(any_in<std::size_t>(0, all.size()));
}

}  // namespace

class TestSubtotals : public QObject {
  Q_OBJECT

  Sandbox box_;

 private Q_SLOTS:
  void initTestCase() { write_busy_session(box_.path(), true); }

  void they_give_what_decoding_every_call_gives_data() {
    QTest::addColumn<int>("story");
    for (int story = 0; const char* name : {"saved", "live", "thinned", "excerpt"})
      QTest::newRow(name) << story++;
  }
  void they_give_what_decoding_every_call_gives() {
    QFETCH(int, story);
    const Sandbox box;
    if (static_cast<Story>(story) == Story::live) {
      write_busy_session(box.path(), false);
    } else if (static_cast<Story>(story) == Story::excerpt) {
      Session whole(box_.path());
      exporting::write_excerpt(whole, {200 * millisecond, end_of_time}, box.path(), store::IfExists::fail);
    } else {
      std::filesystem::copy_file(box_.path(), box.path());
    }
    if (static_cast<Story>(story) == Story::thinned)
      store::drop_detail_before(*store::open_to_change(box.path()), 2 * width_of(0), 10'000);
    copy_without_subtotals(box.path(), box.path("plain"));
    Session quick(box.path());
    Session plain(box.path("plain"));
    const Session::Snapshot quick_snapshot(quick);
    const Session::Snapshot plain_snapshot(plain);
    for (const CallFilter& filter : {CallFilter(), {{{}, 100}}, {{}, {{"kind", 0}}}})
      CHECK_BETWEEN(calls_to_decode(quick, {}, filter), 0,
                    0.6 * static_cast<double>(calls_to_decode(plain, {}, filter)));

    QVERIFY(holds([&] {
      Question question{.range = any_range()};
      const int kind = any_in(0, 7);
      if (kind <= 2) question.threads = any_threads();
      if (kind >= 2 && kind < 6) question.tags = any_tags();
      if (kind >= 3 && any_in(0, 2) == 0) question.name = "scope 1";
      if (kind == 4) question.limit = 30;
      if (kind <= 4) {
        const char* table = kind == 0 ? "tree" : kind == 4 ? "calls" : "scopes";
        Table quick_rows;
        Table plain_rows;
        RC_ASSERT(answer(quick, table, question, quick_rows).size() ==
                  answer(plain, table, question, plain_rows).size());
        RC_ASSERT(static_cast<bool>(quick_rows.rows == plain_rows.rows));
        return;
      }
      const std::optional<NameId> only = question.name ? std::optional(NameId{1}) : std::nullopt;
      const auto limit = any_in<std::size_t>(1, 120);
      const auto worst_of = [&](Session& session) {
        std::vector<Outlier> outliers;
        for (const WorstCall& call :
             kind == 5 ? worst_calls_where(session, only, question.range, question.filter(), limit)
                       : worst_calls(session, Measure::calls, only, question.range, limit))
          outliers.push_back(call.outlier);
        return outliers;
      };
      RC_ASSERT(static_cast<bool>(worst_of(quick) == worst_of(plain)));
    }));
  }

  void they_add_little_to_the_file() {
    Session session(box_.path());
    const std::int64_t bytes = session.read([](store::Database& database) {
      return database.integer("SELECT total(length(data)) FROM subtotals");
    });
    CHECK_BETWEEN(bytes, 1000, 0.6 * static_cast<double>(session.progress().calls));
  }

  void a_damaged_one_is_an_error() {
    const Sandbox box;
    std::filesystem::copy_file(box_.path(), box.path());
    store::open_to_change(box.path())->run("UPDATE subtotals SET data = substr(data, 2)");
    Session session(box.path());
    CHECK_CONTAINS(error_of([&] { answer(session, "tree"); }), "is damaged");
  }

  void an_estimate_of_tags_is_exact_but_for_the_tail_and_the_crowded_keys() {
    const Sandbox box;
    Script script;
    std::mt19937 random(1);
    for (std::int64_t index = 0; index < 120'000; ++index) {
      const auto size = static_cast<std::int64_t>(random() % 40);
      script.call("work", (size == 3 ? 90'000 : 10'000) + static_cast<Nanos>(random() % 2000));
      if (index % 10 != 0)
        script.builder.add_tags(script.builder.track(script.thread),
                                {{"size", std::min<std::int64_t>(size, 4)},
                                 {"early", index < 50'000 ? "yes" : "no"},
                                 {"id", index}});
    }
    script.save(box.path());
    Session session(box.path());
    const Session::Snapshot snapshot(session);
    QVERIFY(!estimate_tags(session, {}, {}));
    const TimeRange range{10 * millisecond, end_of_time};
    const TagEstimate estimate = estimate_tags(session, range, {}, 1000).value();
    CHECK_CONTAINS(QString::fromStdString(estimate.notices.at(1)), "the values of 'id' are too many");
    const Table quick = tags_table(session, estimate.analysis);
    const Table exact = tags_table(session, analyse_tags(session, range));
    QCOMPARE(quick.rows.size(), exact.rows.size());
    int suspects = 0;
    for (std::size_t row = 0; row < exact.rows.size(); ++row) {
      const bool is_crowded = exact.at(row, "tag") == Cell("id");
      QVERIFY(is_missing(exact.at(row, "estimated")));
      QVERIFY(quick.at(row, "estimated") == Cell(is_crowded ? "all" : "tail"));
      for (const char* column : {"tag", "value", "p50_ns", "p99_ns", "share", "suspect"})
        QVERIFY2(quick.at(row, column) == exact.at(row, column), column);
      QVERIFY(quick.at(row, "count") == (is_crowded ? Cell() : exact.at(row, "count")));
      const bool may_lack_max = is_crowded || exact.at(row, "value") == Cell("(not set)");
      QVERIFY(quick.at(row, "max_ns") == exact.at(row, "max_ns") ||
              (may_lack_max && is_missing(quick.at(row, "max_ns"))));
      CHECK_BETWEEN(
          number_in(quick.at(row, "tail_share")).value() - number_in(exact.at(row, "tail_share")).value(),
          -0.03, 0.03);
      suspects += is_missing(quick.at(row, "suspect")) ? 0 : 1;
    }
    QCOMPARE(suspects, 1);
  }

  // A third of the slow calls come in one burst, which fills a single chunk of its bucket.
  void a_sample_gives_a_burst_its_share() {
    const Sandbox box;
    Script script;
    store::CallTrack& track = script.builder.track(script.thread);
    std::set<Nanos> in_bursts;
    for (int bucket = 0; bucket < 300; ++bucket) {
      script.now_ns = bucket * width_of(0);
      for (int chunk = 0; chunk < 4; ++chunk) {
        for (int call = 0; call < 8 + (chunk == bucket % 4 ? 16 : 0); ++call) {
          script.repeat(2, "work", 100);
          const Nanos start_ns = script.call("work", 10'000);
          if (call >= 8) in_bursts.insert(start_ns);
        }
        track.close_chunk();
      }
    }
    script.save(box.path());
    Session session(box.path());
    const Session::Snapshot snapshot(session);
    const Bins slow{Histogram::bin_of(1000)};
    QCOMPARE(sample_calls(session, NameId{0}, {}, slow, 1).size(), 300U * 48);
    const std::vector<FoundCall> some = sample_calls(session, NameId{0}, {}, slow, 24);
    CHECK_BETWEEN(some.size(), 540, 660);
    const auto from_bursts = std::ranges::count_if(
        some, [&](const FoundCall& found) { return in_bursts.contains(found.call.start_ns); });
    CHECK_BETWEEN(static_cast<double>(from_bursts) / static_cast<double>(some.size()), 0.27, 0.40);
  }

  void a_sample_of_all_misses_no_call_in_any_range() {
    Session session(box_.path());
    const Session::Snapshot snapshot(session);
    QVERIFY(holds([&] {
      const TimeRange range = any_range().within({0, 8 * width_of(0)});
      const Series series = Series::of(Measure::calls, NameId{any_in(0U, 2U)});
      const Bins slow{Histogram::bin_of(any_in(5000, 12'000))};
      RC_ASSERT(std::ssize(sample_calls(session, NameId{series.id}, range, slow, 1)) ==
                slow.count_in(durations_in(session, series, range).histogram));
    }));
  }

  void a_table_that_decodes_tells_its_progress_and_can_be_cancelled() {
    const Sandbox box;
    copy_without_subtotals(box_.path(), box.path());
    for (const auto& [table, question] : {std::pair<const char*, Question>{"tree", {}},
                                          {"scopes", {.threads = {100}}},
                                          {"tags", {}},
                                          {"causes", {}}}) {
      Session session(box.path());
      std::vector<double> shares;
      session.tell_progress_to([&](double share) { shares.push_back(share); });
      answer(session, table, question);
      QVERIFY2(shares.size() > 10 && std::ranges::is_sorted(shares) && shares.back() == 1, table);
      shares.clear();
      session.cancel_when([&] { return !shares.empty(); });
      QVERIFY_THROWS_EXCEPTION(Cancelled, answer(session, table, question));
    }
  }
};

QTEST_GUILESS_MAIN(TestSubtotals)
#include "test_subtotals.moc"
