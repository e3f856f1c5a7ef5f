#include "symbols/instruction.hpp"

#include <cstring>

namespace cs::symbols::arm64 {
namespace {

class Word {
 public:
  // Beyond the code it is 0, which is no instruction.
  Word(std::span<const std::byte> code, std::size_t index) {
    if (code.size() >= 4 * (index + 1)) std::memcpy(&bits_, &code[4 * index], 4);
  }

  [[nodiscard]] bool is(std::uint32_t pattern, std::uint32_t mask = ~0U) const {
    return (bits_ & mask) == pattern;
  }
  [[nodiscard]] std::uint32_t field(unsigned from, unsigned count) const {
    return (bits_ >> from) & ((1U << count) - 1);
  }
  [[nodiscard]] std::int64_t signed_field(unsigned from, unsigned count) const {
    return static_cast<std::int32_t>(bits_ << (32 - from - count)) >> (32 - count);
  }

 private:
  std::uint32_t bits_ = 0;
};

std::optional<std::int64_t> stack_growth(Word word) {
  const bool from_sp = word.field(5, 5) == 31;
  const bool to_sp = word.field(0, 5) == 31;
  if (word.is(0x11000000, 0x3f800000) && to_sp) {  // add or sub, with a constant
    if (!from_sp) return std::nullopt;
    const std::int64_t amount = std::int64_t{word.field(10, 12)} << (12 * word.field(22, 1));
    return word.field(30, 1) != 0 ? amount : -amount;
  }
  if (word.is(0x0b200000, 0x3fe00000) && to_sp) return std::nullopt;  // add or sub, with a register
  if (word.is(0x12000000, 0x1f800000) && to_sp && word.field(29, 2) != 3)
    return std::nullopt;                             // and, orr, eor
  if (word.is(0x28800000, 0x3a800000) && from_sp) {  // ldp or stp that moves its base
    const bool is_vector = word.field(26, 1) != 0;
    return -word.signed_field(15, 7) * (4 << (is_vector ? word.field(30, 2) : word.field(31, 1)));
  }
  if (word.is(0x38000400, 0x3b200400) && from_sp) return -word.signed_field(12, 9);  // ldr or str that does
  return 0;
}

}  // namespace

std::optional<Instruction> decode(std::span<const std::byte> code, std::uint64_t address) {
  using enum Instruction::Kind;
  if (code.size() < 4 || address % 4 != 0) return std::nullopt;
  const Word word(code, 0);
  const auto going = [&](Instruction::Kind kind, unsigned from, unsigned count) {
    return Instruction{kind, 4, 0, address + static_cast<std::uint64_t>(4 * word.signed_field(from, count))};
  };
  if (word.is(0x94000000, 0xfc000000)) return going(call, 0, 26);
  if (word.is(0x14000000, 0xfc000000)) return going(jump, 0, 26);
  if (word.is(0x54000000, 0xff000000) || word.is(0x34000000, 0x7e000000)) return going(branch, 5, 19);
  if (word.is(0x36000000, 0x7e000000)) return going(branch, 5, 14);
  if (word.is(0xd6000000, 0xfe000000)) {  // br, blr or ret, with or without authentication
    const std::uint32_t operation = word.field(21, 3);
    return Instruction{operation == 0 ? jump : operation == 1 ? call : stop, 4};
  }
  if (word.is(0xd4000001)) return Instruction{system_call, 4};
  if (word.is(0xd4200000, 0xffe0001f) || word.is(0, 0xffff0000)) return Instruction{stop, 4};  // brk, udf
  if (word.is(0xd503201f)) return Instruction{padding, 4};
  return Instruction{plain, 4, stack_growth(word)};
}

std::optional<std::uint64_t> slot_of_stub(std::span<const std::byte> code, std::uint64_t address) {
  // It is "adrp x16, PAGE" and "ldr x17, [x16, OFFSET]", perhaps after "bti c".
  const std::size_t first = Word(code, 0).is(0xd503245f) ? 1 : 0;
  const Word page(code, first);
  const Word load(code, first + 1);
  if (!page.is(0x90000010, 0x9f00001f) || !load.is(0xf9400211, 0xffc003ff)) return std::nullopt;
  const auto pages = static_cast<std::uint64_t>(page.signed_field(5, 19) * 4 + page.field(29, 2));
  return (((address + 4 * first) >> 12) + pages) * 4096 + std::uint64_t{8} * load.field(10, 12);
}

bool is_signal_return(std::span<const std::byte> code) {
  return Word(code, 0).is(0xd2801168) && Word(code, 1).is(0xd4000001);  // mov x8, #139; svc #0
}

}  // namespace cs::symbols::arm64
