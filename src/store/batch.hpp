// What a session is written in: one transaction's worth of rows, of any streams.
#pragma once

#include "store/rows.hpp"

#include <any>
#include <map>
#include <span>

namespace cs::store {

// An estimate of what rows cost.
struct Weight {
  std::int64_t bytes = 0;            // in memory
  std::int64_t summary_bytes = 0;    // in the file, of what only `Stream::coarsen` frees
  std::int64_t scattered_pages = 0;  // pages of the file that are rewritten for the sake of a row or two
};

class Batch {
 public:
  template <typename Row>
  std::vector<Row>& rows() {
    std::any& list = rows_[&stream_of<Row>()];
    return list.has_value() ? std::any_cast<std::vector<Row>&>(list) : list.emplace<std::vector<Row>>();
  }
  template <typename Row>
  [[nodiscard]] std::span<const Row> rows() const {
    const auto list = rows_.find(&stream_of<Row>());
    if (list == rows_.end()) return {};
    return std::any_cast<const std::vector<Row>&>(list->second);
  }
  template <typename Row>
  void add(Row row) {
    rows<Row>().push_back(std::move(row));
  }

  [[nodiscard]] Weight weight() const;
  // Makes it stand for both batches.
  void append(Batch later);
  // Throws std::logic_error if it has rows of a stream that `all_streams` lacks.
  void check_streams() const;

  Nanos end_ns = 0;     // nothing in the session is later
  Nanos sealed_ns = 0;  // every bucket that ends by then has its summaries
  // These count what happened, even if --max-size drops the rows.
  std::int64_t calls = 0;
  std::int64_t events = 0;
  std::vector<Thinned> thinned;  // what has been dropped from it

 private:
  std::map<const Stream*, std::any> rows_;
};

}  // namespace cs::store
