// The two ends of `pull`, joined in memory, so that each step and each byte is in the test's hands.
#include "query/tables.hpp"
#include "remote/fetch.hpp"
#include "remote/frames.hpp"
#include "remote/session_copy.hpp"
#include "remote/session_sender.hpp"
#include "store/edits.hpp"
#include "store/session_writer.hpp"
#include "store/size_limit.hpp"
#include "store/thinning.hpp"
#include "support/full_session.hpp"
#include "support/ssh_server.hpp"

#include <random>
#include <set>

using namespace cs;
using namespace cs::remote;
using namespace cs::test;
namespace fs = std::filesystem;

namespace {

class Connection {
 public:
  Connection(const fs::path& far, const fs::path& near, bool follows)
      : sender_(far, follows), copy_(near, Offer::read(sender_.offer().value()), false) {
    copy_.resume([&](const Message& message) {
      if (message.kind == Kind::holdings) sender_.add_holdings(message);
    });
  }

  void step() {
    for (Message& message : sender_.next_step()) {
      if (message.kind == Kind::rows) row_bytes += std::ssize(message.body);
      copy_.take(std::move(message));
    }
  }

  void finish_round() {
    step();
    while (sender_.is_in_round()) step();
  }

  [[nodiscard]] bool is_complete() const { return copy_.state().is_complete; }

  std::int64_t row_bytes = 0;

 private:
  SessionSender sender_;
  SessionCopy copy_;
};

// Returns the bytes of the rows that it took.
std::int64_t copy_whole(const fs::path& far, const fs::path& near) {
  Connection connection(far, near, false);
  connection.finish_round();
  if (!connection.is_complete()) fail("the copy is not complete");
  return connection.row_bytes;
}

// All that the far side would send to a near side that has nothing, with a frame for each step.
Bytes stream_of(const fs::path& far) {
  SessionSender sender(far, false);
  FrameWriter writer;
  ByteWriter stream;
  writer.add(sender.offer().value());
  while (!sender.is_done()) {
    stream.raw(writer.take());
    for (const Message& message : sender.next_step()) writer.add(message);
  }
  stream.raw(writer.take());
  return stream.take();
}

// Returns whether the copy is complete.
bool copy_from(const Bytes& stream, const fs::path& near) {
  FrameReader reader;
  reader.add(stream);
  std::optional<SessionCopy> copy;
  while (std::optional<Message> message = reader.next())
    copy ? copy->take(std::move(*message))
         : static_cast<void>(copy.emplace(near, Offer::read(*message), false));
  return copy && copy->state().is_complete;
}

// Its rows take several steps.
void make_large_session(const fs::path& path) {
  make_full_session(path);
  store::open_to_change(path)->run_script(
      "WITH n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000)"
      " INSERT INTO event_rows SELECT 5000000000 + i, 9, type, thread, 1, 1, hex(randomblob(500)), 0"
      " FROM n, (SELECT * FROM event_rows LIMIT 1)");
}

QStringList files_in(const Sandbox& box) { return QDir(box.file(".")).entryList(QDir::Files | QDir::Hidden); }

}  // namespace

class CopyTests : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void a_link_is_as_late_as_its_heartbeats_whatever_the_two_clocks_say() {
    constexpr Nanos origin_ns = 1000 * second;
    DelayMeter meter;
    QCOMPARE(meter.delay_ns(origin_ns), 0);
    meter.note_heartbeat(0, origin_ns);
    QCOMPARE(meter.delay_ns(origin_ns + heartbeat_interval_ns), 0);
    meter.note_heartbeat(second, origin_ns + 11 * second);
    CHECK_BETWEEN(meter.delay_ns(origin_ns + 11 * second), 9 * second, 10 * second);
    // For a day, our clock gains 100 µs in each second.
    Nanos now_ns = 0;
    for (Nanos sent_ns = 12 * second; sent_ns < 86'400 * second; sent_ns += second)
      meter.note_heartbeat(sent_ns, now_ns = origin_ns + sent_ns + sent_ns / 10'000);
    QCOMPARE(meter.delay_ns(now_ns), 0);
  }

  void a_source_that_we_suggest_is_one_that_pull_takes() {
    for (const std::string host : {"web1", "me@web1", "::1", "me@fe80::1%eth0"})
      QVERIFY(split_host_and_path(join_host_and_path(host, "/a:b")) == std::pair(host, std::string("/a:b")));
  }

  void a_copy_has_every_row_and_id_of_the_session_data() {
    QTest::addColumn<QString>("kind");
    for (const char* kind : {"full", "thinned", "large", "format-1", "format-2", "a later release's"})
      QTest::newRow(kind) << kind;
  }
  void a_copy_has_every_row_and_id_of_the_session() {
    QFETCH(const QString, kind);
    const Sandbox far;
    const Sandbox near;
    if (kind.startsWith("format")) {
      fs::copy(SOURCE_DIR "/tests/data/" + kind.toStdString() + ".cyclescope", far.path());
    } else {
      kind == "large" ? make_large_session(far.path()) : make_full_session(far.path());
    }
    if (kind == "thinned") thin_full_session(far.path());
    if (kind.contains("later")) {
      store::open_to_change(far.path())->run_script(R"(
          CREATE TABLE "new "" one" (a TEXT, b, c, PRIMARY KEY (b, a)) WITHOUT ROWID; INSERT INTO streams VALUES ('new');
          INSERT INTO "new "" one" VALUES ('', 1, X''), ('!', 1, 0.1), ('x', -5, NULL), (CAST(X'FF' AS TEXT), 'b', ''))");
    }
    copy_whole(far.path(), near.path());
    QCOMPARE(first_difference(far.path(), near.path()), "");
    QCOMPARE(files_in(near), QStringList{Sandbox::session});
    QCOMPARE(fs::status(near.path()).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  }

  void a_second_pull_takes_only_what_has_changed() {
    const Sandbox far;
    const Sandbox near;
    make_large_session(far.path());
    const std::int64_t all_bytes = copy_whole(far.path(), near.path());
    CHECK_BETWEEN(copy_whole(far.path(), near.path()), 0, 1000);
    thin_full_session(far.path());
    CHECK_BETWEEN(10 * copy_whole(far.path(), near.path()), 1, all_bytes);
    QCOMPARE(first_difference(far.path(), near.path()), "");
  }

  void after_each_round_a_live_copy_equals_the_session_data() {
    QTest::addColumn<bool>("is_limited");
    QTest::newRow("whole") << false;
    QTest::newRow("under --max-size") << true;
  }
  void after_each_round_a_live_copy_equals_the_session() {
    QFETCH(const bool, is_limited);
    const Sandbox far;
    const Sandbox near;
    store::SessionWriter writer(far.path(), store::IfExists::fail);
    if (is_limited) writer.limit_size(store::smallest_size_limit);
    writer.publish();
    // A recorder says what it records in its first batch, and these batches only in their last.
    store::open_to_change(far.path())
        ->run(
            "INSERT INTO info VALUES ('command', './player film.mkv'), ('start_time', "
            "'2026-01-01T00:00:00Z')");
    std::minstd_rand random(13);
    std::optional<Connection> connection;
    std::vector<store::Batch> batches = full_session_batches(is_limited ? 3000 : 200);
    const std::size_t batches_to_a_check = batches.size() / 12;
    for (store::Batch& batch : batches) {
      writer.write(std::move(batch));
      if (!connection || random() % 100 == 0) connection.emplace(far.path(), near.path(), true);
      if (random() % 3 == 0) connection->step();
      if (random() % batches_to_a_check != 0) continue;
      for (int round = 0; round < 2; ++round) connection->finish_round();
      QCOMPARE(first_difference(far.path(), near.path()), "");
      QCOMPARE(store::Session(near.path()).progress().state, store::SessionState::recording);
    }
    writer.finish();
    while (!connection.value().is_complete()) connection->step();
    connection.reset();
    QCOMPARE(first_difference(far.path(), near.path()), "");
    QCOMPARE(store::Session(near.path()).thinned().empty(), !is_limited);
    QCOMPARE(files_in(far), QStringList{Sandbox::session});
  }

  // Each batch has a row so large that a round takes several steps, and the session is thinned between them.
  void after_every_step_the_copys_figures_are_true_as_far_as_it_goes() {
    const Sandbox far;
    const Sandbox near;
    store::SessionWriter writer(far.path(), store::IfExists::fail);
    writer.publish();
    const std::unique_ptr<Database> database = store::open_to_change(far.path());
    database->run("INSERT INTO info VALUES ('command', './player film.mkv')");
    std::vector<store::Batch> batches = full_session_batches(300);
    batches.pop_back();
    std::minstd_rand random(13);
    std::optional<Connection> connection;
    std::set<Nanos> ends;
    for (store::Batch& batch : batches) {
      const Nanos now_ns = batch.sealed_ns;
      writer.write(std::move(batch));
      if (random() % 4 != 0) continue;
      if (random() % 3 == 0) {
        database->run(
            "INSERT INTO event_rows SELECT ?, 9, type, thread, 1, 1, hex(zeroblob(600000)), 0 FROM "
            "event_rows LIMIT 1",
            now_ns + second / 4);
      }
      if (random() % 3 == 0) {
        store::drop_detail_before(*database, now_ns, 0);
        store::coarsen(*database, now_ns, second / 8);
      }
      if (!connection || random() % 8 == 0) connection.emplace(far.path(), near.path(), true);
      connection->step();
      store::Session copy(near.path());
      const store::Session::Snapshot snapshot(copy);
      std::int64_t calls = 0;
      const Table scopes = query::answer(copy, "scopes");
      for (std::size_t row = 0; row < scopes.rows.size(); ++row)
        calls += std::get<std::int64_t>(scopes.at(row, "count"));
      if (copy.progress().end_ns > 0) QCOMPARE(calls, copy.progress().calls);
      ends.insert(copy.progress().end_ns);
    }
    QVERIFY(ends.size() > 20);
  }

  void another_excerpt_of_the_same_session_is_not_taken_for_a_copy() {
    const Sandbox box;
    make_full_session(box.path());
    for (const char* end : {"3", "5"})
      box.run({"cyclescope", "export", Sandbox::session, "--from", "1", "--to", end, "-o",
               end + QString(".cyclescope")});
    QVERIFY_THROWS_EXCEPTION(Error, copy_whole(box.path("3.cyclescope"), box.path("5.cyclescope")));
    QVERIFY_THROWS_EXCEPTION(Error, copy_whole(box.path("5.cyclescope"), box.path("3.cyclescope")));
    copy_whole(box.path("5.cyclescope"), box.path("copy"));
  }

  void a_copy_that_is_cut_short_says_what_it_lacks_and_goes_on_from_there() {
    const Sandbox far;
    const Sandbox near;
    make_large_session(far.path());
    std::int64_t first_bytes = 0;
    {
      Connection connection(far.path(), near.path(), false);
      connection.step();
      first_bytes = connection.row_bytes;
    }
    QCOMPARE(near.report("losses").integer("not-yet-pulled", "count"), 10);
    QCOMPARE(near.info("ended_cleanly"), "no");
    copy_whole(near.path(), near.path("copy of the copy"));
    QCOMPARE(first_difference(near.path(), near.path("copy of the copy")), "");
    const std::int64_t other_bytes = copy_whole(far.path(), near.path());
    CHECK_BETWEEN(first_bytes + other_bytes - copy_whole(far.path(), near.path("again")), 0, 1000);
    QCOMPARE(first_difference(far.path(), near.path()), "");
  }

  void what_the_user_adds_to_a_copy_stays() {
    const Sandbox far;
    const Sandbox near;
    make_full_session(far.path());
    copy_whole(far.path(), near.path());
    for (const auto& [box, whose] : {std::pair(&near, "near"), std::pair(&far, "far")}) {
      store::set_notes(box->path(), whose);
      store::save_bookmark(box->path(), {box == &near ? 77 : 88, whose});
      store::save_formula(box->path(), {whose, "1 + 1"});
      store::add_budget(*store::open_to_change(box->path()), whose + std::string(".p99<1ms"));
    }
    copy_whole(far.path(), near.path());
    store::Session session(near.path());
    const store::Session::Snapshot snapshot(session);
    QCOMPARE(plain_text(session.info("notes")), "near");
    for (const std::string whose : {"near", "far"}) {
      QCOMPARE(std::ranges::count(session.bookmarks(), whose, &Bookmark::note), 1);
      QCOMPARE(std::ranges::count(session.budgets(), whose + ".p99<1ms"), 1);
      QCOMPARE(
          std::ranges::count(session.formulas(), whose, [](const auto& entry) { return entry.second.name; }),
          1);
    }
  }

  void a_truncated_or_garbled_stream_is_an_error_and_leaves_a_session_that_opens() {
    const Sandbox far;
    make_large_session(far.path());
    const Bytes whole = stream_of(far.path());
    std::minstd_rand random(13);
    int copies_left = 0;
    for (int trial = 0; trial < 16; ++trial) {
      const Sandbox near;
      Bytes stream = whole;
      const std::size_t place = random() % (trial < 4 ? 16 : stream.size());
      if (trial % 2 == 0) {
        stream.resize(place);
        QVERIFY(!copy_from(stream, near.path()));
      } else {
        stream[place] ^= static_cast<std::uint8_t>(1U << random() % 8);
        QVERIFY_THROWS_EXCEPTION(Malformed, copy_from(stream, near.path()));
      }
      if (files_in(near).isEmpty()) continue;
      ++copies_left;
      QCOMPARE(files_in(near), QStringList{Sandbox::session});
      store::Session session(near.path());
      const store::Session::Snapshot snapshot(session);
      for (const char* table : {"scopes", "worst", "events", "counters", "stacks"})
        query::answer(session, table);
      QVERIFY(std::ranges::count(session.losses(), "not-yet-pulled", &Loss::kind) == 1);
    }
    QVERIFY(copies_left > 0);
  }

  void the_far_sides_schema_can_only_make_tables_data() {
    QTest::addColumn<QString>("statement");
    QTest::newRow("attach") << "CREATE TABLE t (a); ATTACH '%1' AS other";
    QTest::newRow("vacuum") << "CREATE TABLE t (a); COMMIT; VACUUM INTO '%1'";
    QTest::newRow("pragma") << "CREATE TABLE t (a); PRAGMA writable_schema = ON";
    QTest::newRow("query")
        << "CREATE TABLE t AS WITH n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT * FROM n";
    QTest::newRow("trigger") << "CREATE TRIGGER t AFTER INSERT ON info BEGIN DELETE FROM names; END";
    QTest::newRow("virtual table") << "CREATE VIRTUAL TABLE t USING dbstat";
    QTest::newRow("temporary table") << "CREATE TEMP TABLE t (a)";
    QTest::newRow("index on a function") << "CREATE INDEX i ON info (zeroblob(60000000 + length(key)))";
  }
  void the_far_sides_schema_can_only_make_tables() {
    QFETCH(QString, statement);
    const Sandbox far;
    const Sandbox near;
    make_full_session(far.path());
    Offer offer = Offer::of(*store::open_session(far.path()));
    offer.schema.push_back(statement.replace("%1", near.file("elsewhere")).toStdString());
    QVERIFY_THROWS_EXCEPTION(Malformed, SessionCopy(near.path(), offer, false));
    QCOMPARE(files_in(near), QStringList());
  }
};

QTEST_GUILESS_MAIN(CopyTests)
#include "test_copy.moc"
