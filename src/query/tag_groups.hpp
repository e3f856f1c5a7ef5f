// Sorts the values of one tag into few enough groups to show.
#pragma once

#include "model/tags.hpp"

#include <limits>
#include <map>
#include <set>
#include <unordered_map>

namespace cs::query {

// It is shown each value twice: first to `survey`, and after `settle` to `group_of`. Its memory is bounded.
// The ranges depend on the values alone, and not on the order in which they come.
class TagGrouping {
 public:
  // With more numbers than this, they are put into ranges that hold about as many calls each.
  static constexpr std::size_t most_numbers = 64;
  static constexpr std::size_t ranges = 16;
  // With more texts than this, the most common keep groups of their own, and the rest share one.
  static constexpr std::size_t most_texts = 256;
  // With more texts than this that only one call each has, they are taken for ids, and share that group.
  static constexpr std::size_t most_single_texts = 32;

  // `calls` have the value, and about `in_tail` of them are in the tail.
  void survey(const TagValue& value, std::int64_t calls, double in_tail);
  // A number that holds a tenth of the scope's tail gets a group of its own, even among ranges.
  void settle(double all_in_tail);

  // Numbers come first, in order, then texts, and last the group for all other texts.
  [[nodiscard]] std::size_t size() const { return number_starts_.size() + texts_.size() + 1; }
  [[nodiscard]] std::size_t group_of(const TagValue& value) const;
  [[nodiscard]] bool is_rest(std::size_t group) const { return group + 1 == size(); }

 private:
  // Any value with more than its share of all the weight is among those that this keeps.
  struct Frequent {
    std::unordered_map<TagValue, double> weights;
    bool has_all = true;
    void add(const TagValue& value, double weight);
    [[nodiscard]] std::vector<TagValue> heaviest(std::size_t most, double least_weight) const;
  };
  // The numbers that agree in their first `kept_bits_` binary digits.
  struct Slot {
    Number lowest = 0;
    std::int64_t calls = 0;
  };

  void add_to_slot(Slot more);
  void add_number(Number number, std::int64_t calls);
  [[nodiscard]] std::set<Number> starts_of_ranges() const;

  std::map<Number, Slot> slots_;
  int kept_bits_ = std::numeric_limits<Number>::digits;
  Frequent slow_numbers_;
  Frequent all_texts_;
  Frequent slow_texts_;

  std::vector<Number> number_starts_;
  std::vector<std::string> texts_;
};

}  // namespace cs::query
