#include "store/edits.hpp"

#include "base/text.hpp"
#include "store/schema.hpp"
#include "store/session_file.hpp"

#include <functional>

namespace cs::store {
namespace {

namespace fs = std::filesystem;

// Unless the session is live, the change is in its main file once this returns, whoever has the session open.
void edit_session(const fs::path& path, const std::function<void(Database&)>& change) {
  {
    const std::unique_ptr<Database> database = open_to_change(path);
    Transaction transaction(*database, Transaction::Kind::write);
    change(*database);
    transaction.commit();
    if (!database->is_in_wal_mode()) return;
  }
  settle(path, second);
}

}  // namespace

void set_info(Database& database, const std::string& key, const Cell& value) {
  database.run("INSERT INTO info VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value", key,
               value);
}

void add_loss(Database& database, const Loss& loss) {
  if (loss.count == 0) return;
  database.run(
      "INSERT INTO loss_counts VALUES (?1, ?2, ?3) ON CONFLICT (kind) DO UPDATE SET count = count + ?2",
      loss.kind, loss.count, loss.detail);
}

void add_thinned(Database& database, const Thinned& thinned) {
  const auto [from_ns, to_ns] = thinned.during;
  if (database.run(
          "UPDATE thinned SET to_ns = max(to_ns, ?3) WHERE level = ?1 AND from_ns <= ?2 AND to_ns >= ?2",
          thinned.level, from_ns, to_ns) == 0) {
    database.run("INSERT INTO thinned VALUES (?, ?, ?)", thinned.level, from_ns, to_ns);
  }
  database.run("DELETE FROM thinned WHERE level = ? AND from_ns > ? AND to_ns <= ?", thinned.level, from_ns,
               to_ns);
}

void add_formula(Database& database, const Formula& formula) {
  database.run("REPLACE INTO formulas (name, text) VALUES (?, ?)", formula.name, formula.text);
}

void add_bookmark(Database& database, const Bookmark& bookmark) {
  database.run("REPLACE INTO bookmarks VALUES (?, ?)", bookmark.time_ns, to_valid_utf8(bookmark.note));
}

void add_budget(Database& database, const std::string& text) {
  database.run("INSERT OR IGNORE INTO budgets VALUES (?)", to_valid_utf8(text));
}

void save_formula(const fs::path& path, const Formula& formula) {
  edit_session(path, [&](Database& database) { add_formula(database, formula); });
}

void remove_formula(const fs::path& path, const std::string& name) {
  edit_session(path, [&](Database& database) { database.run("DELETE FROM formulas WHERE name = ?", name); });
}

void save_bookmark(const fs::path& path, const Bookmark& bookmark) {
  edit_session(path, [&](Database& database) { add_bookmark(database, bookmark); });
}

void remove_bookmark(const fs::path& path, Nanos time_ns) {
  edit_session(path,
               [&](Database& database) { database.run("DELETE FROM bookmarks WHERE time_ns = ?", time_ns); });
}

void set_budgets(const fs::path& path, std::span<const std::string> texts) {
  edit_session(path, [&](Database& database) {
    database.run("DELETE FROM budgets");
    for (const std::string& text : texts) add_budget(database, text);
  });
}

void set_notes(const fs::path& path, const std::string& notes) {
  edit_session(path, [&](Database& database) { set_info(database, info_key::notes, to_valid_utf8(notes)); });
}

}  // namespace cs::store
