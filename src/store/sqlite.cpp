#include "store/sqlite.hpp"

#include "base/text.hpp"

#include <sqlite3.h>

#include <chrono>
#include <cmath>
#include <thread>
#include <utility>

namespace cs::store {
namespace {

constexpr Nanos usual_patience = 5 * second;

// Every path goes as a URI, so that no file name has a special meaning to SQLite.
std::string uri_of(const std::filesystem::path& path, Database::Access access) {
  const std::string absolute = std::filesystem::absolute(path);
  std::string uri = "file://";
  for (const char character : absolute) {
    const bool special = character == '%' || character == '?' || character == '#';
    uri += special ? fmt::format("%{:02X}", static_cast<int>(character)) : std::string(1, character);
  }
  if (access == Database::Access::read_unshared) return uri + "?vfs=unix-none";
  if (access == Database::Access::write_alone) return uri + "?nolock=1";
  return access == Database::Access::read_immutable ? uri + "?immutable=1" : uri;
}

// Returns the system error behind a failure. SQLite forgets the one that made a commit fail, so that is taken
// from errno, which is `latest`.
int system_error_of(sqlite3* handle, int latest) {
  const bool is_from_a_write =
      latest == EFBIG || latest == ENOSPC || latest == EDQUOT || latest == EIO || latest == EROFS;
  return is_from_a_write ? latest : sqlite3_system_errno(handle);
}

sqlite3_file& main_file_of(sqlite3* handle) {
  sqlite3_file* file = nullptr;
  sqlite3_file_control(handle, "main", SQLITE_FCNTL_FILE_POINTER, &file);
  return *file;
}

}  // namespace

std::filesystem::path wal_of(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(path, ignored) += "-wal";
}

std::int64_t wal_bytes_of(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(wal_of(path), error);
  return error ? 0 : static_cast<std::int64_t>(size);
}

Query::Query(Database& database, sqlite3_stmt* statement, bool owns_statement)
    : database_(&database), statement_(statement), owns_statement_(owns_statement) {
  ++database_->queries_;
}

Query::Query(Query&& other) noexcept
    : database_(other.database_),
      statement_(std::exchange(other.statement_, nullptr)),
      owns_statement_(other.owns_statement_),
      bound_(other.bound_) {
  ++database_->queries_;
}

Query::~Query() {
  --database_->queries_;
  if (owns_statement_) {
    sqlite3_finalize(statement_);
  } else {
    sqlite3_reset(statement_);
  }
}

bool Query::next() {
  errno = 0;
  const int code = sqlite3_step(statement_);
  if (code != SQLITE_ROW && code != SQLITE_DONE) database_->fail(code);
  return code == SQLITE_ROW;
}

Cell Query::cell(int column) const {
  switch (sqlite3_column_type(statement_, column)) {
    case SQLITE_NULL: return {};
    case SQLITE_INTEGER: return integer(column);
    case SQLITE_FLOAT: {
      const double value = real(column);
      return std::isfinite(value) ? Cell(value) : Cell();
    }
    default: return text(column);
  }
}

bool Query::is_null(int column) const { return sqlite3_column_type(statement_, column) == SQLITE_NULL; }

std::int64_t Query::integer(int column) const { return sqlite3_column_int64(statement_, column); }

double Query::real(int column) const { return sqlite3_column_double(statement_, column); }

ValueType Query::type(int column) const {
  switch (sqlite3_column_type(statement_, column)) {
    case SQLITE_INTEGER: return ValueType::integer;
    case SQLITE_FLOAT: return ValueType::real;
    case SQLITE_TEXT: return ValueType::text;
    case SQLITE_BLOB: return ValueType::blob;
    default: return ValueType::null;
  }
}

std::optional<Number> Query::number(int column) const {
  const Cell value = cell(column);
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return static_cast<Number>(*whole);
  return number_in(value);
}

std::string Query::text(int column) const {
  const ByteView bytes = blob(column);
  return to_valid_utf8({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

ByteView Query::blob(int column) const {
  const auto* bytes = static_cast<const std::uint8_t*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

void Query::bind(std::int64_t value) { sqlite3_bind_int64(statement_, ++bound_, value); }

void Query::bind(double value) { sqlite3_bind_double(statement_, ++bound_, value); }

// NOLINTBEGIN(performance-no-int-to-ptr): SQLITE_TRANSIENT is -1 as a pointer
void Query::bind(std::string_view value) {
  const int code = sqlite3_bind_text64(statement_, ++bound_, value.empty() ? "" : value.data(), value.size(),
                                       SQLITE_TRANSIENT, SQLITE_UTF8);
  if (code != SQLITE_OK) database_->fail(code);
}

void Query::bind(const Bytes& value) {
  const int code =
      value.empty() ? sqlite3_bind_zeroblob(statement_, ++bound_, 0)
                    : sqlite3_bind_blob64(statement_, ++bound_, value.data(), value.size(), SQLITE_TRANSIENT);
  if (code != SQLITE_OK) database_->fail(code);
}
// NOLINTEND(performance-no-int-to-ptr)

void Query::bind(const Cell& value) {
  std::visit([this](const auto& held) { bind(held); }, value);
}

void Query::bind(std::monostate /*null*/) { sqlite3_bind_null(statement_, ++bound_); }

void Query::bind(const std::vector<Value>& values) {
  for (const Value& value : values) std::visit([this](const auto& held) { bind(held); }, value);
}

Database::Database(const std::filesystem::path& path, Access access)
    : path_(path), name_(path), access_(access) {
  const int flags = (access == Access::write || access == Access::write_alone ? SQLITE_OPEN_READWRITE
                                                                              : SQLITE_OPEN_READONLY) |
                    SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
  const int code = sqlite3_open_v2(uri_of(path, access).c_str(), &handle_, flags, nullptr);
  if (code != SQLITE_OK) {
    const std::unique_ptr<sqlite3, int (*)(sqlite3*)> closer(handle_, sqlite3_close);
    fail(code);
  }
  // A session may come from anyone, so its schema gets no say in what runs.
  sqlite3_db_config(handle_, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  sqlite3_db_config(handle_, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  sqlite3_db_config(handle_, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr);
  sqlite3_db_config(handle_, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  constexpr int max_value_bytes = 64 << 20;
  sqlite3_limit(handle_, SQLITE_LIMIT_LENGTH, max_value_bytes);
  sqlite3_exec(handle_, "PRAGMA cell_size_check = ON", nullptr, nullptr, nullptr);
  wait_for_locks(usual_patience);
  if (access != Access::read_unshared) return;
  checkpoint_on_close(false);
  sqlite3_exec(handle_, "PRAGMA locking_mode = EXCLUSIVE", nullptr, nullptr, nullptr);
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(handle_);
}

Query Database::prepare(const char* sql) {
  sqlite3_stmt*& cached = statements_[sql];
  if (cached != nullptr && sqlite3_stmt_busy(cached) == 0) return {*this, cached, false};
  sqlite3_stmt* statement = nullptr;
  const int code = sqlite3_prepare_v3(handle_, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr);
  if (code != SQLITE_OK) fail(code);
  if (cached != nullptr) return {*this, statement, true};
  cached = statement;
  return {*this, statement, false};
}

std::int64_t Database::changes() const { return sqlite3_changes(handle_); }

void Database::run_script(const std::string& sql) {
  const int code = sqlite3_exec(handle_, sql.c_str(), nullptr, nullptr, nullptr);
  if (code != SQLITE_OK) fail(code);
}

void Database::wait_for_locks(Nanos patience) {
  sqlite3_busy_timeout(handle_, static_cast<int>(patience / millisecond));
}

bool Database::is_in_wal_mode() {
  Query mode = query("PRAGMA journal_mode");
  return mode.next() && mode.text(0) == "wal";
}

// SQLite's own waiting is not enough: it does not wait for another checkpoint, and goes on waiting for a
// reader's slot that newer readers have taken over.
bool Database::empty_wal(Nanos patience) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::nanoseconds(patience);
  const auto is_busy = [this] { return integer("PRAGMA wal_checkpoint(TRUNCATE)") != 0; };
  wait_for_locks(std::min(patience, 10 * millisecond));
  bool busy = is_busy();
  for (; busy && std::chrono::steady_clock::now() < deadline; busy = is_busy())
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  wait_for_locks(usual_patience);
  return !busy;
}

void Database::checkpoint_on_close(bool wanted) {
  sqlite3_db_config(handle_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, wanted ? 0 : 1, nullptr);
}

// SQLite does so only for a connection that may repair the schema. A read-only one still cannot write.
void Database::overlook_missing_pages() {
  sqlite3_db_config(handle_, SQLITE_DBCONFIG_DEFENSIVE, 0, nullptr);
  sqlite3_db_config(handle_, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, nullptr);
}

// A new connection opens the file at once, and locks nothing until it reads.
bool Database::let_go() {
  if (queries_ > 0 || sqlite3_get_autocommit(handle_) == 0 || has_moved()) return false;
  Database fresh(file(), access_);
  if (has_moved()) return false;
  std::swap(handle_, fresh.handle_);
  std::swap(statements_, fresh.statements_);
  return true;
}

std::int64_t Database::file_bytes() const {
  sqlite3_file& opened = main_file_of(handle_);
  sqlite3_int64 bytes = 0;
  if (const int code = opened.pMethods->xFileSize(&opened, &bytes); code != SQLITE_OK) fail(code);
  return bytes;
}

// SQLite takes a file system's refusal to lock for another program's lock, and would wait for it.
bool Database::has_locks() const {
  sqlite3_file& opened = main_file_of(handle_);
  int is_reserved = 0;
  return opened.pMethods->xCheckReservedLock(&opened, &is_reserved) == SQLITE_OK;
}

bool Database::has_moved() const {
  int moved = 0;
  sqlite3_file_control(handle_, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved != 0;
}

std::filesystem::path Database::file() const { return sqlite3_db_filename(handle_, "main"); }

void Database::fail(int code) const {
  const int error = system_error_of(handle_, errno);
  constexpr int primary_bits = 0xFF;
  code &= primary_bits;
  std::string cause = sqlite3_errmsg(handle_);
  if (error != 0 && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN)) {
    cause = describe_errno(error);
  }
  switch (code) {
    case SQLITE_INTERRUPT: throw Cancelled();
    case SQLITE_NOTADB: throw DatabaseError(code, fmt::format("'{}' is not a cyclescope session", name_));
    case SQLITE_CORRUPT:
    case SQLITE_ERROR:
    case SQLITE_TOOBIG: throw DatabaseError(code, fmt::format("'{}' is damaged: {}", name_, cause));
    case SQLITE_FULL: throw DatabaseError(code, fmt::format("cannot write '{}': the disk is full", name_));
    case SQLITE_BUSY: throw DatabaseError(code, fmt::format("'{}' is locked by another program", name_));
    default: throw DatabaseError(code, fmt::format("cannot use '{}': {}", name_, cause));
  }
}

Transaction::Transaction(Database& database, Kind kind) : database_(database) {
  database_.run(kind == Kind::write ? "BEGIN IMMEDIATE" : "BEGIN");
}

Transaction::~Transaction() {
  if (sqlite3_get_autocommit(database_.handle()) == 0) {
    sqlite3_exec(database_.handle(), "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

}  // namespace cs::store
