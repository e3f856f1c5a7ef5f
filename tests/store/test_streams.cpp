// Runs every stream through the writer, the size limit, thinning and excerpts. A new stream is checked here
// as soon as it is in `all_streams`, and the checks fail until the full session has some of it.
#include "export/excerpt.hpp"
#include "store/stream.hpp"
#include "store/thinning.hpp"
#include "support/full_session.hpp"
#include "support/imports.hpp"

using namespace cs;
using namespace cs::test;
using store::Batch;

class TestStreams : public QObject {
  Q_OBJECT

  static const store::Stream& stream() {
    QFETCH_GLOBAL(int, index);
    return *store::all_streams()[static_cast<std::size_t>(index)];
  }

  // Those of each of the stream's tables, in order.
  static QStringList rows_in(const Sandbox& box, const QString& session) {
    QStringList rows;
    for (const auto& table : QRegularExpression(R"(CREATE TABLE (\w+))").globalMatch(stream().schema())) {
      const Result result = box.run({"sqlite3", "-quote", session, "SELECT * FROM " + table.captured(1)});
      rows += result.out.split('\n', Qt::SkipEmptyParts);
    }
    rows.sort();
    return rows;
  }

  static Batch all_as_one(int frames) {
    Batch all;
    for (Batch& batch : full_session_batches(frames, burst_calls)) all.append(std::move(batch));
    return all;
  }

  static constexpr int burst_calls = 5000;
  static constexpr int short_run = 400;
  static constexpr int long_run = 4 * short_run;

 private Q_SLOTS:
  void initTestCase_data() {
    QTest::addColumn<int>("index");
    for (int index = 0; const store::Stream* each : store::all_streams())
      QTest::newRow(each->name()) << index++;
  }

  void it_is_written_and_named_and_has_a_weight() {
    const Sandbox box;
    write_session(box.path(), full_session_batches(100, burst_calls));
    QVERIFY2(!rows_in(box, Sandbox::session).empty(), "add this stream to tests/support/full_session.cpp");
    QVERIFY(store::Session(box.path()).has_stream(stream().name()));
    QVERIFY(stream().weigh(all_as_one(100)).bytes > 0);
  }

  void batches_that_had_to_wait_lose_none_of_it() {
    const Sandbox box;
    write_session(box.path(), full_session_batches(100, burst_calls));
    write_session(box.path("one"), {all_as_one(100)});
    QCOMPARE(rows_in(box, "one"), rows_in(box, Sandbox::session));
  }

  void an_excerpt_of_everything_has_all_of_it() {
    const Sandbox box;
    write_session(box.path(), full_session_batches(100, burst_calls));
    store::Session session(box.path());
    exporting::write_excerpt(session, {}, box.path("excerpt"), store::IfExists::fail);
    // Rows that hold a stretch of time are put together again, and so may be fewer.
    const qsizetype rows = rows_in(box, Sandbox::session).size();
    const auto half = (rows + 1) / 2;
    CHECK_BETWEEN(rows_in(box, "excerpt").size(), half, rows + 2);  // `info` gains two.
  }

  void what_a_light_batch_keeps_of_it_does_not_grow_with_time() {
    const auto bytes_left = [](int frames) {
      Batch batch = all_as_one(frames);
      store::Dropped dropped;
      for (int level = 0; level < store::level_count; ++level) stream().lighten(batch, {level, {}}, dropped);
      return stream().weigh(batch).bytes;
    };
    QCOMPARE(bytes_left(long_run), bytes_left(short_run));
  }

  void what_thinning_keeps_of_it_does_not_grow_with_time() {
    const auto rows_left = [](int frames) {
      const Sandbox box;
      write_session(box.path(), {all_as_one(frames)});
      const Nanos end_ns = store::Session(box.path()).progress().end_ns;
      {
        const std::unique_ptr<store::Database> database = store::open_to_change(box.path());
        store::Transaction transaction(*database, store::Transaction::Kind::write);
        store::drop_detail_before(*database, end_ns, 0);
        store::coarsen(*database, end_ns, 0);
        transaction.commit();
      }
      return rows_in(box, Sandbox::session).size();
    };
    // Four times as long a run has one more level of summaries, and its newest bucket may be fuller.
    CHECK_BETWEEN(rows_left(long_run), 0, 2 * rows_left(short_run) + 2);
  }
};

QTEST_GUILESS_MAIN(TestStreams)
#include "test_streams.moc"
