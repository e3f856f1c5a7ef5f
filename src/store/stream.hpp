// A stream is one kind of record in a session. Its file in store/streams says all that the store has to know
// about it: its tables, how it is written, what it weighs, what --max-size drops of it, where it grows, and
// how it is cut to a range. The writer, the size limit, thinning, excerpts and `pull` go through
// `all_streams`.
#pragma once

#include "store/batch.hpp"
#include "store/sqlite.hpp"

namespace cs::store {

struct Cut;
struct Cutter;

// The transaction in which a batch is written.
struct Commit {
  Database& database;
  std::int64_t version = 0;  // counts up, so that a live reader can fetch only the rows that are new to it
};

// What streams report as they drop rows from a batch.
struct Dropped {
  Nanos since_ns = end_of_time;  // the earliest of the detail
  std::vector<Loss> losses;
};

// A table that grows with time. `pull` reads every other table whole whenever the session has changed.
struct GrowingTable {
  std::string_view name;
  // Selects the first and the last primary key of each stretch that has the rows from the time ?1 on. It is
  // null if each new row gets a higher id than all the others.
  const char* keys_since = nullptr;
  // Whether --max-size joins its rows, so that a reader must never see the old ones beside the new.
  bool is_joined = false;
};

class Stream {
 public:
  Stream() = default;
  virtual ~Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  // Sessions list their streams by this name.
  [[nodiscard]] virtual const char* name() const = 0;
  // The SQL that creates its tables.
  [[nodiscard]] virtual const char* schema() const = 0;

  // Its rows in a batch. StreamOf turns these into functions of a list of rows.

  [[nodiscard]] virtual Weight weigh(const Batch& batch) const = 0;
  virtual void write(const Batch& batch, const Commit& commit) const = 0;
  virtual void append(Batch& batch, Batch& later) const = 0;
  // For a batch that is too heavy to write. At level 0 this drops all the detail, and joins rows that add up.
  // At a higher level it drops what the summaries of that level stand in for, within `wanted.during`.
  virtual void lighten(Batch& batch, const Thinned& wanted, Dropped& dropped) const = 0;

  // Its rows in the file. A stream that overrides none of these is kept whole, so it must not grow with time.

  [[nodiscard]] virtual std::optional<GrowingTable> growing_table() const { return std::nullopt; }
  // The room that keeping the detail of the range would take.
  virtual std::int64_t detail_bytes(Database& /*database*/, TimeRange /*range*/) const { return 0; }
  // Drops the detail that lies wholly in the range, and counts it as a loss. The stretches around the worst
  // calls lie in no such range.
  virtual void drop_detail(Database& /*database*/, TimeRange /*range*/) const {}
  // Drops, everywhere before `horizon_ns`, what the summaries of `level` stand in for. Returns the
  // `Weight::summary_bytes` that this frees.
  virtual std::int64_t coarsen(Database& /*database*/, int /*level*/, Nanos /*horizon_ns*/) const {
    return 0;
  }
  // The first time, from `time_ns` on, at which `Cutter::copy` has anything to copy.
  virtual Nanos next_detail_from(Database& /*database*/, Nanos /*time_ns*/) const { return end_of_time; }

  // How it is copied into an excerpt. `cut` outlives the result.
  [[nodiscard]] virtual Cutter cutter(Cut& cut) const = 0;
};

template <typename Row>
class StreamOf : public Stream {
 protected:
  [[nodiscard]] virtual Weight weigh_rows(std::span<const Row> rows) const {
    return {static_cast<std::int64_t>(rows.size_bytes())};
  }
  // It is called for every batch, even with no rows.
  virtual void write_rows(std::span<const Row> rows, const Commit& commit) const = 0;
  virtual void append_rows(std::vector<Row>& rows, std::vector<Row>& later) const {
    std::move(later.begin(), later.end(), std::back_inserter(rows));
  }
  virtual void lighten_rows(std::vector<Row>& /*rows*/, const Thinned& /*wanted*/,
                            Dropped& /*dropped*/) const {}

  // For rows that each own one string or blob.
  static Weight weigh_with(std::span<const Row> rows, auto Row::*owned) {
    Weight weight{static_cast<std::int64_t>(rows.size_bytes())};
    for (const Row& row : rows) weight.bytes += std::ssize(row.*owned);
    return weight;
  }

 private:
  [[nodiscard]] Weight weigh(const Batch& batch) const final { return weigh_rows(batch.rows<Row>()); }
  void write(const Batch& batch, const Commit& commit) const final { write_rows(batch.rows<Row>(), commit); }
  void append(Batch& batch, Batch& later) const final { append_rows(batch.rows<Row>(), later.rows<Row>()); }
  void lighten(Batch& batch, const Thinned& wanted, Dropped& dropped) const final {
    lighten_rows(batch.rows<Row>(), wanted, dropped);
  }
};

// A stream comes after those that it refers to.
std::span<const Stream* const> all_streams();

// Leaves one row for each `key(row)`, and calls `join(kept, other)` for the others.
template <typename Row, typename Key, typename Join>
void join_by(std::vector<Row>& rows, Key key, Join join) {
  std::map<decltype(key(rows.front())), std::size_t> place_of;
  std::vector<Row> joined;
  for (Row& row : rows) {
    const auto [place, added] = place_of.try_emplace(key(row), joined.size());
    added ? joined.push_back(std::move(row)) : join(joined[place->second], row);
  }
  rows = std::move(joined);
}

}  // namespace cs::store
