#include "query/stack_excess.hpp"

#include "query/stack_walk.hpp"

#include <cmath>

namespace cs::query {
namespace {

class ExcessSearch {
 public:
  ExcessSearch(const SampledTime& call, const TypicalRun& typical, Nanos excess_ns, Nanos stray_ns)
      : call_(call),
        typical_(typical),
        half_ns_(static_cast<double>(excess_ns) / 2),
        stray_ns_(static_cast<double>(stray_ns)) {}

  ExcessPlace run() {
    Node root;
    for (const auto& entry : call_.stacks) root.own.push_back(&entry);
    for (const auto& entry : typical_.sampled.stacks) root.typical.push_back(&entry);
    // A node that is visited has more than half of the excess in samples, so there are few.
    for (std::vector<Node> waiting{std::move(root)}; !waiting.empty();) {
      const Node node = std::move(waiting.back());
      waiting.pop_back();
      double most_of_a_child_ns = 0;
      for (auto& [function, child] : children_of(node)) {
        most_of_a_child_ns = std::max(most_of_a_child_ns, likely_excess_ns(child));
        if (time_of(child.own) > half_ns_) waiting.push_back(std::move(child));
      }
      if (node.depth > 0 && sure_excess_ns(node) > half_ns_ && (!best_ || replaces_best(node))) {
        best_ = node;
        const double node_ns = likely_excess_ns(node);
        too_close_ = most_of_a_child_ns >
                     std::min({half_ns_, clear_share * node_ns, std::max(node_ns - stray_ns_, node_ns / 2)});
      }
    }
    if (!best_ || too_close_) return {.too_close = too_close_};
    return {path_to(*best_), std::llround(time_of(best_->own))};
  }

 private:
  // A function whose callee has this much of its excess is not the answer, even if the callee falls short.
  static constexpr double clear_share = 0.8;

  using Entries = std::vector<const std::pair<StackRef, Nanos>*>;
  // The stacks that share their first `depth` functions.
  struct Node {
    std::size_t depth = 0;
    Entries own;
    Entries typical;
  };
  using Function = std::tuple<bool, std::string_view, std::string_view>;

  static Function function_at(const Stack& stack, std::size_t depth) {
    return {stack.cut_short, stack.frames[depth]->function, stack.frames[depth]->module};
  }

  static std::map<Function, Node> children_of(const Node& node) {
    std::map<Function, Node> children;
    for (const auto* entry : node.own) {
      if (entry->first->frames.size() <= node.depth) continue;
      Node& child = children[function_at(*entry->first, node.depth)];
      child.depth = node.depth + 1;
      child.own.push_back(entry);
    }
    for (const auto* entry : node.typical) {
      if (entry->first->frames.size() <= node.depth) continue;
      if (const auto child = children.find(function_at(*entry->first, node.depth)); child != children.end())
        child->second.typical.push_back(entry);
    }
    return children;
  }

  static double time_of(const Entries& entries) {
    double time_ns = 0;
    for (const auto* entry : entries) time_ns += static_cast<double>(entry->second);
    return time_ns;
  }

  [[nodiscard]] bool has_typical_samples() const { return typical_.sampled.total_ns > 0; }
  [[nodiscard]] double typical_share(double sampled_ns) const {
    return has_typical_samples() ? sampled_ns / static_cast<double>(typical_.sampled.total_ns) : 1;
  }
  [[nodiscard]] double typical_ns() const { return static_cast<double>(typical_.on_cpu_ns); }

  [[nodiscard]] double likely_excess_ns(const Node& node) const {
    return time_of(node.own) - typical_share(time_of(node.typical)) * typical_ns();
  }

  // Less two standard errors: those of the typical share, and of sampling a typical call's worth of this
  // call.
  [[nodiscard]] double sure_excess_ns(const Node& node) const {
    if (!has_typical_samples()) return likely_excess_ns(node);
    const auto typical_samples = static_cast<double>(typical_.sampled.samples);
    const double share = (typical_share(time_of(node.typical)) * typical_samples + 1) / (typical_samples + 2);
    const double period_ns = static_cast<double>(call_.total_ns) / static_cast<double>(call_.samples);
    const double error_ns =
        std::sqrt(share * (1 - share) * typical_ns() * (typical_ns() / typical_samples + period_ns));
    return std::max(likely_excess_ns(node) - 2 * error_ns, time_of(node.own) - typical_ns());
  }

  // A node comes after the nodes above it.
  [[nodiscard]] bool replaces_best(const Node& node) const {
    return std::ranges::count(best_->own, node.own.front()) > 0 ||
           sure_excess_ns(node) > sure_excess_ns(*best_);
  }

  // Each line is chosen among the stacks that have the lines before it, so the path is one that was seen.
  [[nodiscard]] StackRef path_to(Node node) const {
    Stack path{.cut_short = node.own.front()->first->cut_short};
    for (std::size_t depth = 0; depth < node.depth; ++depth) {
      const auto by_value = [](const FrameRef& a, const FrameRef& b) { return a != b && *a < *b; };
      std::map<FrameRef, double, decltype(by_value)> lines;
      for (const auto* entry : node.own)
        lines[entry->first->frames[depth]] += static_cast<double>(entry->second);
      for (const auto* entry : node.typical) {
        if (const auto line = lines.find(entry->first->frames[depth]); line != lines.end())
          line->second -= typical_share(static_cast<double>(entry->second)) * typical_ns();
      }
      path.frames.push_back(
          std::ranges::max_element(lines, {}, &std::pair<const FrameRef, double>::second)->first);
      const auto is_elsewhere = [&](const auto* entry) {
        return *entry->first->frames[depth] != *path.frames.back();
      };
      std::erase_if(node.own, is_elsewhere);
      std::erase_if(node.typical, is_elsewhere);
    }
    return std::make_shared<const Stack>(std::move(path));
  }

  const SampledTime& call_;
  const TypicalRun& typical_;
  double half_ns_;
  double stray_ns_;
  std::optional<Node> best_;
  bool too_close_ = false;
};

}  // namespace

void SampledTime::add(const StackRef& stack, Nanos time_ns) {
  const auto [place, added] = place_of_.try_emplace(stack.get(), stacks.size());
  if (added) stacks.emplace_back(stack, 0);
  add_time(stacks[place->second].second, time_ns);
  add_time(total_ns, time_ns);
  ++samples;
}

ExcessPlace find_excess(const SampledTime& call, const TypicalRun& typical, Nanos excess_ns, Nanos stray_ns) {
  return ExcessSearch(call, typical, excess_ns, stray_ns).run();
}

}  // namespace cs::query
