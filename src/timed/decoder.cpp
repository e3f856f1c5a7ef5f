#include "timed/decoder.hpp"

#include <array>

namespace cs::timed {
namespace {

const ZydisDecoder* zydis() {
  static const ZydisDecoder decoder = [] {
    ZydisDecoder made;
    ZydisDecoderInit(&made, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return made;
  }();
  return &decoder;
}

// Register numbers in the ModRM and SIB bytes. With no displacement, rbp's stands for rip.
constexpr unsigned rsp_bits = 4;
constexpr unsigned rbp_bits = 5;

}  // namespace

bool Decoded::decode(symbols::Bytes code, std::uint64_t address) {
  address_ = address;
  return ZYAN_SUCCESS(
      ZydisDecoderDecodeInstruction(zydis(), &context_, code.data(), code.size(), &instruction_));
}

std::optional<std::uint64_t> Decoded::target() const {
  if (instruction_.raw.imm[0].is_relative == 0) return std::nullopt;
  return end() + instruction_.raw.imm[0].value.u;
}

bool Decoded::has_memory_operand() const {
  return (instruction_.attributes & ZYDIS_ATTRIB_HAS_MODRM) != 0 && instruction_.raw.modrm.mod != 3;
}

std::optional<std::uint64_t> Decoded::nearby_operand() const {
  if (!has_memory_operand() || instruction_.raw.modrm.mod != 0 || instruction_.raw.modrm.rm != rbp_bits)
    return std::nullopt;
  return end() + static_cast<std::uint64_t>(instruction_.raw.disp.value);
}

bool Decoded::may_use_stack() const {
  if (!has_memory_operand()) return false;
  const auto& raw = instruction_.raw;
  const unsigned base = raw.modrm.rm == rsp_bits ? raw.sib.base : raw.modrm.rm;
  return base == rsp_bits || (base == rbp_bits && raw.modrm.mod != 0);
}

std::optional<ZydisDecodedOperand> Decoded::memory_operand() const {
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
  const ZyanU8 count = instruction_.operand_count_visible;
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeOperands(zydis(), &context_, &instruction_, operands.data(), count)))
    return std::nullopt;
  for (const ZydisDecodedOperand& operand : std::span(operands).first(count)) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) return operand;
  }
  return std::nullopt;
}

}  // namespace cs::timed
