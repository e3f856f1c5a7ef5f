// A thin owner for SQLite's handles. Failures throw DatabaseError.
#pragma once

#include "base/error.hpp"
#include "model/table.hpp"

#include <filesystem>
#include <memory>
#include <span>
#include <string_view>
#include <unordered_map>

struct sqlite3;
struct sqlite3_stmt;

namespace cs::store {

using Bytes = std::vector<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;

// What a column holds, exactly as it is stored. Values of one type sort as SQLite sorts them.
using Value = std::variant<std::monostate, std::int64_t, double, std::string, Bytes>;
enum class ValueType : std::uint8_t { null, integer, real, text, blob };

class DatabaseError : public Error {
 public:
  DatabaseError(int code, const std::string& message) : Error(message), code_(code) {}
  // SQLite's primary result code.
  [[nodiscard]] int code() const { return code_; }

 private:
  int code_;
};

// SQLite keeps the WAL beside the file that a link leads to.
std::filesystem::path wal_of(const std::filesystem::path& path);
// It is 0 if there is no WAL.
std::int64_t wal_bytes_of(const std::filesystem::path& path);

class Database;

// One run of a statement.
class Query {
 public:
  Query(Database& database, sqlite3_stmt* statement, bool owns_statement);
  Query(Query&& other) noexcept;
  Query& operator=(Query&&) = delete;
  ~Query();

  // Moves to the next row, and returns false if there is none.
  bool next();

  [[nodiscard]] Cell cell(int column) const;
  [[nodiscard]] bool is_null(int column) const;
  [[nodiscard]] std::int64_t integer(int column) const;
  [[nodiscard]] double real(int column) const;
  [[nodiscard]] ValueType type(int column) const;
  [[nodiscard]] std::optional<Number> number(int column) const;
  [[nodiscard]] std::string text(int column) const;
  // The bytes are valid until the next row.
  [[nodiscard]] ByteView blob(int column) const;

  template <typename Id>
  [[nodiscard]] Id id(int column) const {
    return static_cast<Id>(integer(column));
  }

 private:
  friend class Database;

  void bind(std::int64_t value);
  void bind(double value);
  void bind(std::string_view value);
  void bind(const std::string& value) { bind(std::string_view(value)); }
  void bind(const char* value) { bind(std::string_view(value)); }
  void bind(const Bytes& value);
  void bind(const Cell& value);
  void bind(std::monostate null);
  // Each goes to a parameter of its own.
  void bind(const std::vector<Value>& values);

  template <typename T>
  requires std::is_integral_v<T> || std::is_enum_v<T>
  void bind(T value) { bind(static_cast<std::int64_t>(value)); }

  template <typename T>
  void bind(const std::optional<T>& value) {
    if constexpr (std::is_enum_v<T>) {
      value ? bind(*value) : bind(Cell());
    } else {
      bind(cs::cell(value));
    }
  }

  Database* database_;
  sqlite3_stmt* statement_;
  bool owns_statement_;
  int bound_ = 0;
};

// A connection, for one thread at a time.
class Database {
 public:
  enum class Access {
    read,
    write,
    write_alone,     // with no locks and no WAL, for a draft that nothing else opens
    read_immutable,  // reads the main file alone, with no locks
    read_unshared,   // reads the WAL too, but with no locks and no -shm file
  };

  // The file must exist.
  Database(const std::filesystem::path& path, Access access);
  ~Database();
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;

  // `sql` is a string literal, which is compiled only once. Values are bound to its parameters, and never put
  // in its text.
  template <typename... Values>
  [[nodiscard]] Query query(const char* sql, const Values&... values) {
    Query query = prepare(sql);
    (query.bind(values), ...);
    return query;
  }

  // Returns the number of rows that it changed.
  template <typename... Values>
  std::int64_t run(const char* sql, const Values&... values) {
    query(sql, values...).next();
    return changes();
  }

  // The first column of the first row, or 0 if that is null or there is none.
  template <typename... Values>
  std::int64_t integer(const char* sql, const Values&... values) {
    Query rows = query(sql, values...);
    return rows.next() ? rows.integer(0) : 0;
  }

  // The size includes what is still in the WAL.
  std::int64_t size_bytes() { return integer("PRAGMA page_count") * integer("PRAGMA page_size"); }

  void run_script(const std::string& sql);
  void wait_for_locks(Nanos patience);

  bool is_in_wal_mode();
  // Moves all of the WAL into the main file, and cuts it to nothing. Returns false if a reader still holds on
  // to it after `patience`.
  bool empty_wal(Nanos patience);
  void checkpoint_on_close(bool wanted);
  // Lets it read what there is of a file that is shorter than its header says.
  void overlook_missing_pages();
  // Gives up the WAL and every lock until the next query. That takes a new `handle`, for the same file.
  // Returns false, and does nothing, if a query is under way or the file has moved.
  bool let_go();

  // These ask about the file that is open, and read nothing from it.
  [[nodiscard]] std::int64_t file_bytes() const;
  [[nodiscard]] bool has_locks() const;
  [[nodiscard]] bool has_moved() const;
  // Its absolute path, with no links in it.
  [[nodiscard]] std::filesystem::path file() const;

  // What errors call it. A draft goes by the name that it will have.
  [[nodiscard]] const std::string& name() const { return name_; }
  void set_name(const std::filesystem::path& name) { name_ = name; }

  [[nodiscard]] Access access() const { return access_; }
  [[nodiscard]] sqlite3* handle() const { return handle_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[noreturn]] void fail(int code) const;

 private:
  friend class Query;

  Query prepare(const char* sql);
  [[nodiscard]] std::int64_t changes() const;

  std::filesystem::path path_;
  std::string name_;
  Access access_;
  sqlite3* handle_ = nullptr;
  int queries_ = 0;  // that are alive
  std::unordered_map<const char*, sqlite3_stmt*> statements_;
};

// Rolls back unless it is committed.
class Transaction {
 public:
  enum class Kind { read, write };

  Transaction(Database& database, Kind kind);
  ~Transaction();
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  void commit() { database_.run("COMMIT"); }

 private:
  Database& database_;
};

}  // namespace cs::store
