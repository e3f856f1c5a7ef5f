#include "store/path_totals.hpp"

#include "store/buckets.hpp"
#include "store/summary_codec.hpp"

#include <unordered_map>

namespace cs::store {

void PathTotals::merge(const PathTotals& other) {
  const auto key_of = [](std::uint64_t parent, NameId name) { return parent << 32U | index_of(name); };
  std::unordered_map<std::uint64_t, std::uint32_t> place_of(paths.size());
  for (std::uint32_t place = 0; const Path& path : paths)
    place_of.emplace(key_of(path.parent, path.name), ++place);
  std::vector<std::uint32_t> ours{0};  // for each of the other's places
  ours.reserve(other.paths.size() + 1);
  for (const Path& path : other.paths) {
    const std::uint32_t parent = ours[path.parent];
    const auto [entry, added] =
        place_of.try_emplace(key_of(parent, path.name), static_cast<std::uint32_t>(paths.size() + 1));
    added ? paths.push_back({parent, path.name, path.calls})
          : paths[entry->second - 1].calls.merge(path.calls);
    ours.push_back(entry->second);
  }
}

void PathTotals::add_by_name(std::map<NameId, DurationSummary>& sums) const {
  for (const Path& path : paths) {
    if (path.calls.count > 0) sums[path.name].merge(path.calls);
  }
}

std::size_t PathTotals::bytes_in_memory() const {
  std::size_t bytes = 0;
  for (const Path& path : paths) bytes += bytes_held_by(path.calls);
  return bytes;
}

Bytes encode(const PathTotals& totals) {
  ByteWriter out;
  for (const PathTotals::Path& path : totals.paths) {
    out.natural(path.parent);
    out.natural(index_of(path.name));
    write_durations(path.calls, out);
  }
  return with_checksum(out.take());
}

PathTotals PathTotals::decode(ByteView bytes) {
  PathTotals totals;
  std::vector<std::size_t> depths{0};
  for (ByteReader in(verified(bytes)); !in.empty();) {
    const auto parent = static_cast<std::uint32_t>(in.natural_up_to(totals.paths.size()));
    if (depths[parent] > max_depth) throw Malformed("a path of scopes is too deep");
    depths.push_back(depths[parent] + 1);
    totals.paths.push_back({parent, NameId{in.word()}, read_durations(in)});
  }
  return totals;
}

PathTally::PathTally(std::size_t most_cells) : most_cells_(most_cells) { add_root(); }

PathTally::Cell& PathTally::add_root() {
  cells_of_root_.push_back(0);
  return add_cell({.root = static_cast<std::uint32_t>(cells_of_root_.size() - 1)});
}

PathTally::Cell*& PathTally::slot_for(const Cell& parent, NameId name) {
  for (std::uint32_t slot = parent.seed + index_of(name);; ++slot) {
    Cell*& cell = slots_[slot & mask_];
    if (cell == nullptr || (cell->parent == &parent && cell->name == name)) return cell;
  }
}

PathTally::Cell& PathTally::add_cell(Cell cell) {
  cell.seed = static_cast<std::uint32_t>(cells_.size() * 0x9E3779B97F4A7C15U >> 32U);
  Cell& added = cells_.emplace_back(std::move(cell));
  // So much room keeps nearly every cell in the first slot that is tried for it.
  constexpr std::size_t slots_for_a_cell = 8;
  if (cells_.size() * slots_for_a_cell > slots_.size()) {
    slots_.assign(std::max<std::size_t>(2 * slots_.size(), 32), nullptr);
    mask_ = static_cast<std::uint32_t>(slots_.size() - 1);
    for (Cell& each : cells_) {
      if (each.parent != nullptr) slot_for(*each.parent, each.name) = &each;
    }
  } else if (added.parent != nullptr) {
    slot_for(*added.parent, added.name) = &added;
  }
  return added;
}

PathTally::Cell& PathTally::find_or_add(const Cell& wanted_parent, NameId name) {
  const Cell& parent = cells_.size() < most_cells_ ? wanted_parent : cells_.front();
  if (Cell* cell = slot_for(parent, name)) return *cell;
  if (index_of(name) >= Series::id_limit) throw Malformed("a name's id is out of range");
  Recursion recursion = parent.root == 0 ? Recursion::unknown : Recursion::no;
  for (const Cell* outer = &parent; outer->parent != nullptr; outer = outer->parent) {
    if (outer->name == name) recursion = Recursion::yes;
  }
  return add_cell({&parent, name, 0, recursion, parent.root, ++cells_of_root_[parent.root]});
}

std::vector<PathTotals> PathTally::take() {
  std::vector<PathTotals> all(cells_of_root_.size());
  for (Cell& cell : cells_) {
    if (cell.parent != nullptr)
      all[cell.root].paths.push_back({cell.parent->place, cell.name, std::exchange(cell.calls, {}).take()});
  }
  return all;
}

}  // namespace cs::store
