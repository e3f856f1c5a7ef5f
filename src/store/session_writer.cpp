#include "store/session_writer.hpp"

#include "store/edits.hpp"
#include "store/schema.hpp"

namespace cs::store {
namespace {

template <typename Summary>
Bytes merged(ByteView stored, ByteView added) {
  auto summary = decode_summary<Summary>(stored);
  summary.merge(decode_summary<Summary>(added));
  return encode(summary);
}

void write_open_calls(Database& database, const std::vector<OpenCalls>& all, bool running) {
  for (const OpenCalls& calls : all) {
    database.run("INSERT INTO open_calls VALUES (?, ?, ?, ?, ?, ?)", running, calls.name, calls.thread,
                 calls.start_ns, calls.depth, calls.count);
  }
}

}  // namespace

SessionWriter::SessionWriter(const std::filesystem::path& path, IfExists if_exists)
    : path_(path), if_exists_(if_exists) {
  check_destination(path, if_exists == IfExists::replace);
  const std::filesystem::path& draft = draft_.emplace(path).path();
  {
    Database database(draft, Database::Access::write);
    database.run_script("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF");
    Transaction transaction(database, Transaction::Kind::write);
    create_schema(database);
    database.run("INSERT INTO progress VALUES (0, 0, 0, 0, 0, ?, NULL)", writer_signature(draft));
    transaction.commit();
    database.run_script("PRAGMA journal_mode = WAL");
  }
  open(draft);
}

void SessionWriter::open(const std::filesystem::path& path) {
  database_.emplace(path, Database::Access::write)
      .run_script(
          "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = 0;"
          "PRAGMA secure_delete = OFF");
}

void SessionWriter::publish() {
  if (!draft_) return;
  const bool was_open = database_.has_value();
  database_.reset();
  move_session(draft_->path(), path_, if_exists_ == IfExists::replace);
  draft_.reset();
  if (was_open) open(path_);
}

SessionWriter::~SessionWriter() {
  if (!database_) return;
  try {
    database_->run("UPDATE progress SET writer = NULL");
  } catch (const Error&) {
    // Readers then take the session to be live until this process has ended.
  }
}

void SessionWriter::write(const Batch& batch) {
  if (!limit_) return commit(batch);
  if (const std::optional<Batch> admitted = limit_->admit(database_.value(), batch)) commit(*admitted);
}

void SessionWriter::commit(const Batch& batch) {
  Database& database = database_.value();
  Transaction transaction(database, Transaction::Kind::write);
  write_definitions(batch);
  write_calls(batch);
  write_stretches(batch);
  for (const SummaryRow& row : batch.summaries) write_summary(row);
  write_events(batch.events);
  write_samples(batch.samples);
  for (const Loss& loss : batch.losses) add_loss(database, loss);
  std::int64_t calls = 0;
  for (const ScopeTotals& totals : batch.totals) calls += totals.count;
  database.run("UPDATE progress SET end_ns = ?, sealed_ns = ?, calls = calls + ?, events = events + ?",
               batch.end_ns, batch.sealed_ns, calls, std::ssize(batch.events) + batch.events_left_out);
  transaction.commit();

  // This keeps the WAL short, and the main file useful by itself.
  const auto now = std::chrono::steady_clock::now();
  if (now - last_checkpoint_ >= std::chrono::seconds(1)) {
    database.run("PRAGMA wal_checkpoint(PASSIVE)");
    last_checkpoint_ = now;
  }
}

void SessionWriter::finish() {
  if (const std::optional<Batch> held = limit_ ? limit_->take_held() : std::nullopt) commit(*held);
  database_.value().run("UPDATE progress SET finished = 1, writer = NULL");
  database_->run("PRAGMA wal_checkpoint(PASSIVE)");
  database_.reset();
  settle(draft_ ? draft_->path() : path_);
  publish();
}

void SessionWriter::write_definitions(const Batch& batch) {
  Database& database = database_.value();
  for (const auto& [key, value] : batch.info) set_info(database, key, value);
  for (const Formula& formula : batch.formulas) add_formula(database, formula);
  for (const std::string& budget : batch.budgets) add_budget(database, budget);
  for (const Bookmark& bookmark : batch.bookmarks) add_bookmark(database, bookmark);
  ++version_;
  for (const Name& name : batch.names) {
    database.run("REPLACE INTO names VALUES (?, ?, ?, nullif(?, ''), nullif(?, 0), ?, ?)", name.id,
                 name_kinds.at(index_of(name.kind)), name.text, name.file, name.line, name.thread, version_);
  }
  for (const Thread& thread : batch.threads) {
    database.run("REPLACE INTO threads VALUES (?, ?, ?, nullif(?, ''), ?, ?)", thread.id, thread.pid,
                 thread.tid, thread.name, thread.watched, version_);
  }
  for (const Counter& counter : batch.counters) {
    database.run(
        "REPLACE INTO counters VALUES (?, ?, ?, ?, nullif(?, ''), nullif(?, ''), nullif(?, ''), ?, nullif(?, "
        "''), ?, ?)",
        counter.id, counter.name, counter_kinds.at(index_of(counter.kind)),
        counter_origins.at(index_of(counter.origin)), counter.unit, counter.problem, counter.note,
        counter.whole, counter.instance, counter.scope, version_);
  }
}

void SessionWriter::write_calls(const Batch& batch) {
  Database& database = database_.value();
  for (const ChunkRow& chunk : batch.chunks) {
    database.run("INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?)", ++last_chunk_id_, chunk.thread,
                 chunk.during.from, chunk.during.to, chunk.earliest_ns, chunk.calls, chunk.data);
  }
  for (const ScopeTotals& totals : batch.totals) {
    database.run(
        "INSERT INTO scope_totals VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (name) DO UPDATE SET"
        " count = count + ?2, folded = folded + ?3, total_ns = total_ns + ?4, self_ns = self_ns + ?5,"
        " recursive_ns = recursive_ns + ?6, min_ns = coalesce(min(min_ns, ?7), min_ns, ?7),"
        " max_ns = coalesce(max(max_ns, ?8), max_ns, ?8)",
        totals.name, totals.count, totals.folded, totals.total_ns, totals.self_ns, totals.recursive_ns,
        totals.min_ns, totals.max_ns);
    write_outliers(totals.name, totals.outliers);
  }
  for (const Fold& fold : batch.folds) {
    database.run("INSERT INTO folds VALUES (?, ?, ?, ?, ?, ?, ?, ?)", fold.name, fold.during.from,
                 fold.during.to, fold.count, fold.total_ns, fold.self_ns, fold.min_ns, fold.max_ns);
  }
  database.run("DELETE FROM open_calls WHERE running");
  write_open_calls(database, batch.running, true);
  write_open_calls(database, batch.unfinished, false);
}

void SessionWriter::write_stretches(const Batch& batch) {
  Database& database = database_.value();
  for (const ScheduleRow& row : batch.schedules)
    database.run("INSERT INTO schedules VALUES (NULL, ?, ?, ?, ?)", row.thread, row.during.from,
                 row.during.to, row.data);
  for (const Gap& gap : batch.gaps)
    database.run("REPLACE INTO gaps VALUES (?, ?, ?)", gap_kinds.at(index_of(gap.kind)), gap.during.from,
                 gap.during.to);
  for (const Thinned& thinned : batch.thinned) add_thinned(database, thinned);
}

void SessionWriter::write_outliers(NameId name, const std::vector<Outlier>& outliers) {
  Database& database = database_.value();
  if (index_of(name) >= kept_outliers_.size()) kept_outliers_.resize(index_of(name) + 1);
  KeptOutliers& kept = kept_outliers_[index_of(name)];
  for (const Outlier& outlier : outliers) {
    if (outlier.duration_ns <= kept.floor_ns) return;
    kept.count += database.run("INSERT OR IGNORE INTO outliers VALUES (?, ?, ?, ?)", name,
                               outlier.duration_ns, outlier.end_ns - outlier.duration_ns, outlier.thread);
    if (kept.count <= worst_calls_per_scope) continue;
    kept.count -= database.run(
        "DELETE FROM outliers WHERE name = ?1 AND (duration_ns, start_ns, thread) ="
        " (SELECT duration_ns, start_ns, thread FROM outliers WHERE name = ?1 ORDER BY duration_ns LIMIT 1)",
        name);
    kept.floor_ns = database.integer("SELECT min(duration_ns) FROM outliers WHERE name = ?", name);
  }
}

void SessionWriter::write_summary(const SummaryRow& row) {
  Database& database = database_.value();
  const std::int64_t key = summary_key(row.bucket, row.series);
  if (database.run("INSERT OR IGNORE INTO summaries VALUES (?, ?)", key, row.data) == 1) return;
  Bytes data;
  if (Query stored = database.query("SELECT data FROM summaries WHERE key = ?", key); stored.next()) {
    data = row.series.measure == Measure::samples ? merged<SampleSummary>(stored.blob(0), row.data)
                                                  : merged<DurationSummary>(stored.blob(0), row.data);
  }
  database.run("UPDATE summaries SET data = ? WHERE key = ?", data, key);
}

// `tie` keeps apart the rows of one nanosecond, in the order in which they came.

void SessionWriter::write_events(const std::vector<Event>& events) {
  Database& database = database_.value();
  for (const Event& event : events) {
    if (event.first || &event == events.data())
      database.run("UPDATE progress SET first_event_ns = min(?1, coalesce(first_event_ns, ?1))",
                   event.time_ns);
    const auto insert = [&](std::int64_t tie) {
      return database.run("INSERT OR IGNORE INTO event_rows VALUES (?, ?, ?, ?, ?, ?, ?, ?)", event.time_ns,
                          tie, event.type, event.thread, event.cost_ns, event.step_ns, event.text,
                          event.first);
    };
    if (insert(0) == 0)
      insert(database.integer("SELECT max(tie) + 1 FROM event_rows WHERE time_ns = ?", event.time_ns));
  }
}

void SessionWriter::write_samples(const std::vector<Sample>& samples) {
  Database& database = database_.value();
  for (const Sample& sample : samples) {
    const auto insert = [&](std::int64_t tie) {
      return database.run("INSERT OR IGNORE INTO sample_rows VALUES (?, ?, ?, ?, ?, ?, ?)", sample.counter,
                          sample.time_ns, tie, sample.interval_ns, sample.value, sample.coverage,
                          sample.split);
    };
    if (insert(0) == 0) {
      insert(database.integer("SELECT max(tie) + 1 FROM sample_rows WHERE counter = ? AND time_ns = ?",
                              sample.counter, sample.time_ns));
    }
  }
}

}  // namespace cs::store
