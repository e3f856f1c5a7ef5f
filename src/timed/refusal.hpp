// Why a function is left alone.
#pragma once

#include <cstdint>
#include <string_view>

namespace cs::timed {

enum class Refusal : std::uint8_t {
  too_short,
  jump_into_start,
  unmovable_start,
  no_cfi,
  not_called,
  undecodable,
  returns_twice,
  reads_return_address,
  jumps_to_reader,
  needed_by_probe,
  unwinder,
  loader,
  chooser,
  only_a_part,
  stack_walking_runtime,
  relocated_code,
};

constexpr std::string_view describe(Refusal refusal) {
  switch (refusal) {
    case Refusal::too_short: return "too short to hold a jump";
    case Refusal::jump_into_start: return "a jump leads into its first bytes";
    case Refusal::unmovable_start: return "its first instructions cannot be moved";
    case Refusal::no_cfi: return "no unwind information (CFI), as in hand-written assembly";
    case Refusal::not_called: return "it is not entered by a call";
    case Refusal::undecodable: return "its code cannot be decoded";
    case Refusal::returns_twice: return "it returns twice";
    case Refusal::reads_return_address: return "it reads its own return address";
    case Refusal::jumps_to_reader: return "it jumps to a function that reads its return address";
    case Refusal::needed_by_probe: return "the probe itself needs it";
    case Refusal::unwinder: return "it is part of the unwinder";
    case Refusal::loader: return "it is part of the dynamic loader";
    case Refusal::chooser: return "it only chooses an implementation (IFUNC); time that, or a caller";
    case Refusal::only_a_part: return "it was inlined, and only a part that the compiler split off is left";
    case Refusal::stack_walking_runtime: return "its module has a language runtime that walks its own stacks";
    case Refusal::relocated_code: return "the loader rewrites its module's code";
  }
  return {};
}

}  // namespace cs::timed
