#include "store/session_writer.hpp"

#include "store/edits.hpp"
#include "store/schema.hpp"
#include "store/stream.hpp"

namespace cs::store {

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

void SessionWriter::write(Batch batch) {
  batch.check_streams();
  if (!limit_) return commit(batch);
  if (const std::optional<Batch> admitted = limit_->admit(database_.value(), std::move(batch)))
    commit(*admitted);
}

void SessionWriter::commit(const Batch& batch) {
  Database& database = database_.value();
  Transaction transaction(database, Transaction::Kind::write);
  const Commit commit{database, ++commits_};
  for (const Stream* stream : all_streams()) stream->write(batch, commit);
  for (const Thinned& thinned : batch.thinned) add_thinned(database, thinned);
  database.run("UPDATE progress SET end_ns = ?, sealed_ns = ?, calls = calls + ?, events = events + ?",
               batch.end_ns, batch.sealed_ns, batch.calls, batch.events);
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

}  // namespace cs::store
