#include "symbols/calls.hpp"

#include "symbols/module_cache.hpp"

#include <algorithm>

namespace cs::symbols {
namespace {

constexpr std::size_t max_jumps = 16;

std::span<const FunctionFlow::Exit> tail_calls_of(AddressSpace& space, const Address& function) {
  Code* code = space.cache().code(function.module);
  const std::optional<Bounds> bounds = code ? code->function_at(function.value) : std::nullopt;
  if (!bounds || bounds->start != function.value) return {};
  return code->flow(*bounds).tail_calls();
}

}  // namespace

std::optional<Address> function_of(AddressSpace& space, const Address& address) {
  Code* code = space.cache().code(address.module);
  const std::optional<Bounds> bounds = code ? code->function_at(address.value) : std::nullopt;
  if (!bounds) return std::nullopt;
  return Address{address.module, bounds->start};
}

std::optional<Address> destination(AddressSpace& space, const std::shared_ptr<Module>& module,
                                   const Instruction& instruction, Memory& memory) {
  std::optional<std::uint64_t> slot = instruction.target_slot;
  if (instruction.target) {
    const Code* code = space.cache().code(module);
    if (!code) return std::nullopt;
    slot = native::slot_of_stub(code->bytes(*instruction.target, 32), *instruction.target);
    if (!slot) return Address{module, *instruction.target};
  }
  const std::optional<std::uint64_t> loaded = slot ? space.loaded_at({module, *slot}) : std::nullopt;
  const std::optional<std::uint64_t> target = loaded ? read_word(memory, *loaded).value : std::nullopt;
  return target ? space.code_at(*target) : std::nullopt;
}

std::optional<Address> called_by(AddressSpace& space, const Address& frame, Memory& memory) {
  Code* code = frame.is_whole_function ? nullptr : space.cache().code(frame.module);
  if (!code) return std::nullopt;
  const std::optional<Instruction>& call = code->place(frame.value).call;
  return call ? destination(space, frame.module, *call, memory) : std::nullopt;
}

std::vector<Address> reached_by_jumps(AddressSpace& space, const Address& function, Memory& memory) {
  std::vector<Address> reached{function};
  for (std::size_t index = 0; index < reached.size(); ++index) {
    const Address from = reached[index];
    for (const FunctionFlow::Exit& exit : tail_calls_of(space, from)) {
      if (reached.size() == max_jumps) return reached;
      const std::optional<Address> next = destination(space, from.module, exit.instruction, memory);
      if (next && std::ranges::find(reached, *next) == reached.end()) reached.push_back(*next);
    }
  }
  return reached;
}

std::vector<Address> frames_between(AddressSpace& space, const Address& inner, const Address& outer,
                                    Memory& memory) {
  const std::optional<Address> goal = function_of(space, inner);
  std::optional<Address> function = goal ? called_by(space, outer, memory) : std::nullopt;
  std::vector<Address> frames;
  while (function && function != goal && frames.size() < max_jumps) {
    const std::span<const FunctionFlow::Exit> exits = tail_calls_of(space, *function);
    if (exits.size() > max_jumps) break;
    std::vector<std::pair<std::uint64_t, Address>> ways;
    bool has_unknown_way = false;
    for (const FunctionFlow::Exit& exit : exits) {
      const std::optional<Address> next = destination(space, function->module, exit.instruction, memory);
      has_unknown_way |= !next;
      if (!next) continue;
      const std::vector<Address> reached = reached_by_jumps(space, *next, memory);
      if (std::ranges::find(reached, *goal) != reached.end()) ways.emplace_back(exit.last_byte, *next);
    }
    if (ways.empty()) break;
    const bool is_one_jump = ways.size() == 1 && !has_unknown_way;
    frames.insert(frames.begin(),
                  {function->module, is_one_jump ? ways[0].first : function->value, !is_one_jump});
    if (has_unknown_way ||
        !std::ranges::all_of(ways, [&](const auto& way) { return way.second == ways[0].second; }))
      break;
    function = ways[0].second;
  }
  return frames;
}

}  // namespace cs::symbols
