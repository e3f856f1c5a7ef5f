#include "symbols/frame_rules.hpp"

#include <dwarf.h>

#include <cstdlib>

namespace cs::symbols {
namespace {

std::optional<std::uint64_t> apply_operator(unsigned atom, std::uint64_t left, std::uint64_t right) {
  const auto order = static_cast<std::int64_t>(left) <=> static_cast<std::int64_t>(right);
  switch (atom) {
    case DW_OP_plus: return left + right;
    case DW_OP_minus: return left - right;
    case DW_OP_mul: return left * right;
    case DW_OP_and: return left & right;
    case DW_OP_or: return left | right;
    case DW_OP_xor: return left ^ right;
    case DW_OP_shl: return right < 64 ? left << right : 0;
    case DW_OP_shr: return right < 64 ? left >> right : 0;
    case DW_OP_eq: return std::is_eq(order);
    case DW_OP_ne: return std::is_neq(order);
    case DW_OP_lt: return std::is_lt(order);
    case DW_OP_le: return std::is_lteq(order);
    case DW_OP_gt: return std::is_gt(order);
    case DW_OP_ge: return std::is_gteq(order);
    default: return std::nullopt;
  }
}

Outcome register_plus(const Registers& registers, std::uint64_t number, std::uint64_t offset) {
  const std::optional<std::uint64_t> value = registers.get(number);
  return value ? Outcome{*value + offset} : Outcome{std::nullopt, RawStack::End::unknown_register};
}

// It knows the operations that compilers, linkers and hand-written code use here. None of them loops.
Outcome evaluate(const FrameRules::Expression& expression, const Registers& registers,
                 std::optional<std::uint64_t> cfa, Memory& memory) {
  std::array<std::uint64_t, 16> stack{};
  std::size_t size = 0;
  for (const Dwarf_Op& op : expression) {
    const unsigned atom = op.atom;
    Outcome next;
    if (atom == DW_OP_nop || atom == DW_OP_stack_value) continue;
    if (atom == DW_OP_drop && size >= 1) {
      --size;
      continue;
    }
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
      next.value = atom - DW_OP_lit0;
    } else if (atom >= DW_OP_const1u && atom <= DW_OP_consts) {
      next.value = op.number;
    } else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
      next = register_plus(registers, atom - DW_OP_breg0, op.number);
    } else if (atom == DW_OP_bregx || atom == DW_OP_regx) {
      next = register_plus(registers, op.number, atom == DW_OP_bregx ? op.number2 : 0);
    } else if (atom == DW_OP_call_frame_cfa) {
      next.value = cfa;
    } else if (atom == DW_OP_dup && size >= 1) {
      next.value = stack[size - 1];
    } else if (atom == DW_OP_deref && size >= 1) {
      next = read_word(memory, stack[--size]);
    } else if (atom == DW_OP_plus_uconst && size >= 1) {
      next.value = stack[--size] + op.number;
    } else if (size >= 2) {
      size -= 2;
      next.value = apply_operator(atom, stack[size], stack[size + 1]);
    }
    if (!next.value) return next;
    if (size == stack.size()) return {};
    stack[size++] = *next.value;
  }
  return size == 0 ? Outcome{} : Outcome{stack[size - 1]};
}

// libdw gives every rule as an expression. The usual one is the CFA, with an offset unless that is 0.
FrameRules::Saved saved_by(unsigned number, std::span<const Dwarf_Op> ops) {
  if (ops[0].atom == DW_OP_call_frame_cfa && ops.size() == 1) return {number};
  if (ops[0].atom == DW_OP_call_frame_cfa && ops.size() == 2 && ops[1].atom == DW_OP_plus_uconst)
    return {number, static_cast<std::int64_t>(ops[1].number)};
  return {number, 0, {ops.begin(), ops.end()}};
}

}  // namespace

Outcome read_word(Memory& memory, std::uint64_t address) {
  std::uint64_t word = 0;
  if (address <= UINT64_MAX - sizeof word &&
      memory.read(address, std::as_writable_bytes(std::span(&word, 1))))
    return {word};
  return {std::nullopt, RawStack::End::out_of_memory};
}

Outcome FrameRules::Saved::value(const Registers& registers, std::uint64_t cfa, Memory& memory) const {
  if (expression.empty()) return read_word(memory, cfa + static_cast<std::uint64_t>(offset));
  const Outcome result = evaluate(expression, registers, cfa, memory);
  const bool is_value = expression.back().atom == DW_OP_stack_value || expression.back().atom == DW_OP_regx;
  return is_value || !result.value ? result : read_word(memory, *result.value);
}

std::optional<FrameRules> FrameRules::at(Dwarf_CFI* information, std::uint64_t address) {
  constexpr std::size_t max_ops = 64;
  Dwarf_Frame* frame = nullptr;
  if (!information || dwarf_cfi_addrframe(information, address, &frame) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner(frame, std::free);
  FrameRules rules;
  rules.return_register = static_cast<unsigned>(dwarf_frame_info(frame, nullptr, nullptr, &rules.is_signal));
  Dwarf_Op* ops = nullptr;
  std::size_t count = 0;
  if (rules.return_register >= machine::register_count || dwarf_frame_cfa(frame, &ops, &count) != 0 ||
      count == 0 || count > max_ops)
    return std::nullopt;
  if (count == 1 && ops->atom == DW_OP_bregx && ops->number < machine::register_count) {
    rules.cfa_register = static_cast<unsigned>(ops->number);
    rules.cfa_offset = static_cast<std::int64_t>(ops->number2);
  } else {
    rules.cfa_expression.assign(ops, ops + count);
  }
  for (unsigned number = 0; number < machine::register_count; ++number) {
    std::array<Dwarf_Op, 3> room{};
    if (dwarf_frame_register(frame, static_cast<int>(number), room.data(), &ops, &count) != 0 ||
        count > max_ops)
      return std::nullopt;
    // With no operations, it is undefined or unchanged. libdw takes rbx for undefined by default, so this
    // counts only for the return address.
    if (count == 0 && ops != nullptr && number == rules.return_register) rules.is_root = true;
    const bool is_the_cfa =
        count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_stack_value;
    if (count > 0 && !(number == machine::sp && is_the_cfa))
      rules.saved.push_back(saved_by(number, {ops, count}));
  }
  return rules;
}

FrameRules FrameRules::of_no_frame() {
  constexpr unsigned link_register = 30;
  if (machine::is_arm64) return {.cfa_register = machine::sp, .return_register = link_register};
  return {.cfa_register = machine::sp,
          .cfa_offset = machine::pushed_by_call,
          .saved = {{machine::pc, -machine::pushed_by_call}},
          .return_register = machine::pc};
}

FrameRules FrameRules::of_arm64_signal() {
  // The stack holds a siginfo_t and then a ucontext_t, which has x0 to x30, sp and pc in a row.
  constexpr std::int64_t first_register = 128 + 176 + 8;
  FrameRules rules{.cfa_register = machine::sp, .return_register = machine::pc, .is_signal = true};
  for (unsigned number = 0; number < machine::register_count; ++number)
    rules.saved.push_back({number, first_register + 8 * std::int64_t{number}});
  return rules;
}

Outcome FrameRules::cfa(const Registers& registers, Memory& memory) const {
  if (!cfa_expression.empty()) return evaluate(cfa_expression, registers, std::nullopt, memory);
  return register_plus(registers, cfa_register, static_cast<std::uint64_t>(cfa_offset));
}

std::optional<std::int64_t> FrameRules::return_offset() const {
  for (const Saved& rule : saved) {
    if (rule.number == return_register && rule.expression.empty()) return rule.offset;
  }
  return std::nullopt;
}

}  // namespace cs::symbols
