#include "store/sqlite.hpp"

#include "base/text.hpp"

#include <sqlite3.h>

#include <cmath>
#include <utility>

namespace cs::store {
namespace {

// Every path goes as a URI, so that no file name has a special meaning to SQLite.
std::string uri_of(const std::filesystem::path& path, Database::Access access) {
  const std::string absolute = std::filesystem::absolute(path);
  std::string uri = "file://";
  for (const char character : absolute) {
    const bool special = character == '%' || character == '?' || character == '#';
    uri += special ? fmt::format("%{:02X}", static_cast<int>(character)) : std::string(1, character);
  }
  if (access == Database::Access::read_unshared) return uri + "?vfs=unix-none";
  return access == Database::Access::read_immutable ? uri + "?immutable=1" : uri;
}

// Returns the system error behind a failure. SQLite forgets the one that made a commit fail, so that is taken
// from errno, which is `latest`.
int system_error_of(sqlite3* handle, int latest) {
  const bool is_from_a_write =
      latest == EFBIG || latest == ENOSPC || latest == EDQUOT || latest == EIO || latest == EROFS;
  return is_from_a_write ? latest : sqlite3_system_errno(handle);
}

}  // namespace

Query::Query(Database& database, sqlite3_stmt* statement, bool owns_statement)
    : database_(&database), statement_(statement), owns_statement_(owns_statement) {}

Query::Query(Query&& other) noexcept
    : database_(other.database_),
      statement_(std::exchange(other.statement_, nullptr)),
      owns_statement_(other.owns_statement_),
      bound_(other.bound_) {}

Query::~Query() {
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

Database::Database(const std::filesystem::path& path, Access access) : path_(path) {
  const int flags = (access == Access::write ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY) |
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
  wait_for_locks(5 * second);
  if (access != Access::read_unshared) return;
  sqlite3_db_config(handle_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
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

void Database::fail(int code) const {
  const int error = system_error_of(handle_, errno);
  constexpr int primary_bits = 0xFF;
  code &= primary_bits;
  const std::string name = path_.string();
  std::string cause = sqlite3_errmsg(handle_);
  if (error != 0 && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN)) {
    cause = describe_errno(error);
  }
  switch (code) {
    case SQLITE_INTERRUPT: throw Cancelled();
    case SQLITE_NOTADB: throw DatabaseError(code, fmt::format("'{}' is not a cyclescope session", name));
    case SQLITE_CORRUPT:
    case SQLITE_ERROR:
    case SQLITE_TOOBIG: throw DatabaseError(code, fmt::format("'{}' is damaged: {}", name, cause));
    case SQLITE_FULL: throw DatabaseError(code, fmt::format("cannot write '{}': the disk is full", name));
    case SQLITE_BUSY: throw DatabaseError(code, fmt::format("'{}' is locked by another program", name));
    default: throw DatabaseError(code, fmt::format("cannot use '{}': {}", name, cause));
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
