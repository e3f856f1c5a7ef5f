// Rewrites a function's first instructions to run from another place.
#pragma once

#include "probe/timed/plan.hpp"
#include "symbols/elf_image.hpp"
#include "timed/refusal.hpp"

#include <variant>

namespace cs::timed {

namespace plan = cyclescope::plan;

// Whether nothing runs the padding after the function, so that the jump may cover it.
enum class Padding : std::uint8_t { kept, usable };

// `code` is the function's, from `address`. An endbr64 stays where it is.
std::variant<plan::Patch, Refusal> displace(symbols::Bytes code, std::uint64_t address,
                                            Padding padding = Padding::kept);

}  // namespace cs::timed
