// Sorts the values of one tag into few enough groups to show.
#pragma once

#include "model/tags.hpp"

#include <random>
#include <set>
#include <unordered_map>

namespace cs::query {

// It is shown each value twice: first to `survey`, and after `settle` to `group_of`. Its memory is bounded.
class TagGrouping {
 public:
  // With more numbers than this, they are put into ranges that hold about as many calls each.
  static constexpr std::size_t most_numbers = 64;
  static constexpr std::size_t ranges = 16;
  // With more texts than this, the most common keep groups of their own, and the rest share one.
  static constexpr std::size_t most_texts = 256;

  // `calls` have the value, and `slow_calls` of them are in the tail or near it.
  void survey(const TagValue& value, std::int64_t calls, std::int64_t slow_calls);
  void settle();

  // Numbers come first, in order, then texts, and last the group for all other texts.
  [[nodiscard]] std::size_t size() const { return number_starts_.size() + texts_.size() + 1; }
  [[nodiscard]] std::size_t group_of(const TagValue& value) const;
  [[nodiscard]] bool is_rest(std::size_t group) const { return group + 1 == size(); }

 private:
  // Any value with more than its share of all the weight is among those that this keeps.
  struct Frequent {
    std::unordered_map<std::string, std::int64_t> weights;
    bool has_all = true;
    void add(const std::string& text, std::int64_t weight);
    [[nodiscard]] std::vector<std::string> heaviest(std::size_t most) const;
  };

  void add_number(Number number, std::int64_t calls);

  std::set<Number> numbers_;  // up to one more than `most_numbers`
  // An even sample of the calls' numbers. Each stands for `calls_per_pick_` calls.
  std::vector<Number> picks_;
  std::int64_t calls_per_pick_ = 1;
  std::minstd_rand random_;  // its seed is fixed, so a session gives the same groups each time
  Frequent all_texts_;
  Frequent slow_texts_;

  std::vector<Number> number_starts_;
  std::vector<std::string> texts_;
};

}  // namespace cs::query
