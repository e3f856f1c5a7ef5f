#pragma once

#include "import/spill_file.hpp"

#include <algorithm>

namespace cs::importing {

// A stable sort, by `operator<`, of more items than fit in memory.
template <typename Item>
class ExternalSort {
  static_assert(std::is_trivially_copyable_v<Item>);

 public:
  explicit ExternalSort(const std::filesystem::path& neighbour, std::size_t run_items = 1U << 19U)
      : spill_(neighbour), run_items_(run_items) {}

  void add(const Item& item) {
    if (items_.size() == run_items_) spill();
    items_.push_back(item);
    ++size_;
  }

  [[nodiscard]] std::size_t size() const { return size_; }

  // Calls `visit(const Item&)` for each item, in order, and leaves the sort empty.
  template <typename Visit>
  void drain(Visit&& visit) {
    sort();
    runs_.push_back({0, 0, std::move(items_)});
    std::vector<Run*> heap;
    for (Run& run : runs_) {
      if (refill(run)) heap.push_back(&run);
    }
    const auto later = [](const Run* a, const Run* b) {
      return a < b ? b->first() < a->first() : !(a->first() < b->first());
    };
    std::make_heap(heap.begin(), heap.end(), later);
    while (!heap.empty()) {
      std::pop_heap(heap.begin(), heap.end(), later);
      Run& run = *heap.back();
      bool more = true;
      // Input is often nearly in order, so one run leads for a long time.
      do {
        visit(run.first());
        ++run.next;
        more = refill(run);
      } while (more && (heap.size() == 1 || !later(&run, heap.front())));
      more ? std::push_heap(heap.begin(), heap.end(), later) : heap.pop_back();
    }
    runs_.clear();
  }

 private:
  struct Run {
    std::size_t offset = 0;  // of what is still on disk
    std::size_t on_disk = 0;
    std::vector<Item> block{};
    std::size_t next = 0;

    [[nodiscard]] const Item& first() const { return block[next]; }
  };

  void sort() {
    if (!std::is_sorted(items_.begin(), items_.end())) std::stable_sort(items_.begin(), items_.end());
  }

  void spill() {
    sort();
    runs_.push_back({spill_.append(std::as_bytes(std::span(items_))), items_.size()});
    items_.clear();
  }

  // Reads the run's next block if it has used up the last. Returns whether the run has an item left.
  bool refill(Run& run) {
    if (run.next < run.block.size()) return true;
    constexpr std::size_t block_items = 1024;
    run.block.resize(std::min(run.on_disk, block_items));
    if (run.block.empty()) return false;
    spill_.read(run.offset, std::as_writable_bytes(std::span(run.block)));
    run.offset += run.block.size() * sizeof(Item);
    run.on_disk -= run.block.size();
    run.next = 0;
    return true;
  }

  SpillFile spill_;
  std::size_t run_items_;
  std::size_t size_ = 0;
  std::vector<Item> items_;
  std::vector<Run> runs_;
};

}  // namespace cs::importing
