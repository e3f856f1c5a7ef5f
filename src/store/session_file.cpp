#include "store/session_file.hpp"

#include "base/file_descriptor.hpp"
#include "base/text.hpp"
#include "store/schema.hpp"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include <fstream>

namespace cs::store {
namespace {

namespace fs = std::filesystem;

constexpr std::array<const char*, 3> companions{"-wal", "-shm", "-journal"};

fs::path with_suffix(fs::path path, const char* suffix) { return path += suffix; }

// SQLite keeps the WAL beside the file that a link leads to.
fs::path wal_of(const fs::path& path) {
  std::error_code ignored;
  return with_suffix(fs::weakly_canonical(path, ignored), "-wal");
}

std::string first_line_of(const std::string& path) {
  std::ifstream file(path);
  std::string line;
  std::getline(file, line);
  return line;
}

std::string link_at(const char* path) {
  std::error_code ignored;
  return fs::read_symlink(path, ignored);
}

// Identifies the boot, the file, and the PID namespace in which the writer's process id means something.
std::string place_of(const fs::path& path) {
  struct stat file {};
  if (stat(path.c_str(), &file) != 0) return {};
  return fmt::format("{} {} {}", first_line_of("/proc/sys/kernel/random/boot_id"), file.st_ino,
                     link_at("/proc/self/ns/pid"));
}

// Identifies a process. Its id may be used again, but not with the same start time in the same boot.
std::string signature_of(std::string_view pid, std::string_view place) {
  const std::string stat_line = first_line_of(fmt::format("/proc/{}/stat", pid));
  const auto fields = split(std::string_view(stat_line).substr(stat_line.rfind(')') + 1), ' ');
  constexpr std::size_t state = 1;
  constexpr std::size_t start_time = 20;
  if (fields.size() <= start_time || fields[state] == "Z") return {};
  return fmt::format("{} {} {}", pid, fields[start_time], place);
}

// A live writer commits ten times a second, so its WAL is fresh. An empty WAL does not count, since a reader
// may leave one.
bool was_written_just_now(const fs::path& path) {
  constexpr std::chrono::seconds longest_silence(3);
  const fs::path wal = wal_of(path);
  std::error_code error;
  if (fs::file_size(wal, error) == 0 || error) return false;
  const fs::file_time_type written = fs::last_write_time(wal, error);
  return !error && std::chrono::abs(fs::file_time_type::clock::now() - written) < longest_silence;
}

void refuse_if_recording(const fs::path& path) {
  bool live = false;
  try {
    live = has_live_writer(*open_session(path));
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
    throw Error("'{}' is damaged: it has a computed column or a virtual table", database.path().string());
}

std::unique_ptr<Database> open_checked(const fs::path& path, Database::Access access) {
  auto database = std::make_unique<Database>(path, access);
  check_schema(*database);
  database->run_script("PRAGMA cell_size_check = ON");
  refuse_computed_tables(*database);
  return database;
}

// Reads the main file alone, with no locks, so that SQLite makes no -wal or -shm beside a file that is not
// ours.
void check_without_touching(const fs::path& path) {
  Database database(path, Database::Access::read_immutable);
  try {
    check_schema(database);
  } catch (const DatabaseError& error) {
    // In the middle of a checkpoint the main file is not whole by itself, so damage is ignored if there is a
    // WAL.
    std::error_code ignored;
    if (error.code() != SQLITE_CORRUPT || !fs::exists(wal_of(path), ignored)) throw;
  }
}

}  // namespace

TemporaryFile::TemporaryFile(const fs::path& neighbour) {
  std::string name = neighbour.parent_path() / ".cyclescope-XXXXXX";
  if (!FileDescriptor(mkostemp(name.data(), O_CLOEXEC))) {
    throw Error("cannot create '{}': {}", neighbour.string(), describe_errno(errno));
  }
  path_ = name;
}

TemporaryFile::~TemporaryFile() {
  std::error_code ignored;
  fs::remove(path_, ignored);
  remove_companions(path_);
}

std::string writer_signature(const fs::path& path) {
  return signature_of(link_at("/proc/self"), place_of(path));
}

bool writer_is_alive(const fs::path& path, std::string_view signature) {
  const std::string_view pid = signature.substr(0, signature.find_first_not_of("0123456789"));
  const std::string place = place_of(path);
  if (pid.empty() || place.empty()) return false;
  if (signature.ends_with(place)) return signature_of(pid, place) == signature;
  const std::string_view boot_and_file = std::string_view(place).substr(0, place.rfind(' ') + 1);
  return signature.find(boot_and_file) != std::string_view::npos && was_written_just_now(path);
}

std::optional<std::int64_t> writing_process(Database& database) {
  Query progress = database.query("SELECT writer, CAST(writer AS INTEGER) FROM progress");
  if (!progress.next() || !progress.text(0).ends_with(place_of(database.path())) ||
      !writer_is_alive(database.path(), progress.text(0)))
    return std::nullopt;
  return progress.integer(1);
}

bool has_live_writer(Database& database) {
  Query progress = database.query("SELECT writer FROM progress");
  return progress.next() && writer_is_alive(database.path(), progress.text(0));
}

std::unique_ptr<Database> open_session(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) throw Error("cannot open '{}': {}", path.string(), error.message());
  if (!fs::is_regular_file(status)) {
    throw Error("'{}' is {}, not a cyclescope session", path.string(),
                fs::is_directory(status) ? "a folder" : "a special file");
  }
  check_without_touching(path);
  try {
    return open_checked(path, Database::Access::read);
  } catch (const DatabaseError& failure) {
    const int code = failure.code();
    if (code != SQLITE_CANTOPEN && code != SQLITE_READONLY && code != SQLITE_IOERR && code != SQLITE_FULL)
      throw;
  }
  // A session in WAL mode needs a -shm file, which a read-only folder or a full disk does not allow. A live
  // writer would have made one.
  const std::uintmax_t wal_bytes = fs::file_size(wal_of(path), error);
  return open_checked(
      path, !error && wal_bytes > 0 ? Database::Access::read_unshared : Database::Access::read_immutable);
}

void settle(const fs::path& path) noexcept {
  try {
    Database database(path, Database::Access::write);
    database.wait_for_locks(0);
    check_schema(database);
    if (!has_live_writer(database)) database.run("PRAGMA journal_mode = DELETE");
  } catch (const std::exception&) {
    // The session is in use or read-only. It still opens as it is, and its last reader tries again.
  }
}

void check_destination(const fs::path& path, bool replace) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  if (!fs::exists(status)) return;
  if (!fs::is_regular_file(status) && !fs::is_symlink(status)) {
    throw Error("cannot write a session to '{}': it is not a regular file", path.string());
  }
  if (!replace) throw Error("'{}' already exists; use -f to replace it", path.string());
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
  return open_checked(path, Database::Access::write);
}

}  // namespace cs::store
