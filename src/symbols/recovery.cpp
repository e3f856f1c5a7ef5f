#include "symbols/recovery.hpp"

#include "symbols/calls.hpp"
#include "symbols/module_cache.hpp"

#include <algorithm>

namespace cs::symbols {
namespace {

constexpr std::uint64_t max_frame_bytes = 64 << 10;
constexpr std::uint64_t max_leaf_caller_bytes = 1 << 10;

// Calls `visit` with each slot of the stack that holds the address after a direct call, and with the
// function that was called.
template <typename Visit>
void for_each_return_address(AddressSpace& space, std::uint64_t sp, std::uint64_t size, Memory& memory,
                             Visit visit) {
  for (std::uint64_t offset = 0; offset < size; offset += 8) {
    const std::optional<std::uint64_t> word = read_word(memory, sp + offset).value;
    if (!word) return;
    const std::optional<Address> call =
        space.code_at(machine::without_signature(space.behind_timing_stub(*word).value_or(0)) - 1);
    if (const std::optional<Address> called = call ? called_by(space, *call, memory) : std::nullopt)
      visit(sp + offset, *called);
  }
}

bool leads_to(AddressSpace& space, const Address& called, const Address& function, Memory& memory) {
  if (called == function) return true;
  const std::vector<Address> reached = reached_by_jumps(space, called, memory);
  return std::ranges::find(reached, function) != reached.end();
}

// The calls in `function` that lead to `leaf`, and at which its return address is `offset` above sp.
std::vector<Address> calls_to_leaf(AddressSpace& space, const Address& function, const Address& leaf,
                                   std::uint64_t offset, Memory& memory) {
  Code* code = space.cache().code(function.module);
  const std::optional<Bounds> bounds = code ? code->function_at(function.value) : std::nullopt;
  std::vector<Address> calls;
  if (!bounds) return calls;
  for (const FunctionFlow::Exit& call : code->flow(*bounds).calls()) {
    const std::optional<FrameRules>& rules = code->place(call.last_byte).rules;
    if (!rules || !rules->cfa_expression.empty() || !rules->return_offset()) continue;
    const std::optional<std::int64_t> size =
        rules->cfa_register == machine::sp ? rules->cfa_offset : code->frame_size(call.last_byte);
    if (!size ||
        static_cast<std::uint64_t>(*size) + static_cast<std::uint64_t>(*rules->return_offset()) != offset)
      continue;
    const std::optional<Address> called = destination(space, function.module, call.instruction, memory);
    if (called && leads_to(space, *called, leaf, memory)) calls.push_back({function.module, call.last_byte});
  }
  return calls;
}

}  // namespace

std::optional<std::uint64_t> recover_cfa(AddressSpace& space, const Address& frame, const FrameRules& rules,
                                         std::uint64_t sp, Memory& memory) {
  Code* code = space.cache().code(frame.module);
  const std::optional<Address> function = function_of(space, frame);
  if (!code || !function || !rules.cfa_expression.empty() || !rules.return_offset()) return std::nullopt;
  if (const std::optional<std::int64_t> size = code->frame_size(frame.value))
    return sp + static_cast<std::uint64_t>(*size);

  std::vector<std::uint64_t> candidates;
  for_each_return_address(space, sp, max_frame_bytes, memory, [&](std::uint64_t slot, const Address& called) {
    const std::uint64_t cfa = slot - static_cast<std::uint64_t>(*rules.return_offset());
    if (called == *function) candidates.push_back(cfa);
  });
  // If the function may have been called through a pointer, the one word could be left from an earlier call.
  if (candidates.size() != 1 || !code->has_only_direct_callers(function->value)) return std::nullopt;
  return candidates[0];
}

std::optional<LeafCaller> recover_leaf_caller(AddressSpace& space, const Address& leaf, std::uint64_t sp,
                                              Memory& memory) {
  const std::optional<Address> function = function_of(space, leaf);
  if (!function) return std::nullopt;
  std::vector<LeafCaller> callers;
  for_each_return_address(
      space, sp, max_leaf_caller_bytes, memory, [&](std::uint64_t slot, const Address& called) {
        for (const Address& candidate : reached_by_jumps(space, called, memory)) {
          const std::vector<Address> calls = calls_to_leaf(space, candidate, *function, slot - sp, memory);
          if (!calls.empty()) callers.push_back({calls[0], calls.size() == 1});
        }
      });
  return callers.size() == 1 ? std::optional(callers[0]) : std::nullopt;
}

}  // namespace cs::symbols
