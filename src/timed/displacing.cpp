#include "timed/displacing.hpp"

#include "timed/decoder.hpp"

#include <cstring>

namespace cs::timed {
namespace {

// It notes that something did not fit, and writes nothing out of bounds.
class PatchWriter {
 public:
  explicit PatchWriter(plan::Patch& patch) : patch_(patch) { patch.code.fill(0xcc); }

  [[nodiscard]] bool fits() const { return fits_; }

  // Returns false if the instruction would behave differently in any other place.
  bool add(const Decoded& instruction, symbols::Bytes bytes) {
    const std::optional<std::uint64_t> target = instruction.target();
    if (instruction.is_call()) return add_call(instruction, bytes);
    if (!target) return is_movable(instruction) && add_copy(instruction, bytes);
    const bool is_long = instruction->opcode_map == ZYDIS_OPCODE_MAP_0F;
    if (instruction.is_jump()) {
      add_jump({0xe9}, *target);
    } else if ((instruction->opcode & 0xf0U) == (is_long ? 0x80 : 0x70)) {
      add_jump({0x0f, static_cast<std::uint8_t>(0x80U | (instruction->opcode & 0xfU))}, *target);
    } else {
      return false;
    }
    return true;
  }

  void add_jump(std::initializer_list<std::uint8_t> opcode, std::uint64_t target) {
    put(opcode);
    put({0, 0, 0, 0});
    add_fixup(size_ - 4, target);
  }

 private:
  // A thread that waits or traps there would show an address that no unwinder knows.
  static bool is_movable(const Decoded& instruction) {
    const ZydisInstructionCategory category = instruction->meta.category;
    return category != ZYDIS_CATEGORY_SYSCALL && category != ZYDIS_CATEGORY_INTERRUPT &&
           instruction->mnemonic != ZYDIS_MNEMONIC_UD2 && instruction->mnemonic != ZYDIS_MNEMONIC_UD1 &&
           instruction->mnemonic != ZYDIS_MNEMONIC_HLT;
  }

  bool add_copy(const Decoded& instruction, symbols::Bytes bytes) {
    const std::size_t start = size_;
    for (const std::byte byte : bytes) put({static_cast<std::uint8_t>(byte)});
    const std::optional<std::uint64_t> operand = instruction.nearby_operand();
    if (operand) add_fixup(start + instruction->raw.disp.offset, *operand);
    return !operand || instruction->address_width == 64;
  }

  // The callee must return to the function itself, where exceptions can find their way. The call that is made
  // and dropped first keeps the processor's prediction of returns in step.
  bool add_call(const Decoded& instruction, symbols::Bytes bytes) {
    const std::optional<ZydisDecodedOperand> operand = instruction.memory_operand();
    if (instruction->meta.branch_type != ZYDIS_BRANCH_TYPE_NEAR ||
        (operand && operand->mem.base == ZYDIS_REGISTER_RSP))
      return false;
    put({0xe8, 1, 0, 0, 0, 0xcc});     // call 1f; int3
    put({0x48, 0x8d, 0x64, 0x24, 8});  // 1: lea 8(%rsp), %rsp
    put({0xff, 0x35, static_cast<std::uint8_t>(plan::max_code_bytes - (size_ + 6)), 0, 0, 0});  // push
    if (const std::optional<std::uint64_t> target = instruction.target()) {
      add_jump({0xe9}, *target);
      return true;
    }
    const std::size_t modrm = size_ + instruction->raw.modrm.offset;
    if (!add_copy(instruction, bytes) || !fits_) return false;
    patch_.code.at(modrm) ^= 0x30U;  // from FF /2, a call, to FF /4, a jump
    return true;
  }

  void put(std::initializer_list<std::uint8_t> bytes) {
    for (const std::uint8_t byte : bytes) {
      fits_ = fits_ && size_ < patch_.code.size();
      if (fits_) patch_.code.at(size_++) = byte;
    }
  }

  void add_fixup(std::size_t offset, std::uint64_t target) {
    fits_ = fits_ && patch_.fixup_count < patch_.fixups.size();
    if (fits_)
      patch_.fixups.at(patch_.fixup_count++) = {target, static_cast<std::uint8_t>(offset),
                                                static_cast<std::uint8_t>(size_)};
  }

  plan::Patch& patch_;
  std::size_t size_ = 0;
  bool fits_ = true;
};

bool is_padding(const Decoded& instruction) {
  return instruction->mnemonic == ZYDIS_MNEMONIC_NOP || instruction->mnemonic == ZYDIS_MNEMONIC_INT3;
}

}  // namespace

std::variant<plan::Patch, Refusal> displace(symbols::Bytes code, std::uint64_t address, Padding padding) {
  Decoded instruction;
  if (instruction.decode(code, address) && instruction->mnemonic == ZYDIS_MNEMONIC_ENDBR64) {
    code = code.subspan(instruction->length);
    address = instruction.end();
  }
  if (code.size() < plan::jump_bytes) return Refusal::too_short;

  plan::Patch patch{.address = address};
  PatchWriter writer(patch);
  std::size_t size = 0;
  // Whatever follows a call, a jump or a return is reached from elsewhere.
  bool has_left = false;
  for (; size < plan::jump_bytes; size += instruction->length) {
    if (!instruction.decode(code.subspan(size), address + size)) return Refusal::undecodable;
    if (has_left && padding == Padding::usable && is_padding(instruction)) continue;
    if (has_left || !writer.add(instruction, code.subspan(size, instruction->length)))
      return Refusal::unmovable_start;
    has_left = instruction.is_call() || instruction.is_jump() || instruction->mnemonic == ZYDIS_MNEMONIC_RET;
  }
  if (!has_left) writer.add_jump({0xe9}, address + size);
  if (!writer.fits()) return Refusal::unmovable_start;
  patch.moved_bytes = static_cast<std::uint8_t>(size);
  std::memcpy(patch.moved.data(), code.data(), size);
  return patch;
}

}  // namespace cs::timed
