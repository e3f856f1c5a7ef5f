// How to get the caller's registers at one instruction: a row of the call frame information.
#pragma once

#include "symbols/unwinder.hpp"

#include <elfutils/libdw.h>

namespace cs::symbols {

// A value, or why there is none.
struct Outcome {
  std::optional<std::uint64_t> value;
  RawStack::End failure = RawStack::End::no_information;
};

Outcome read_word(Memory& memory, std::uint64_t address);

// The CFA, in DWARF's term, is the stack pointer as it was before the call.
struct FrameRules {
  using Expression = std::vector<Dwarf_Op>;
  struct Saved {
    unsigned number = 0;
    std::int64_t offset = 0;  // from the CFA, unless there is an expression
    Expression expression;

    [[nodiscard]] Outcome value(const Registers& registers, std::uint64_t cfa, Memory& memory) const;
  };

  // Empty if nothing describes the address.
  static std::optional<FrameRules> at(Dwarf_CFI* information, std::uint64_t address);
  // For code that has put nothing on the stack since it was called.
  static FrameRules of_no_frame();
  // arm64's kernel describes its signal frame nowhere.
  static FrameRules of_arm64_signal();

  [[nodiscard]] Outcome cfa(const Registers& registers, Memory& memory) const;
  // Where the return address is from the CFA, if it is on the stack and that needs no expression.
  [[nodiscard]] std::optional<std::int64_t> return_offset() const;

  unsigned cfa_register = 0;
  std::int64_t cfa_offset = 0;
  Expression cfa_expression;  // if there is one, it stands for the two above
  std::vector<Saved> saved;
  unsigned return_register = 0;
  bool is_root = false;
  bool is_signal = false;  // its caller was interrupted, and made no call
};

}  // namespace cs::symbols
