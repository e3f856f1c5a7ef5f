// The kernel takes every perf event off a process that runs a setuid or unreadable program. This is how a
// session says so.
#pragma once

#include <string_view>

namespace cs::detachment {

inline constexpr const char* loss_kind = "detached-processes";
// The note of each counter that it affects ends with this. Readers look for it, so it must never be reworded.
inline constexpr std::string_view reason =
    "the kernel takes perf events off a process that runs a setuid or unreadable program";

}  // namespace cs::detachment
