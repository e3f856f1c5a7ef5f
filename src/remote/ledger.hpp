// What the far side knows of one table of the copy, and the changes that would make that equal to its own.
#pragma once

#include "remote/keyed_table.hpp"

#include <map>

namespace cs::remote {

struct Changes {
  std::vector<Message> additions;  // rows where the copy has none
  // What erases rows, and the rows that take their place. They go after the additions, at any later time.
  std::vector<Message> corrections;
  std::int64_t added_bytes = 0;
  std::int64_t effort = 0;  // the bytes that were read to find them, and something for each row
};

class Ledger {
 public:
  explicit Ledger(const KeyedTable& table) : table_(table) {}

  [[nodiscard]] const KeyedTable& table() const { return table_; }
  // Notes rows that the copy has. Throws Malformed unless they lie after all those before.
  void add_holding(const Segment& segment);
  // All the keys that either side has.
  [[nodiscard]] std::optional<KeyRange> extent() const;

  // Compares the start of `range` with the table, adds what differs to `changes`, and takes that part off
  // the range. Returns false once nothing is left.
  bool compare_start_of(KeyRange& range, Changes& changes);
  void note_that_corrections_are_sent() { erased_.clear(); }

 private:
  using Segments = std::map<Key, Segment>;  // by their last keys

  // Sends the first rows of a range in which the copy has none, and takes them off it.
  bool send_start_of(KeyRange& range, Changes& changes);
  void send_again(Segments::iterator held, const KeyRange& range, Changes& changes);

  const KeyedTable& table_;
  Segments held_;
  std::multimap<Key, Key> erased_;  // the last and first keys of the corrections that have yet to be sent
};

}  // namespace cs::remote
