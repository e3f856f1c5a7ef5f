// Any table of a session, as rows in the order of their keys. Both machines see it in this way.
#pragma once

#include "remote/values.hpp"

#include <list>

namespace cs::remote {

using store::Database;

// The columns of the primary key, or the row's id if there is none.
using Key = std::vector<Value>;

struct KeyRange {
  Key first;
  Key last;
  bool omits_first = false;
  bool omits_last = false;
};

// What some neighbouring rows amount to. Two tables that have the same segment have the same rows in it.
struct Segment {
  Key first;
  Key last;
  std::int64_t rows = 0;
  std::int64_t bytes = 0;
  std::uint64_t hash = 0;  // the sum of the rows' hashes, so that segments can be joined

  static constexpr std::int64_t usual_rows = 256;
  static constexpr std::int64_t usual_bytes = 128 << 10;
};

void write_segment(ByteWriter& writer, const Segment& segment);
Segment read_segment(ByteReader& reader, std::size_t key_size);

// A connection compiles a statement once for each address, so this must stay where it is for as long as the
// connection is used.
class KeyedTable {
 public:
  KeyedTable(Database& database, std::string name);
  KeyedTable(const KeyedTable&) = delete;
  KeyedTable& operator=(const KeyedTable&) = delete;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::size_t key_size() const { return key_size_; }
  // A row has its key first, and then its other columns.
  [[nodiscard]] std::size_t row_size() const { return columns_.size(); }
  // From its first row to its last, if it has any.
  [[nodiscard]] std::optional<KeyRange> extent() const;
  // Whether each row says which commit last changed it.
  [[nodiscard]] bool has_versions() const;
  [[nodiscard]] std::int64_t latest_version() const;
  [[nodiscard]] std::optional<KeyRange> changed_after(std::int64_t version) const;

  // The range's first rows, until either limit is reached. They are also written to `rows`, if it is given.
  Segment read(const KeyRange& range, ByteWriter* rows = nullptr,
               std::int64_t most_rows = Segment::usual_rows,
               std::int64_t most_bytes = Segment::usual_bytes) const;

  void erase(const Key& first, const Key& last);
  void put(const std::vector<Value>& row);
  // Users change a few tables of a session. In those, a copy keeps what it has, and only gains rows.
  [[nodiscard]] bool is_edited_by_users() const { return is_edited_by_users_; }

 private:
  Database& database_;
  std::string name_;
  std::vector<std::string> columns_;  // quoted
  std::size_t key_size_ = 0;
  bool is_edited_by_users_ = false;
  std::array<std::string, 4> select_;  // by which ends are omitted
  std::string first_key_, last_key_, latest_version_, changed_after_, erase_, put_;
};

std::list<KeyedTable> tables_of(Database& database);

}  // namespace cs::remote
