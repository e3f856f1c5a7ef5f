// Decodes x86-64 with Zydis.
#pragma once

#include "symbols/elf_image.hpp"

#include <Zydis/Zydis.h>

#include <optional>

namespace cs::timed {

class Decoded {
 public:
  // Returns false if `code`, which is at `address`, does not start with an instruction.
  bool decode(symbols::Bytes code, std::uint64_t address);

  [[nodiscard]] const ZydisDecodedInstruction* operator->() const { return &instruction_; }
  [[nodiscard]] std::uint64_t address() const { return address_; }
  [[nodiscard]] std::uint64_t end() const { return address_ + instruction_.length; }
  [[nodiscard]] bool is_call() const { return instruction_.mnemonic == ZYDIS_MNEMONIC_CALL; }
  [[nodiscard]] bool is_jump() const { return instruction_.mnemonic == ZYDIS_MNEMONIC_JMP; }

  // Where a direct jump, branch or call goes.
  [[nodiscard]] std::optional<std::uint64_t> target() const;
  // The address that its operand gives as a distance from rip.
  [[nodiscard]] std::optional<std::uint64_t> nearby_operand() const;
  // Whether an operand's base may be rsp or rbp. It is much quicker than `memory_operand`.
  [[nodiscard]] bool may_use_stack() const;
  [[nodiscard]] std::optional<ZydisDecodedOperand> memory_operand() const;

 private:
  [[nodiscard]] bool has_memory_operand() const;

  ZydisDecoderContext context_{};
  ZydisDecodedInstruction instruction_{};
  std::uint64_t address_ = 0;
};

}  // namespace cs::timed
