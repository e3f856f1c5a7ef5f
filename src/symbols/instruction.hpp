// Decodes as much of a machine instruction as says where control goes, and what happens to the stack pointer.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace cs::symbols {

struct Instruction {
  enum class Kind : std::uint8_t { plain, padding, system_call, call, jump, branch, stop };

  Kind kind = Kind::plain;
  std::uint8_t size = 0;
  // The bytes by which it grows the stack. Empty if that depends on a register.
  std::optional<std::int64_t> growth = 0;
  // A call or a jump through a register has neither of these.
  std::optional<std::uint64_t> target;
  std::optional<std::uint64_t> target_slot;  // the address of a word that holds the target
};

// In each function, `code` starts at `address`. A stub is an entry of the PLT, which jumps through a slot.
namespace x86_64 {
std::optional<Instruction> decode(std::span<const std::byte> code, std::uint64_t address);
std::optional<std::uint64_t> slot_of_stub(std::span<const std::byte> code, std::uint64_t address);
}  // namespace x86_64

namespace arm64 {
std::optional<Instruction> decode(std::span<const std::byte> code, std::uint64_t address);
std::optional<std::uint64_t> slot_of_stub(std::span<const std::byte> code, std::uint64_t address);
// Whether these are the instructions to which a signal handler returns.
bool is_signal_return(std::span<const std::byte> code);
}  // namespace arm64

#if defined(__aarch64__)
namespace native = arm64;
#else
namespace native = x86_64;
#endif

}  // namespace cs::symbols
