#include "symbols/unwinder.hpp"

#include "symbols/calls.hpp"
#include "symbols/demangle.hpp"
#include "symbols/module_cache.hpp"
#include "symbols/recovery.hpp"

#include <algorithm>

namespace cs::symbols {
namespace {

using End = RawStack::End;

constexpr std::size_t max_frames = 512;

// The dynamic loader runs the libraries' constructors from its entry point, which has no rules.
bool is_loaders_entry(const Address& address) {
  constexpr std::uint64_t entry_bytes = 80;
  return address.module->file_name().starts_with("ld-") &&
         address.value - address.module->entry() < entry_bytes;
}

class Walk {
 public:
  Walk(AddressSpace& space, const Registers& registers, Memory& memory)
      : space_(space), memory_(memory), registers_(registers) {}

  RawStack run() && {
    stack_.frames.reserve(32);
    if (registers_.has_only_pc_and_sp() && follows_system_call()) arrival_ = Arrival::system_call;
    std::optional<End> end;
    while (!end) end = stack_.frames.size() < max_frames ? step() : End::out_of_memory;
    stack_.end = *end;
    return std::move(stack_);
  }

 private:
  // How the thread came to leave the instruction at pc for later.
  enum class Arrival : std::uint8_t { interrupted, system_call, call, one_of_several_calls };

  bool follows_system_call() {
    const std::optional<Address> before = space_.code_at(registers_.pc() - 1);
    Code* code = before ? space_.cache().code(before->module) : nullptr;
    return code && code->place(before->value).ends_system_call;
  }

  // A timed function's stub is no frame. Only its last instruction has anything on the stack.
  bool leave_timing_stub() {
    const std::optional<std::uint64_t> behind = space_.behind_timing_stub(registers_.pc());
    if (!behind || *behind == registers_.pc()) return behind.has_value();
    if (registers_.pc() % 16 >= 10) registers_.set(machine::sp, registers_.sp() + 8);
    registers_.set(machine::pc, behind);
    arrival_ = Arrival::call;
    return true;
  }

  // Adds the frame at pc, and moves to its caller.
  std::optional<End> step() {
    if (!leave_timing_stub()) return End::no_information;
    const bool is_exact = arrival_ == Arrival::interrupted;
    std::optional<Address> address = space_.code_at(registers_.pc() - (is_exact ? 0 : 1));
    if (!address) return stack_.frames.empty() ? End::no_information : End::bad_stack;
    Code* code = space_.cache().code(address->module);
    const Code::Place* place = code ? &code->place(address->value) : nullptr;
    const bool is_bad = address->module->fault() != Module::Fault::none;
    if (is_bad || !place) {
      stack_.frames.push_back(std::move(*address));
      return is_bad ? End::bad_file : End::no_information;
    }
    const bool is_signal = place->rules && place->rules->is_signal;
    if (arrival_ == Arrival::call && !place->call && !is_signal) {
      // A coroutine's first function returns to the start of another, and nothing says where it came from.
      const std::optional<Bounds> next = code->function_at(address->value + 1);
      return next && next->start == address->value + 1 ? End::no_information : End::bad_stack;
    }

    Address& frame = stack_.frames.emplace_back(std::move(*address));
    if (!place->rules) return is_loaders_entry(frame) ? End::root : End::no_information;
    if (is_signal && !is_exact) ++frame.value;
    const bool is_uncertain = arrival_ == Arrival::one_of_several_calls;
    const std::optional<End> end = place->rules->is_root ? End::root : leave(frame, *place->rules);
    if (is_uncertain) frame = {frame.module, function_of(space_, frame).value_or(frame).value, true};
    return end;
  }

  std::optional<End> leave(const Address& frame, const FrameRules& rules) {
    Outcome cfa = rules.cfa(registers_, memory_);
    if (!cfa.value && cfa.failure == End::unknown_register) {
      cfa.value = recover_cfa(space_, frame, rules, registers_.sp(), memory_);
    }
    if (!cfa.value) return cfa.failure;

    Registers caller = registers_;
    caller.keep_preserved();
    caller.set(machine::sp, cfa.value);
    Outcome returns_to{std::nullopt, End::unknown_register};
    if (rules.return_register != machine::pc) returns_to.value = registers_.get(rules.return_register);
    for (const FrameRules::Saved& saved : rules.saved) {
      const Outcome outcome = saved.value(registers_, *cfa.value, memory_);
      if (saved.number == rules.return_register)
        returns_to = outcome;
      else
        caller.set(saved.number, outcome.value);
    }
    if (!caller.get(machine::sp)) return End::out_of_memory;
    // A signal handler may have a stack of its own, and the innermost function may have no frame yet.
    const bool may_be_empty = arrival_ == Arrival::interrupted || arrival_ == Arrival::system_call;
    if (!rules.is_signal &&
        (caller.sp() < registers_.sp() || (caller.sp() == registers_.sp() && !may_be_empty)))
      return End::bad_stack;

    arrival_ = rules.is_signal ? Arrival::interrupted : Arrival::call;
    if (machine::is_arm64 && !returns_to.value && returns_to.failure == End::unknown_register &&
        may_be_empty) {
      const std::optional<LeafCaller> found = recover_leaf_caller(space_, frame, caller.sp(), memory_);
      if (const auto call = found ? space_.loaded_at(found->call) : std::nullopt) {
        returns_to.value = *call + 1;
        if (!found->is_only_call) arrival_ = Arrival::one_of_several_calls;
      }
    }
    if (!returns_to.value) return returns_to.failure;
    caller.set(machine::pc, machine::without_signature(*returns_to.value));
    registers_ = caller;
    return std::nullopt;
  }

  AddressSpace& space_;
  Memory& memory_;
  Registers registers_;
  Arrival arrival_ = Arrival::interrupted;
  RawStack stack_;
};

bool is_c_library_frame(AddressSpace& space, const Address& frame) {
  Code* code = space.cache().code(frame.module);
  return code && (frame.module->kind() == Module::Kind::vdso || code->is_in_c_library(frame.value));
}

// Puts back the frames that jumps have removed where the program enters the C library.
void restore_way_into_c_library(AddressSpace& space, std::vector<Address>& frames, Memory& memory) {
  const auto outside =
      std::ranges::find_if(frames, [&](const Address& frame) { return !is_c_library_frame(space, frame); });
  if (outside == frames.begin() || outside == frames.end()) return;
  const std::vector<Address> removed = frames_between(space, *std::prev(outside), *outside, memory);
  frames.insert(outside, removed.begin(), removed.end());
}

}  // namespace

std::uint64_t Registers::perf_mask() {
  // On x86-64 it leaves out the flags and the segment registers.
  return machine::is_arm64 ? (std::uint64_t{1} << machine::register_count) - 1 : 0xff01ff;
}

Registers Registers::from_perf(std::span<const std::uint64_t> values) {
  // perf's order is ax, bx, cx, dx, si, di, bp, sp, ip, and r8 to r15. On arm64 it is DWARF's.
  constexpr std::array<unsigned, 17> x86_64_numbers{0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15};
  Registers registers;
  for (unsigned index = 0; index < values.size() && index < machine::register_count; ++index)
    registers.set(machine::is_arm64 ? index : x86_64_numbers[index], values[index]);
  return registers;
}

Registers Registers::from_pc_and_sp(std::uint64_t pc, std::uint64_t sp) {
  Registers registers;
  registers.set(machine::pc, pc);
  registers.set(machine::sp, sp);
  return registers;
}

std::uint64_t RawStack::hash() const {
  auto hash = static_cast<std::uint64_t>(end);
  for (const Address& frame : frames) {
    hash = (hash ^ frame.value ^ (frame.module ? frame.module->id() << 40 : 0)) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 29;
  }
  return hash;
}

RawStack unwind(AddressSpace& space, const Registers& registers, Memory& memory) {
  space.cache().trim();
  RawStack stack = Walk(space, registers, memory).run();
  if (registers.has_only_pc_and_sp()) restore_way_into_c_library(space, stack.frames, memory);
  return stack;
}

std::vector<std::string> c_library_functions(AddressSpace& space, const RawStack& stack, Memory& memory) {
  std::vector<Address> frames = stack.frames;
  restore_way_into_c_library(space, frames, memory);
  std::vector<std::string> names;
  for (const Address& frame : frames) {
    Code* code = space.cache().code(frame.module);
    if (!code || !is_c_library_frame(space, frame)) break;
    const std::optional<Symbol> symbol = code->symbols().function_at(frame.value);
    if (!symbol) continue;
    std::string name = readable_name(symbol->name);
    name.erase(0, name.find_first_not_of('_'));
    names.push_back(std::move(name));
  }
  return names;
}

std::string variable_symbol(AddressSpace& space, std::uint64_t address) {
  const std::optional<Address> variable = space.variable_at(address);
  Code* code = variable ? space.cache().code(variable->module) : nullptr;
  return code != nullptr ? code->symbols().variable_at(variable->value).value_or(Symbol()).name : "";
}

}  // namespace cs::symbols
