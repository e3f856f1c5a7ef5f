// SPDX-License-Identifier: MIT
//
// What the preloaded library and the recorder say to each other. docs/architecture.md describes the design.
//
// A process sends a Request and its new Modules. The recorder sends a Reply, with the Tally's descriptor, and
// then for each module a PlanSize, its Patches and their text.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace cyclescope::plan {

inline constexpr std::uint32_t version = 1;

// "SOCKET:UID:TOKEN": the recorder's abstract socket, its user, and what a request has to quote.
inline constexpr const char* locator_variable = "CYCLESCOPE_TIMED";

inline constexpr std::uint32_t max_modules = 4096;

struct Request {
  std::uint64_t token;
  std::uint32_t version;
  std::uint32_t modules;
  bool has_shadow_stack;
  bool is_running;  // other threads may be in these modules already
};

struct Module {
  std::uint64_t code;          // an address in its code
  std::array<char, 256> name;  // the last part of the name by which it was loaded
};

enum class Reply : std::uint8_t { plans_follow, stop };

struct PlanSize {
  std::uint32_t patches;
  std::uint32_t text_bytes;  // names that end in NUL, the first of which is the module's path
};

// Why a function is patched. All but the first are *guards*, which are not timed.
enum class Role : std::uint8_t {
  timed,
  loader,               // the loader calls it when its list of modules changes
  long_jump,            // it leaves calls without returning from them
  needs_caller,         // it must see its real return address
  forced_unwind,        // the thread is being cancelled, or is exiting
  after_forced_unwind,  // the C library has jumped out of the last call that it unwound
};

inline constexpr std::size_t jump_bytes = 5;
inline constexpr std::size_t max_moved_bytes = 20;
inline constexpr std::size_t max_code_bytes = 44;

// Four bytes of a patch's code that must hold the distance to an address in the module.
struct Fixup {
  std::uint64_t target;
  std::uint8_t offset;
  std::uint8_t instruction_end;
};

// Addresses are as the module's file has them.
struct Patch {
  std::uint64_t address;  // where the jump goes
  std::uint32_t name;     // an offset in the text
  Role role;
  std::uint8_t moved_bytes;
  std::uint8_t fixup_count;
  std::array<std::uint8_t, max_moved_bytes> moved;  // the instructions that the jump displaces
  // It does what they did, and jumps back. The 8 bytes after it will hold the address after them.
  std::array<std::uint8_t, max_code_bytes> code;
  std::array<Fixup, 4> fixups;
};

enum class Loss : std::uint8_t {
  no_stub,
  no_room,
  generated_caller,
  unprepared,
  unmatched,
  cut_short,
  changed_code,
  unwritable_code,
  unplanned_modules,
  kinds
};

// Shared by all the processes of a recording. Nothing in it decides what a program does.
struct Tally {
  std::array<std::uint64_t, static_cast<std::size_t>(Loss::kinds)> losses;
};

}  // namespace cyclescope::plan
