#include "store/sql.hpp"

#include "base/text.hpp"
#include "store/calls_module.hpp"
#include "store/schema.hpp"
#include "store/session_file.hpp"

#include <fmt/ranges.h>
#include <sqlite3.h>

namespace cs::store {
namespace {

using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

// SQLite counts ATTACH and some pragmas as reading, though they make or change files.
int allow_only_reading(void* /*data*/, int action, const char* what, const char* /*detail*/,
                       const char* /*database*/, const char* /*view*/) {
  const bool describes = action == SQLITE_PRAGMA && (std::string_view(what).starts_with("table_") ||
                                                     std::string_view(what).starts_with("index_"));
  return action == SQLITE_ATTACH || action == SQLITE_DETACH || action == SQLITE_TRANSACTION ||
                 action == SQLITE_SAVEPOINT || (action == SQLITE_PRAGMA && !describes)
             ? SQLITE_DENY
             : SQLITE_OK;
}

Statement prepare(sqlite3* database, const char*& sql) {
  sqlite3_stmt* handle = nullptr;
  const int code = sqlite3_prepare_v2(database, sql, -1, &handle, &sql);
  Statement statement(handle, sqlite3_finalize);
  if (code == SQLITE_AUTH || (statement && sqlite3_stmt_readonly(handle) == 0))
    throw Error("a query may only read the session");
  if (code == SQLITE_OK) return statement;
  const std::string_view message = sqlite3_errmsg(database);
  throw Error("the SQL is wrong: {}{}", message,
              message.starts_with("no such table")
                  ? ". There are calls, scope_stats, worst_calls, counter_samples, events and losses"
                  : "");
}

}  // namespace

void run_sql(Session& session, const std::string& sql, RowSink& sink) {
  const std::unique_ptr<Database> database = open_session(session.path());
  create_temporary_views(*database);
  add_calls_table(*database, session);
  sqlite3_set_authorizer(database->handle(), allow_only_reading, nullptr);

  const char* rest = sql.c_str();
  const Statement statement = prepare(database->handle(), rest);
  if (!statement) throw Error("the query is empty");
  if (prepare(database->handle(), rest)) throw Error("give one SQL statement at a time");

  const int count = sqlite3_column_count(statement.get());
  std::vector<Column> columns;
  const Query values(*database, statement.get(), false);
  const auto has_row = [&] {
    const int code = sqlite3_step(statement.get());
    if (code != SQLITE_ROW && code != SQLITE_DONE)
      throw Error("the query failed: {}", sqlite3_errmsg(database->handle()));
    return code == SQLITE_ROW;
  };
  bool more = has_row();
  for (int column = 0; column < count; ++column) {
    const std::string name = to_valid_utf8(sqlite3_column_name(statement.get(), column));
    columns.push_back(
        {name, sqlite3_column_type(statement.get(), column) == SQLITE_TEXT ? Style::text : Style::exact,
         name});
  }
  sink.begin(std::move(columns));
  for (; more; more = has_row()) {
    Row row;
    for (int column = 0; column < count; ++column) {
      const bool is_blob = sqlite3_column_type(statement.get(), column) == SQLITE_BLOB;
      row.push_back(is_blob ? fmt::format("{:02x}", fmt::join(values.blob(column), ""))
                            : values.cell(column));
    }
    sink.add(std::move(row));
  }
  sink.finish();
}

}  // namespace cs::store
