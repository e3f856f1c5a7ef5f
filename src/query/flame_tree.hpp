// A profile's stacks merged into a tree, laid out for a flame graph, and the difference of two profiles.
#pragma once

#include "query/profile.hpp"

namespace cs::query {

struct FlameTime {
  Nanos on_cpu_ns = 0;
  Nanos blocked_ns = 0;  // without the idle waits
  Nanos idle_ns = 0;
  std::int64_t samples = 0;
  std::int64_t waits = 0;

  [[nodiscard]] Nanos total_ns() const { return on_cpu_ns + blocked_ns + idle_ns; }
  FlameTime& operator+=(const FlameTime& other);
  bool operator==(const FlameTime&) const = default;
};

enum class FlameDirection : std::uint8_t {
  top_down,   // a node's children are the functions that it called
  bottom_up,  // the root's children are the innermost frames, and a node's children are its callers
};

// One function, reached by one path from the root.
struct FlameNode {
  struct Line {
    FrameRef frame;
    FlameTime time;
  };

  // The frame at the line with the most time. The root's has no name.
  FrameRef frame;
  std::uint32_t function = 0;  // the same for all the nodes of one function
  std::uint32_t parent = 0;
  std::uint32_t depth = 0;
  std::uint32_t first_child = 0;
  std::uint32_t children = 0;
  FlameTime time{};
  FlameTime before{};         // only in a difference, in which `time` is that of the side 'after'
  std::vector<Line> lines{};  // `time` split by line, the most first
  // Its place across the graph. A width is a time, or in a difference the sum of the two sides' figures.
  double left = 0;
  double width = 0;
};

class FlameTree {
 public:
  using Index = std::uint32_t;
  static constexpr Index root = 0;

  // A side's times are divided by its `per`, such as its count of calls or its total time, so that runs of
  // unequal length compare.
  struct Side {
    const Profile& profile;
    double per = 1;
  };

  // The nodes under which a search has found something.
  struct Matches {
    enum class Mark : std::uint8_t { none, below, here };
    std::vector<Mark> marks;       // one for each node
    std::vector<Index> outermost;  // the widest first. No time is in two of them.
    double width = 0;              // theirs together
  };

  FlameTree() : FlameTree(Profile(), FlameDirection::top_down) {}
  FlameTree(const Profile& profile, FlameDirection direction);
  // The difference. Functions match by name alone, since two builds differ in their paths and lines.
  FlameTree(Side before, Side after, FlameDirection direction);

  // Parents come before their children, and siblings are neighbours: first those that mostly ran, then those
  // that were mostly blocked or idle, and of each kind the widest first.
  [[nodiscard]] const std::vector<FlameNode>& nodes() const { return nodes_; }
  [[nodiscard]] const FlameNode& operator[](Index node) const { return nodes_[node]; }
  [[nodiscard]] bool empty() const { return nodes_.size() == 1; }
  [[nodiscard]] FlameDirection direction() const { return direction_; }

  [[nodiscard]] bool is_difference() const { return per_.has_value(); }
  // A node's figures before and after, in a difference.
  [[nodiscard]] std::array<double, 2> figures(Index node) const;
  // The time that is in none of the node's children.
  [[nodiscard]] Nanos self_ns(Index node) const;

  [[nodiscard]] std::optional<Index> widest_child(Index node) const;
  // Where a reader looks first: on the widest path, the innermost frame outside the runtime libraries.
  [[nodiscard]] Index hottest() const;
  // From the root's child down to the node.
  [[nodiscard]] std::vector<Index> path_to(Index node) const;
  // The node with the path that `node` has in `other`, or else the nearest of its ancestors.
  [[nodiscard]] Index counterpart(const FlameTree& other, Index node) const;

  // The functions at or under `within` whose names hold `text`, in any case. Text in double quotes must be
  // the whole name.
  [[nodiscard]] Matches search(std::string_view text, Index within = root) const;

 private:
  void lay_out(std::vector<FlameNode> merged);

  FlameDirection direction_;
  std::optional<std::array<double, 2>> per_;
  std::vector<FlameNode> nodes_;
};

}  // namespace cs::query
