#include "query/flame_tree.hpp"

#include "base/text.hpp"

#include <unordered_map>

namespace cs::query {
namespace {

using FlameIndex = FlameTree::Index;

FlameTime flame_time_of(const Profile::Entry& entry) {
  if (entry.state == ThreadState::on_cpu) return {.on_cpu_ns = entry.time_ns, .samples = entry.samples};
  return {.blocked_ns = entry.idle ? 0 : entry.time_ns,
          .idle_ns = entry.idle ? entry.time_ns : 0,
          .waits = entry.samples};
}

// 0 for a node that mostly ran, 1 for one that was mostly blocked, and 2 for one that was mostly idle.
int leading_state(const FlameNode& node) {
  FlameTime time = node.time;
  time += node.before;
  const std::array parts{time.on_cpu_ns, time.blocked_ns, time.idle_ns};
  return static_cast<int>(std::ranges::max_element(parts) - parts.begin());
}

// Makes a node for each path of functions, in the order in which they first appear.
class StackMerger {
 public:
  enum class Modules : std::uint8_t { apart, together };

  StackMerger(FlameDirection direction, Modules modules) : direction_(direction), modules_(modules) {}

  void add(const Profile& profile, FlameTime FlameNode::*side) {
    std::vector<const FrameRef*> path;
    for (const Profile::Entry& entry : profile.entries) {
      if (entry.time_ns <= 0 || !entry.stack) continue;
      path.clear();
      if (entry.stack->cut_short || entry.stack->frames.empty()) path.push_back(&cut_short_);
      for (const FrameRef& frame : entry.stack->frames) path.push_back(&frame);
      if (direction_ == FlameDirection::bottom_up) std::ranges::reverse(path);
      add_path(path, flame_time_of(entry), side);
    }
  }

  std::vector<FlameNode> take() { return std::move(nodes_); }

 private:
  struct Ids {
    std::uint32_t function = 0;
    std::uint32_t line = 0;
  };

  template <typename Map, typename Key>
  static std::uint32_t id_in(Map& ids, Key key) {
    return ids.try_emplace(std::move(key), static_cast<std::uint32_t>(ids.size() + 1)).first->second;
  }
  static std::uint64_t pair_of(std::uint32_t high, std::uint32_t low) {
    return std::uint64_t{high} << 32 | low;
  }

  Ids ids_of(const Frame& frame) {
    const auto [known, is_new] = ids_.try_emplace(&frame);
    if (is_new) {
      const std::string_view module = modules_ == Modules::apart ? std::string_view(frame.module) : "";
      known->second = {id_in(function_ids_, std::pair{std::string_view(frame.function), module}),
                       id_in(line_ids_, std::pair{frame.line, std::string_view(frame.file)})};
    }
    return known->second;
  }

  void add_path(const std::vector<const FrameRef*>& path, const FlameTime& time, FlameTime FlameNode::*side) {
    FlameIndex at = FlameTree::root;
    nodes_[at].*side += time;
    for (const FrameRef* frame : path) {
      const Ids ids = ids_of(**frame);
      const auto [child, is_new] =
          children_.try_emplace(pair_of(at, ids.function), static_cast<FlameIndex>(nodes_.size()));
      if (is_new) nodes_.push_back({.frame = *frame, .function = ids.function, .parent = at});
      at = child->second;
      FlameNode& node = nodes_[at];
      node.*side += time;
      if (side != &FlameNode::time) continue;
      const auto [line, is_new_line] = lines_.try_emplace(pair_of(at, ids.line), node.lines.size());
      if (is_new_line) node.lines.push_back({*frame, {}});
      node.lines[line->second].time += time;
    }
  }

  FlameDirection direction_;
  Modules modules_;
  FrameRef cut_short_ = std::make_shared<Frame>(Frame{.function = cut_short_name, .runtime = true});
  std::vector<FlameNode> nodes_{{.frame = std::make_shared<Frame>()}};
  std::unordered_map<const Frame*, Ids> ids_;
  std::map<std::pair<std::string_view, std::string_view>, std::uint32_t> function_ids_;
  std::map<std::pair<std::uint32_t, std::string_view>, std::uint32_t> line_ids_;
  std::unordered_map<std::uint64_t, FlameIndex> children_;
  std::unordered_map<std::uint64_t, std::size_t> lines_;
};

}  // namespace

FlameTime& FlameTime::operator+=(const FlameTime& other) {
  // A damaged session may hold times that are too large to add up.
  constexpr Nanos most_ns = end_of_time / 4;
  for (Nanos FlameTime::*part : {&FlameTime::on_cpu_ns, &FlameTime::blocked_ns, &FlameTime::idle_ns})
    this->*part = std::min(this->*part + std::min(other.*part, most_ns), most_ns);
  samples += other.samples;
  waits += other.waits;
  return *this;
}

FlameTree::FlameTree(const Profile& profile, FlameDirection direction) : direction_(direction) {
  StackMerger merger(direction, StackMerger::Modules::apart);
  merger.add(profile, &FlameNode::time);
  lay_out(merger.take());
}

FlameTree::FlameTree(Side before, Side after, FlameDirection direction)
    : direction_(direction), per_({before.per > 0 ? before.per : 1, after.per > 0 ? after.per : 1}) {
  StackMerger merger(direction, StackMerger::Modules::together);
  merger.add(after.profile, &FlameNode::time);
  merger.add(before.profile, &FlameNode::before);
  lay_out(merger.take());
}

void FlameTree::lay_out(std::vector<FlameNode> merged) {
  const auto [per_before, per_after] = per_.value_or(std::array{1.0, 1.0});
  std::vector<std::vector<Index>> children(merged.size());
  for (Index index = 0; index < merged.size(); ++index) {
    FlameNode& node = merged[index];
    node.width = static_cast<double>(node.before.total_ns()) / per_before +
                 static_cast<double>(node.time.total_ns()) / per_after;
    std::ranges::stable_sort(node.lines, std::greater(),
                             [](const FlameNode::Line& line) { return line.time.total_ns(); });
    if (!node.lines.empty()) node.frame = node.lines.front().frame;
    if (index != root) children[node.parent].push_back(index);
  }
  const auto rank = [&merged](Index index) {
    const FlameNode& node = merged[index];
    return std::tuple(leading_state(node), -node.width, std::string_view(node.frame->function), index);
  };
  std::vector<Index> origins{root};
  nodes_.reserve(merged.size());
  nodes_.push_back(std::move(merged[root]));
  for (Index parent = 0; parent < nodes_.size(); ++parent) {
    std::vector<Index>& its = children[origins[parent]];
    std::ranges::sort(its, std::less(), rank);
    nodes_[parent].first_child = static_cast<Index>(nodes_.size());
    nodes_[parent].children = static_cast<Index>(its.size());
    double left = nodes_[parent].left;
    for (const Index origin : its) {
      origins.push_back(origin);
      FlameNode& child = nodes_.emplace_back(std::move(merged[origin]));
      child.parent = parent;
      child.depth = nodes_[parent].depth + 1;
      child.left = std::exchange(left, left + child.width);
    }
  }
}

std::array<double, 2> FlameTree::figures(Index node) const {
  const auto [per_before, per_after] = per_.value_or(std::array{1.0, 1.0});
  return {static_cast<double>(nodes_[node].before.total_ns()) / per_before,
          static_cast<double>(nodes_[node].time.total_ns()) / per_after};
}

Nanos FlameTree::self_ns(Index node) const {
  Nanos self_ns = nodes_[node].time.total_ns();
  for (const FlameNode& child : std::span(nodes_).subspan(nodes_[node].first_child, nodes_[node].children))
    self_ns -= std::min(child.time.total_ns(), self_ns);
  return self_ns;
}

std::optional<FlameIndex> FlameTree::widest_child(Index node) const {
  const auto children = std::span(nodes_).subspan(nodes_[node].first_child, nodes_[node].children);
  if (children.empty()) return std::nullopt;
  return static_cast<Index>(&*std::ranges::max_element(children, {}, &FlameNode::width) - nodes_.data());
}

FlameIndex FlameTree::hottest() const {
  std::optional<Index> own;
  Index at = root;
  while (const std::optional<Index> child = widest_child(at)) {
    if (own && direction_ == FlameDirection::bottom_up) break;
    // The path ends at a function that spends more by itself than in any that it calls.
    if (own && self_ns(at) > nodes_[*child].time.total_ns()) break;
    at = *child;
    if (!nodes_[at].frame->runtime) own = at;
  }
  return own.value_or(at);
}

std::vector<FlameIndex> FlameTree::path_to(Index node) const {
  std::vector<Index> path;
  for (; node != root; node = nodes_[node].parent) path.push_back(node);
  std::ranges::reverse(path);
  return path;
}

FlameIndex FlameTree::counterpart(const FlameTree& other, Index node) const {
  Index at = root;
  for (const Index step : other.path_to(node)) {
    const Frame& wanted = *other[step].frame;
    const auto children = std::span(nodes_).subspan(nodes_[at].first_child, nodes_[at].children);
    const auto found = std::ranges::find_if(children, [&](const FlameNode& child) {
      return child.frame->function == wanted.function &&
             (is_difference() || child.frame->module == wanted.module);
    });
    if (found == children.end()) break;
    at = static_cast<Index>(&*found - nodes_.data());
  }
  return at;
}

FlameTree::Matches FlameTree::search(std::string_view text, Index within) const {
  using Mark = Matches::Mark;
  Matches matches{std::vector(nodes_.size(), Mark::none), {}};
  if (text.empty()) return matches;
  const bool whole = text.size() > 2 && text.starts_with('"') && text.ends_with('"');
  std::vector<std::optional<bool>> by_function(nodes_.size());
  enum class Place : std::uint8_t { outside, inside, under_match };
  std::vector places(nodes_.size(), Place::outside);
  for (Index index = within; index < nodes_.size(); ++index) {
    const FlameNode& node = nodes_[index];
    Place& place = places[index] = index == within ? Place::inside : places[node.parent];
    if (place == Place::outside || index == root) continue;
    std::optional<bool>& is_match = by_function[node.function];
    if (!is_match) {
      is_match = whole ? node.frame->function == text.substr(1, text.size() - 2)
                       : contains_ignoring_case(node.frame->function, text);
    }
    if (!*is_match) continue;
    matches.marks[index] = Mark::here;
    for (Index up = node.parent; matches.marks[up] == Mark::none; up = nodes_[up].parent)
      matches.marks[up] = Mark::below;
    if (std::exchange(place, Place::under_match) == Place::under_match) continue;
    matches.outermost.push_back(index);
    matches.width += node.width;
  }
  std::ranges::stable_sort(matches.outermost, std::greater(),
                           [this](Index node) { return nodes_[node].width; });
  return matches;
}

}  // namespace cs::query
