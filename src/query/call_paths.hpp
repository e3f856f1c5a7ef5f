// A tree with a node for each path of scopes, and a value at each node.
#pragma once

#include "model/records.hpp"

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <vector>

namespace cs::query {

template <typename Value>
class CallPaths {
 public:
  static constexpr std::size_t root = 0;

  std::size_t child(std::size_t parent, NameId name) {
    const auto [entry, added] = index_.try_emplace(parent << 32U | index_of(name), nodes_.size());
    if (added) {
      nodes_[parent].children.push_back(entry->second);
      nodes_.push_back({name});
    }
    return entry->second;
  }
  Value& operator[](std::size_t node) { return nodes_[node].value; }
  [[nodiscard]] std::size_t size() const { return nodes_.size(); }

  // Calls `visit(NameId, depth, Value&)` for each node but the root, before its children. It does not
  // recurse.
  template <typename Before, typename Visit>
  void for_each(Before before, Visit visit) {
    std::vector<std::pair<std::size_t, std::uint32_t>> waiting{{root, 0}};
    while (!waiting.empty()) {
      const auto [place, depth] = waiting.back();
      waiting.pop_back();
      Node& node = nodes_[place];
      if (place != root) visit(node.name, depth - 1, node.value);
      std::stable_sort(node.children.begin(), node.children.end(), [&](std::size_t a, std::size_t b) {
        return before(nodes_[a].value, nodes_[b].value);
      });
      for (auto next = node.children.rbegin(); next != node.children.rend(); ++next)
        waiting.emplace_back(*next, depth + 1);
    }
  }

 private:
  struct Node {
    NameId name{};
    Value value{};
    std::vector<std::size_t> children{};
  };

  std::deque<Node> nodes_{1};
  std::unordered_map<std::size_t, std::size_t> index_;
};

}  // namespace cs::query
