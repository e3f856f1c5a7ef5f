// Works out the registers that /proc does not give for a blocked thread, where that can be done for certain.
//
// A stack is full of old return addresses, so one is never taken just for looking like one.
#pragma once

#include "symbols/frame_rules.hpp"

namespace cs::symbols {

// The CFA of a frame whose rules reckon it from an unknown frame pointer. It comes from the frame's size, if
// the function's instructions fix that, and else from the one word on the stack that follows a direct call to
// the function, if there is no other way into it.
std::optional<std::uint64_t> recover_cfa(AddressSpace& space, const Address& frame, const FrameRules& rules,
                                         std::uint64_t sp, Memory& memory);

// On arm64, a function that calls no other keeps its return address in a register. Its caller is the one
// function that calls it and whose own return address is just where that call would have it. `sp` is the
// caller's.
struct LeafCaller {
  Address call;  // the last byte of one of its calls to the leaf
  bool is_only_call = true;
};
std::optional<LeafCaller> recover_leaf_caller(AddressSpace& space, const Address& leaf, std::uint64_t sp,
                                              Memory& memory);

}  // namespace cs::symbols
