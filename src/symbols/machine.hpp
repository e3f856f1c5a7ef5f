// The registers of the machine that this is built for, by their numbers in DWARF.
#pragma once

#include <cstdint>

namespace cs::symbols::machine {

#if defined(__aarch64__)
inline constexpr bool is_arm64 = true;
#else
inline constexpr bool is_arm64 = false;
#endif
#if defined(__aarch64__) || defined(__x86_64__)
inline constexpr bool can_unwind = true;
#else
inline constexpr bool can_unwind = false;
#endif

inline constexpr unsigned sp = is_arm64 ? 31 : 7;
inline constexpr unsigned pc = is_arm64 ? 32 : 16;
inline constexpr unsigned register_count = pc + 1;
// A bit for each register that a function must leave as it found it: x19 to x29, or rbx, rbp and r12 to r15.
inline constexpr std::uint64_t preserved = is_arm64 ? 0x3ff80000 : 0xf048;
// What a call instruction itself puts on the stack.
inline constexpr std::int64_t pushed_by_call = is_arm64 ? 0 : 8;

// Removes the signature that pointer authentication gives a return address.
inline std::uint64_t without_signature(std::uint64_t address) {
#if defined(__aarch64__)
  // This is xpaclri, which does nothing on a CPU that signs nothing.
  __asm__("mov x30, %0\n hint #7\n mov %0, x30" : "+r"(address) : : "x30");
#endif
  return address;
}

}  // namespace cs::symbols::machine
