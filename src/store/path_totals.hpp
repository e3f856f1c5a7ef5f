// The statistics of some calls, by their paths of scopes.
#pragma once

#include "model/summary.hpp"
#include "store/bytes.hpp"

#include <deque>
#include <map>
#include <vector>

namespace cs::store {

struct PathTotals {
  // Paths are followed this deep, and deeper calls count as children of the last scope. Spans are outermost.
  static constexpr std::size_t max_depth = 64;

  struct Path {
    std::uint32_t parent = 0;  // 0 for an outermost scope, or else 1 more than the index of an earlier path
    NameId name{};
    DurationSummary calls{};
    bool operator==(const Path&) const = default;
  };
  std::vector<Path> paths;

  void merge(const PathTotals& other);
  void add_by_name(std::map<NameId, DurationSummary>& sums) const;

  [[nodiscard]] std::size_t summaries() const { return paths.size(); }
  [[nodiscard]] std::size_t bytes_in_memory() const;
  bool operator==(const PathTotals&) const = default;

  // Throws Malformed.
  static PathTotals decode(ByteView bytes);
};

Bytes encode(const PathTotals& totals);

// Makes PathTotals, one for each of its roots, at a few nanoseconds a call.
class PathTally {
 public:
  enum class Recursion : std::uint8_t { no, yes, unknown };
  struct Cell {
    const Cell* parent = nullptr;
    NameId name{};
    std::uint32_t seed = 0;  // where the search for its children starts
    Recursion recursion = Recursion::no;
    std::uint32_t root = 0;
    std::uint32_t place = 0;  // among its root's cells, as `Path::parent` counts them
    DurationAccumulator calls{};
  };

  // Once it has `most_cells`, it puts calls under a root of its own by their names alone.
  explicit PathTally(std::size_t most_cells = SIZE_MAX);
  PathTally(const PathTally&) = delete;
  PathTally& operator=(const PathTally&) = delete;

  Cell& add_root();

  // Throws Malformed if no session can have such a name.
  [[gnu::always_inline]] Cell& child(const Cell& parent, NameId name) {
    Cell* cell = slots_[(parent.seed + index_of(name)) & mask_];
    if (cell != nullptr && cell->parent == &parent && cell->name == name) [[likely]] {
      return *cell;
    }
    return find_or_add(parent, name);
  }

  [[nodiscard]] std::size_t size() const { return cells_.size(); }
  [[nodiscard]] bool has_all_paths() const { return cells_of_root_.front() == 0; }

  // They are indexed by `Cell::root`. This empties the cells.
  std::vector<PathTotals> take();

 private:
  Cell& find_or_add(const Cell& wanted_parent, NameId name);
  Cell*& slot_for(const Cell& parent, NameId name);
  Cell& add_cell(Cell cell);

  std::vector<Cell*> slots_;  // a hash table with linear probing
  std::uint32_t mask_ = 0;
  std::size_t most_cells_;
  std::deque<Cell> cells_;  // parents first, starting with the root for calls that have no path
  std::vector<std::uint32_t> cells_of_root_;
};

}  // namespace cs::store
