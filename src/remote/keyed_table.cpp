#include "remote/keyed_table.hpp"

#include "base/text.hpp"

#include <xxhash.h>

namespace cs::remote {
namespace {

std::string quoted_for_sql(std::string_view name) {
  return fmt::format(R"("{}")", fmt::join(split(name, '"'), R"("")"));
}

std::string parameters(std::size_t count) {
  return fmt::to_string(fmt::join(std::vector<char>(count, '?'), ", "));
}

// What the copy's user has added may have taken the far side's ids, so a row keeps its id only if that is
// free.
std::optional<std::string> merge_into(std::string_view table) {
  if (table == "info") {
    return "INSERT INTO info (key, value) VALUES (?2, ?3)"
           " ON CONFLICT (key) DO UPDATE SET value = excluded.value WHERE key != 'notes'";
  }
  if (table == "formulas") {
    return "INSERT INTO formulas SELECT (SELECT ?1 WHERE ?1 NOT IN (SELECT id FROM formulas)), ?2, ?3"
           " WHERE ?2 NOT IN (SELECT name FROM formulas)";
  }
  if (table == "budgets") return "INSERT OR IGNORE INTO budgets VALUES (?2)";
  if (table == "bookmarks") return "INSERT OR IGNORE INTO bookmarks VALUES (?1, ?2)";
  return std::nullopt;
}

}  // namespace

void write_segment(ByteWriter& writer, const Segment& segment) {
  write_values(writer, segment.first);
  write_values(writer, segment.last);
  writer.count(segment.rows);
  writer.count(segment.bytes);
  writer.natural(segment.hash);
}

Segment read_segment(ByteReader& reader, std::size_t key_size) {
  return {read_values(reader, key_size), read_values(reader, key_size), reader.count(), reader.count(),
          reader.natural()};
}

KeyedTable::KeyedTable(Database& database, std::string name) : database_(database), name_(std::move(name)) {
  for (store::Query column =
           database.query("SELECT name, pk FROM pragma_table_info(?) ORDER BY pk = 0, pk, cid", name_);
       column.next();) {
    columns_.push_back(quoted_for_sql(column.text(0)));
    if (column.integer(1) > 0) ++key_size_;
  }
  if (key_size_ == 0) {
    columns_.insert(columns_.begin(), "_rowid_");
    key_size_ = 1;
  }
  const std::string table = quoted_for_sql(name_);
  const std::span<const std::string> keys = std::span(columns_).first(key_size_);
  const std::string key = fmt::to_string(fmt::join(keys, ", "));
  const std::string all = fmt::to_string(fmt::join(columns_, ", "));
  const auto between = [&](bool omits_first, bool omits_last) {
    return fmt::format("FROM {0} WHERE ({1}) {2} ({4}) AND ({1}) {3} ({4})", table, key,
                       omits_first ? ">" : ">=", omits_last ? "<" : "<=", parameters(key_size_));
  };
  for (std::size_t ends = 0; ends < select_.size(); ++ends)
    select_.at(ends) =
        fmt::format("SELECT {} {} ORDER BY {}", all, between(ends / 2 == 1, ends % 2 == 1), key);
  first_key_ = fmt::format("SELECT {0} FROM {1} ORDER BY {0} LIMIT 1", key, table);
  last_key_ =
      fmt::format("SELECT {} FROM {} ORDER BY {} DESC LIMIT 1", key, table, fmt::join(keys, " DESC, "));
  latest_version_ = fmt::format("SELECT max(version) FROM {}", table);
  changed_after_ = fmt::format("SELECT min(+{0}), max(+{0}) FROM {1} WHERE version > ?", key, table);
  erase_ = "DELETE " + between(false, false);
  const std::optional<std::string> merge = merge_into(name_);
  is_edited_by_users_ = merge.has_value();
  put_ = merge.value_or(fmt::format("REPLACE INTO {} ({}) VALUES ({})", table, all, parameters(row_size())));
}

std::optional<KeyRange> KeyedTable::extent() const {
  store::Query first = database_.query(first_key_.c_str());
  store::Query last = database_.query(last_key_.c_str());
  if (!first.next() || !last.next()) return std::nullopt;
  return KeyRange{values_of(first, 0, key_size_), values_of(last, 0, key_size_)};
}

bool KeyedTable::has_versions() const {
  return key_size_ == 1 && std::ranges::count(columns_, quoted_for_sql("version")) > 0;
}

std::int64_t KeyedTable::latest_version() const { return database_.integer(latest_version_.c_str()); }

std::optional<KeyRange> KeyedTable::changed_after(std::int64_t version) const {
  store::Query ends = database_.query(changed_after_.c_str(), version);
  if (!ends.next() || ends.is_null(0)) return std::nullopt;
  return KeyRange{values_of(ends, 0, 1), values_of(ends, 1, 1)};
}

Segment KeyedTable::read(const KeyRange& range, ByteWriter* rows, std::int64_t most_rows,
                         std::int64_t most_bytes) const {
  ByteWriter own_rows;
  ByteWriter& writer = rows != nullptr ? *rows : own_rows;
  const std::size_t first_at = writer.bytes().size();
  std::size_t last_at = first_at;
  Segment segment;
  const std::string& sql = select_.at((range.omits_first ? 2U : 0U) + (range.omits_last ? 1U : 0U));
  for (store::Query row = database_.query(sql.c_str(), range.first, range.last);
       segment.rows < most_rows && segment.bytes < most_bytes && row.next(); ++segment.rows) {
    last_at = writer.bytes().size();
    for (std::size_t column = 0; column < row_size(); ++column)
      write_column(writer, row, static_cast<int>(column));
    const ByteView written = ByteView(writer.bytes()).subspan(last_at);
    segment.bytes += std::ssize(written);
    segment.hash += XXH3_64bits(written.data(), written.size());
  }
  if (segment.rows == 0) return segment;
  const auto key_at = [&](std::size_t offset) {
    ByteReader reader(ByteView(writer.bytes()).subspan(offset));
    return read_values(reader, key_size_);
  };
  segment.first = key_at(first_at);
  segment.last = key_at(last_at);
  return segment;
}

void KeyedTable::erase(const Key& first, const Key& last) {
  if (!is_edited_by_users_) database_.run(erase_.c_str(), first, last);
}

void KeyedTable::put(const std::vector<Value>& row) { database_.run(put_.c_str(), row); }

std::list<KeyedTable> tables_of(Database& database) {
  std::list<KeyedTable> tables;
  for (store::Query row = database.query("SELECT name FROM sqlite_schema WHERE type = 'table'"
                                         " AND substr(name, 1, 7) != 'sqlite_' ORDER BY rowid");
       row.next();)
    tables.emplace_back(database, row.text(0));
  return tables;
}

}  // namespace cs::remote
