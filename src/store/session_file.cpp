#include "store/session_file.hpp"

#include "store/name_claim.hpp"
#include "store/schema.hpp"
#include "store/truncation.hpp"

#include <fcntl.h>
#include <sqlite3.h>

#include <mutex>

namespace cs::store {
namespace {

namespace fs = std::filesystem;

constexpr std::array<const char*, 3> companions{"-wal", "-shm", "-journal"};

fs::path with_suffix(fs::path path, const char* suffix) { return path += suffix; }

class RecordedElsewhere : public Error {
 public:
  explicit RecordedElsewhere(const fs::path& path)
      : Error(
            "'{}' is being recorded on another machine, and is not safe to use from this one until that has "
            "finished, or has been silent for a minute. 'cyclescope pull HOST:FILE --follow' makes a live "
            "copy",
            path.string()) {}
};

void refuse_if_recording(const fs::path& path) {
  bool live = false;
  try {
    live = has_live_writer(*open_session(path));
  } catch (const RecordedElsewhere&) {
    throw;
  } catch (const Error&) {
    // A file that is not a session has no writer.
  }
  if (live) throw Error("'{}' is being recorded; stop that recording first", path.string());
}

void remove_companions(const fs::path& path) {
  std::error_code ignored;
  for (const char* suffix : companions) fs::remove(with_suffix(path, suffix), ignored);
}

// A computed column or a virtual table would let the file choose how much work a row takes to read.
void refuse_computed_tables(Database& database) {
  if (database.integer(
          "SELECT count(*) FROM sqlite_schema WHERE type = 'table' AND coalesce(rootpage, 0) = 0") > 0 ||
      database.integer("SELECT count(*) FROM sqlite_schema s, pragma_table_xinfo(s.name) c"
                       " WHERE s.type = 'table' AND c.hidden != 0") > 0)
    throw Error("'{}' is damaged: it has a computed column or a virtual table", database.name());
}

std::unique_ptr<Database> checked(std::unique_ptr<Database> database) {
  const Transaction transaction(*database, Transaction::Kind::read);
  check_schema(*database);
  refuse_computed_tables(*database);
  check_not_cut_short(*database);
  return database;
}

// Reads the main file alone, with no locks, so that SQLite makes no -wal or -shm beside a file that is not
// ours, and leaves alone those of another machine. Throws Error if that one is writing.
ForeignWriter check_without_touching(const fs::path& path) {
  Database database(path, Database::Access::read_immutable);
  std::error_code ignored;
  const bool has_wal = fs::exists(wal_of(path), ignored);
  // In the middle of a checkpoint or an edit, the main file is not whole by itself.
  const auto is_changing = [&] {
    return has_wal || fs::exists(with_suffix(database.file(), "-journal"), ignored);
  };
  ForeignWriter writer = ForeignWriter::none;
  try {
    if (has_wal) database.overlook_missing_pages();
    check_schema(database);
    if (!is_changing()) check_last_page_is_whole(database);
    if (!has_wal) return writer;
    refuse_computed_tables(database);
    if (Query row = database.query("SELECT writer FROM progress"); row.next())
      writer = foreign_writer_of(path, row.text(0));
  } catch (const DatabaseError& error) {
    if ((error.code() != SQLITE_CORRUPT && error.code() != SQLITE_ERROR) || !is_changing()) throw;
  }
  if (writer == ForeignWriter::active) throw RecordedElsewhere(path);
  return writer;
}

std::unique_ptr<Database> open_for_writing(const fs::path& path) {
  auto database = std::make_unique<Database>(path, Database::Access::write);
  if (!database->has_locks())
    throw Error("cannot change '{}': its file system has no locks. Copy it to a local disk", path.string());
  // A checkpoint would fill in with zeros what a truncated file lacks, and so hide the damage.
  database->checkpoint_on_close(false);
  database = checked(std::move(database));
  database->checkpoint_on_close(true);
  return database;
}

}  // namespace

std::unique_ptr<Database> open_session(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) throw Error("cannot open '{}': {}", path.string(), error.message());
  if (!fs::is_regular_file(status)) {
    throw Error("'{}' is {}, not a cyclescope session", path.string(),
                fs::is_directory(status) ? "a folder" : "a special file");
  }
  if (check_without_touching(path) == ForeignWriter::none) {
    try {
      auto database = std::make_unique<Database>(path, Database::Access::read);
      if (database->has_locks()) return checked(std::move(database));
    } catch (const DatabaseError& failure) {
      const int code = failure.code();
      if (code != SQLITE_CANTOPEN && code != SQLITE_READONLY && code != SQLITE_IOERR && code != SQLITE_FULL)
        throw;
    }
  }
  // A session in WAL mode needs a -shm file, which a read-only folder, a full disk or the file system may not
  // allow. A live writer on this machine would have made one.
  return checked(std::make_unique<Database>(
      path, wal_bytes_of(path) > 0 ? Database::Access::read_unshared : Database::Access::read_immutable));
}

void settle(const fs::path& path, Nanos patience) noexcept {
  try {
    if (check_without_touching(path) != ForeignWriter::none) return;
    const auto empty_wal = [&](Database& database, Nanos most_ns) {
      return database.is_in_wal_mode() && !has_live_writer(database) && database.empty_wal(most_ns);
    };
    if (patience > 0 && !empty_wal(*open_for_writing(path), patience)) return;
    // Only the sole connection can leave WAL mode, so two that tried together would both fail.
    static std::mutex one_at_a_time;
    const std::lock_guard lock(one_at_a_time);
    const std::unique_ptr<Database> database = open_for_writing(path);
    if (!empty_wal(*database, 0)) return;
    database->wait_for_locks(0);
    database->run("PRAGMA journal_mode = DELETE");
  } catch (const std::exception&) {
    // The session is in use or read-only. It still opens as it is, and each reader tries again.
  }
}

void check_destination(const fs::path& path, bool replace) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  if (!fs::exists(status)) return;
  if (!fs::is_regular_file(status) && !fs::is_symlink(status)) {
    throw Error("cannot write a session to '{}': it is not a regular file", path.string());
  }
  if (!replace) throw NameTaken("'{}' already exists; use -f to replace it", path.string());
  refuse_if_recording(path);
}

void move_session(const fs::path& from, const fs::path& to, bool replace) {
  check_destination(to, replace);
  remove_companions(to);  // A stale WAL would be applied to the new file.
  int result = renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), replace ? 0 : RENAME_NOREPLACE);
  if (result != 0 && errno == EINVAL)
    result = rename(from.c_str(), to.c_str());  // NFS has no RENAME_NOREPLACE.
  if (result != 0) throw Error("cannot create '{}': {}", to.string(), describe_errno(errno));
  std::error_code ignored;
  for (const char* suffix : companions)
    fs::rename(with_suffix(from, suffix), with_suffix(to, suffix), ignored);
}

void rename_session(const fs::path& from, const fs::path& to) {
  std::error_code ignored;
  if (fs::exists(to, ignored)) throw Error("there is already a session named '{}'", to.stem().string());
  refuse_if_recording(from);
  settle(from);
  move_session(from, to, false);
}

void remove_session(const fs::path& path) {
  refuse_if_recording(path);
  std::error_code error;
  fs::remove(path, error);
  if (error) throw Error("cannot delete '{}': {}", path.string(), error.message());
  remove_companions(path);
}

std::unique_ptr<Database> open_to_change(const fs::path& path) {
  check_without_touching(path);
  return open_for_writing(path);
}

}  // namespace cs::store
