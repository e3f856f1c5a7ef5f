#include "symbols/function_flow.hpp"

#include <algorithm>

namespace cs::symbols {
namespace {

struct FlowNode {
  std::uint64_t address = 0;
  Instruction instruction;
  bool is_reached = false;
  std::optional<std::int64_t> depth;

  [[nodiscard]] bool is(Instruction::Kind kind) const { return instruction.kind == kind; }
  [[nodiscard]] bool jumps_through_register() const {
    return is(Instruction::Kind::jump) && !instruction.target && !instruction.target_slot;
  }
};

std::vector<FlowNode> decode_all(std::span<const std::byte> code, std::uint64_t start) {
  std::vector<FlowNode> nodes;
  for (std::size_t at = 0; at < code.size(); at += nodes.back().instruction.size) {
    const std::optional<Instruction> next = native::decode(code.subspan(at), start + at);
    if (!next) return {};
    nodes.push_back({start + at, *next});
  }
  return nodes;
}

// A node changes at most twice: when it is reached, and when a path with another depth reaches it.
void spread_depth(std::vector<FlowNode>& nodes, std::size_t first, std::optional<std::int64_t> first_depth) {
  using enum Instruction::Kind;
  std::vector<std::pair<std::size_t, std::optional<std::int64_t>>> pending{{first, first_depth}};
  while (!pending.empty()) {
    const auto [index, depth] = pending.back();
    pending.pop_back();
    FlowNode& node = nodes[index];
    if (node.is_reached && (!node.depth || node.depth == depth)) continue;
    node.depth = node.is_reached ? std::nullopt : depth;
    node.is_reached = true;
    const Instruction& instruction = node.instruction;
    std::optional<std::int64_t> after;
    if (node.depth && instruction.growth) after = *node.depth + *instruction.growth;
    if (!node.is(jump) && !node.is(stop) && index + 1 < nodes.size()) pending.emplace_back(index + 1, after);
    if (!instruction.target || node.is(call)) continue;
    const auto target = std::ranges::lower_bound(nodes, *instruction.target, {}, &FlowNode::address);
    if (target != nodes.end() && target->address == *instruction.target)
      pending.emplace_back(static_cast<std::size_t>(target - nodes.begin()), after);
  }
}

// No direct jump leads to the cases of a switch. They start at the depth of the jump through its table.
void spread_to_cases(std::vector<FlowNode>& nodes) {
  const auto table_depth = [&]() -> std::optional<std::int64_t> {
    std::optional<std::int64_t> depth;
    for (const FlowNode& node : nodes) {
      if (!node.is_reached || !node.jumps_through_register() || node.depth == 0) continue;
      if (!node.depth || (depth && depth != node.depth)) return std::nullopt;
      depth = node.depth;
    }
    return depth;
  };
  const std::optional<std::int64_t> depth = table_depth();
  if (!depth) return;
  std::vector<std::size_t> cases;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    if (nodes[index].is_reached || nodes[index].is(Instruction::Kind::padding)) continue;
    cases.push_back(index);
    spread_depth(nodes, index, depth);
  }
  // A case may grow the stack, and go round to the table again.
  if (table_depth() == depth) return;
  for (const std::size_t index : cases) spread_depth(nodes, index, std::nullopt);
}

}  // namespace

FunctionFlow::FunctionFlow(std::span<const std::byte> code, std::uint64_t start) {
  using enum Instruction::Kind;
  std::vector<FlowNode> nodes = decode_all(code, start);
  if (nodes.empty()) return;
  spread_depth(nodes, 0, 0);
  spread_to_cases(nodes);
  for (const FlowNode& node : nodes) {
    if (depths_.empty() || depths_.back().bytes != node.depth) depths_.push_back({node.address, node.depth});
    const Exit exit{node.address + node.instruction.size - 1, node.instruction};
    const bool stays = node.instruction.target && *node.instruction.target - start < code.size();
    if (node.is(call)) calls_.push_back(exit);
    if ((node.is(jump) || node.is(branch)) && !stays && node.depth.value_or(0) == 0)
      tail_calls_.push_back(exit);
  }
  depths_.push_back({start + code.size(), std::nullopt});
}

std::optional<std::int64_t> FunctionFlow::depth_at(std::uint64_t address) const {
  const auto after = std::ranges::upper_bound(depths_, address, {}, &Depth::from);
  return after == depths_.begin() ? std::nullopt : std::prev(after)->bytes;
}

std::size_t FunctionFlow::weight_bytes() const {
  return sizeof *this + depths_.capacity() * sizeof(Depth) +
         (calls_.capacity() + tail_calls_.capacity()) * sizeof(Exit);
}

}  // namespace cs::symbols
