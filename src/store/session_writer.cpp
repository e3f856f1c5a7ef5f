#include "store/session_writer.hpp"

#include "store/batch_writing.hpp"
#include "store/schema.hpp"
#include "store/size_limit.hpp"

namespace cs::store {
namespace {

// Nothing reads a draft, and a crash leaves nothing of it that is worth keeping.
constexpr const char* settings_of_a_draft = "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF";

}  // namespace

SessionWriter::SessionWriter(const std::filesystem::path& path, IfExists if_exists)
    : path_(path), if_exists_(if_exists), claim_(std::in_place, path) {
  check_destination(path, if_exists == IfExists::replace);
  const std::filesystem::path& draft = draft_.emplace(path).path();
  Database& database = open(draft, Database::Access::write_alone);
  database.run_script(settings_of_a_draft);
  Transaction transaction(database, Transaction::Kind::write);
  create_schema(database);
  database.run("INSERT INTO progress VALUES (0, 0, 0, 0, 0, ?, NULL)", writer_signature(draft));
  transaction.commit();
}

Database& SessionWriter::open(const std::filesystem::path& file, Database::Access access) {
  Database& database = database_.emplace(file, access);
  database.set_name(path_);
  database.run_script(limit_ ? "PRAGMA secure_delete = OFF; PRAGMA cache_spill = OFF"
                             : "PRAGMA secure_delete = OFF");
  return database;
}

void SessionWriter::limit_size(std::int64_t bytes) {
  Database& database = database_.value();
  database.run_script("PRAGMA cache_spill = OFF");
  limit_ = std::make_unique<SizeLimit>(database, bytes);
}

void SessionWriter::take_name() {
  database_.reset();
  move_session(draft_.value().path(), path_, if_exists_ == IfExists::replace);
  draft_.reset();
}

void SessionWriter::publish() {
  if (!draft_) return;
  open(draft_->path(), Database::Access::write)
      .run_script(fmt::format("{}; PRAGMA journal_mode = WAL", settings_of_a_draft));
  take_name();
  open(path_, Database::Access::write)
      .run_script(
          "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = 0");
}

SessionWriter::~SessionWriter() {
  if (!database_ || draft_) return;
  try {
    database_->run("UPDATE progress SET writer = NULL");
  } catch (const Error&) {
    // Readers then take the session to be live until this process has ended.
  }
}

void SessionWriter::write(Batch batch) {
  batch.check_streams();
  Database& database = database_.value();
  if (limit_) {
    limit_->write(std::move(batch));
  } else {
    Transaction transaction(database, Transaction::Kind::write);
    write_batch(batch, {database, ++commits_});
    transaction.commit();
  }

  // This keeps the WAL short, and the main file useful by itself.
  const auto now = std::chrono::steady_clock::now();
  if (!draft_ && now - last_checkpoint_ >= std::chrono::seconds(1)) {
    database.run("PRAGMA wal_checkpoint(PASSIVE)");
    last_checkpoint_ = now;
  }
}

void SessionWriter::finish() {
  Database& database = database_.value();
  if (limit_) limit_->finish();
  constexpr const char* mark_as_finished = "UPDATE progress SET finished = 1, writer = NULL";
  if (draft_) {
    database.run_script("PRAGMA synchronous = FULL");
    database.run(mark_as_finished);
    take_name();
  } else {
    // All the data is in the main file before anyone can see that the session is finished.
    constexpr Nanos patience = 3 * second;
    const bool is_whole = database.empty_wal(patience);
    database.run(mark_as_finished);
    if (is_whole) database.empty_wal(patience);
    database_.reset();
    settle(path_);
  }
  claim_.reset();
}

}  // namespace cs::store
