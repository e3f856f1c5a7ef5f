#include "symbols/instruction.hpp"

#include <algorithm>
#include <string_view>

namespace cs::symbols::x86_64 {
namespace {

using Kind = Instruction::Kind;

// What follows each opcode, in rows of 16.
//   .  nothing     m  a ModRM byte         b  1 byte   w  2 bytes   d  4 bytes   z  2 or 4   v  2, 4 or 8
//   x  invalid     B, Z  ModRM, then b, z  e  3 bytes  o  an address             g  ModRM, and more for TEST
// clang-format off
constexpr std::string_view one_byte_forms =
    "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx"
    "xxxxxxxxxxxxxxxx" "................" "xxxmxxxxzZbB...." "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm" "..........x....." "oooo....bz......" "bbbbbbbbvvvvvvvv"
    "BBw.xxBZe.w..bx." "mmmmxxx.mmmmmmmm" "bbbbbbbbddxb...." "x.xx..gg......mm";
constexpr std::string_view two_byte_forms =
    "mmmmx.....x.xm.B" "mmmmmmmmmmmmmmmm" "mmmmxxxxmmmmmmmm" "......x.xxxxxxxx"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmmmmmmm"
    "dddddddddddddddd" "mmmmmmmmmmmmmmmm" "...mBmxx...mBmmm" "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm";
// clang-format on
constexpr unsigned rsp = 4;  // as instructions number it

// An instruction's fields, under the names that the processor's manual gives them.
class Encoding {
 public:
  explicit Encoding(std::span<const std::byte> code)
      : code_(code.first(std::min<std::size_t>(code.size(), 15))) {
    read_opcode();
    read_operands(map == 0   ? one_byte_forms[opcode]
                  : map == 1 ? two_byte_forms[opcode]
                  : map == 3 ? 'B'
                             : 'm');
  }

  [[nodiscard]] bool is_valid() const { return is_known_ && size <= code_.size(); }
  [[nodiscard]] bool reg_is_rsp() const { return reg == rsp && (rex & 4) == 0; }
  [[nodiscard]] bool rm_is_rsp() const { return mod == 3 && rm == rsp && (rex & 1) == 0; }
  [[nodiscard]] bool is_relative_to_rsp() const {
    return mod != 3 && rm == rsp && sib_ == 0x24 && (rex & 3) == 0;
  }
  [[nodiscard]] bool is_relative_to_rip() const { return mod == 0 && rm == 5; }

  std::size_t size = 0;
  bool is_vector = false;
  unsigned rex = 0;
  unsigned map = 0;  // 1 after 0F, 2 after 0F 38, and 3 after 0F 3A
  unsigned opcode = 0;
  unsigned mod = 0;
  unsigned reg = 0;
  unsigned rm = 0;
  std::int64_t displacement = 0;
  std::int64_t immediate = 0;

 private:
  unsigned next() { return ++size <= code_.size() ? std::to_integer<unsigned>(code_[size - 1]) : 0; }

  std::int64_t number(unsigned bytes) {
    std::uint64_t value = 0;
    for (unsigned index = 0; index < bytes; ++index) value |= std::uint64_t{next()} << (8 * index);
    return static_cast<std::int64_t>(value << (64 - 8 * bytes)) >> (64 - 8 * bytes);
  }

  void read_opcode() {
    constexpr std::string_view prefixes = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
    for (opcode = next(); prefixes.find(static_cast<char>(opcode)) != std::string_view::npos;
         opcode = next()) {
      has_short_operand_ |= opcode == 0x66;
      has_short_address_ |= opcode == 0x67;
    }
    if (opcode >> 4 == 4) {
      rex = opcode;
      opcode = next();
    }
    is_vector = opcode == 0xc4 || opcode == 0xc5 || opcode == 0x62;
    if (is_vector) {
      const unsigned first = next();
      map = opcode == 0xc5 ? 1 : first & 7;
      size += opcode == 0xc5 ? 0 : opcode == 0xc4 ? 1 : 2;
      opcode = next();
    } else if (opcode == 0x0f) {
      opcode = next();
      map = opcode == 0x38 ? 2 : opcode == 0x3a ? 3 : 1;
      if (map != 1) opcode = next();
    }
  }

  void read_modrm() {
    const unsigned modrm = next();
    mod = modrm >> 6;
    reg = (modrm >> 3) & 7;
    rm = modrm & 7;
    if (mod != 3 && rm == rsp) sib_ = next();
    if (mod == 1) displacement = number(1);
    if (mod == 2 || (mod == 0 && (rm == 5 || (sib_ & 7) == 5))) displacement = number(4);
  }

  void read_operands(char form) {
    if (form == 'm' || form == 'B' || form == 'Z' || form == 'g') read_modrm();
    if (form == 'g' && reg < 2) form = opcode == 0xf6 ? 'b' : 'z';
    const bool is_wide = (rex & 8) != 0;
    const unsigned full = has_short_operand_ && !is_wide ? 2 : 4;
    switch (form) {
      case 'b':
      case 'B': immediate = number(1); break;
      case 'w': immediate = number(2); break;
      case 'e': immediate = number(3); break;
      case 'd': immediate = number(4); break;
      case 'z':
      case 'Z': immediate = number(full); break;
      case 'v': immediate = number(is_wide ? 8 : full); break;
      case 'o': immediate = number(has_short_address_ ? 4 : 8); break;
      default: is_known_ = form != 'x';
    }
  }

  std::span<const std::byte> code_;
  bool is_known_ = true;
  bool has_short_operand_ = false;
  bool has_short_address_ = false;
  unsigned sib_ = 0;
};

Kind kind_of(const Encoding& it) {
  const unsigned op = it.opcode;
  if (it.is_vector || it.map > 1) return Kind::plain;
  if (it.map == 1) {
    if (op >> 4 == 8) return Kind::branch;
    if (op == 0x05) return Kind::system_call;
    if (op == 0x0b || op == 0xb9) return Kind::stop;
    return op == 0x1e || op == 0x1f ? Kind::padding : Kind::plain;
  }
  if (op >> 4 == 7 || (op >= 0xe0 && op <= 0xe3)) return Kind::branch;
  if (op == 0xe8 || (op == 0xff && it.reg == 2)) return Kind::call;
  if (op == 0xe9 || op == 0xeb || (op == 0xff && it.reg == 4)) return Kind::jump;
  if (op == 0xc2 || op == 0xc3 || op == 0xf4) return Kind::stop;
  return op == 0xcc || (op == 0x90 && it.rex == 0) ? Kind::padding : Kind::plain;
}

std::optional<std::int64_t> growth_of(const Encoding& it) {
  const unsigned op = it.opcode;
  if (it.is_vector || it.map > 1) return 0;
  if (it.map == 1) return op >> 4 == 4 && it.reg_is_rsp() ? std::nullopt : std::optional<std::int64_t>(0);
  if (op == 0xc8 || op == 0xc9 || ((op == 0x5c || op == 0x94) && (it.rex & 1) == 0)) return std::nullopt;
  if (op >> 3 == 0x50 >> 3 || op == 0x68 || op == 0x6a || op == 0x9c || (op == 0xff && it.reg == 6)) return 8;
  if (op >> 3 == 0x58 >> 3 || op == 0x8f || op == 0x9d) return -8;
  const bool has_constant = op == 0x81 || op == 0x83;
  if (has_constant && it.rm_is_rsp() && it.reg == 5) return it.immediate;
  if (has_constant && it.rm_is_rsp() && it.reg == 0) return -it.immediate;
  if (op == 0x8d && it.reg_is_rsp() && it.is_relative_to_rsp()) return -it.displacement;
  const bool writes_rm =
      (op < 0x38 && (op & 7) == 1) || op == 0x87 || op == 0x89 || (has_constant && it.reg != 7);
  const bool writes_reg = (op < 0x38 && (op & 7) == 3) || op == 0x87 || op == 0x8b || op == 0x8d;
  if ((writes_rm && it.rm_is_rsp()) || (writes_reg && it.reg_is_rsp())) return std::nullopt;
  return 0;
}

}  // namespace

std::optional<Instruction> decode(std::span<const std::byte> code, std::uint64_t address) {
  const Encoding it(code);
  if (!it.is_valid()) return std::nullopt;
  Instruction instruction{kind_of(it), static_cast<std::uint8_t>(it.size), growth_of(it)};
  if (instruction.kind == Kind::call || instruction.kind == Kind::jump || instruction.kind == Kind::branch) {
    const std::uint64_t end = address + it.size;
    if (it.opcode != 0xff)
      instruction.target = end + static_cast<std::uint64_t>(it.immediate);
    else if (it.is_relative_to_rip())
      instruction.target_slot = end + static_cast<std::uint64_t>(it.displacement);
  }
  return instruction;
}

std::optional<std::uint64_t> slot_of_stub(std::span<const std::byte> code, std::uint64_t address) {
  // The jump may come after an endbr64, and after a move of the entry's number to r11d.
  for (int count = 0; count < 3; ++count) {
    const std::optional<Instruction> next = decode(code, address);
    if (!next) break;
    if (next->kind == Kind::jump) return next->target_slot;
    if (next->kind != Kind::padding && (code[0] != std::byte{0x41} || code[1] != std::byte{0xbb})) break;
    code = code.subspan(next->size);
    address += next->size;
  }
  return std::nullopt;
}

}  // namespace cs::symbols::x86_64
