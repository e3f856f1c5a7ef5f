// Works out which functions a call instruction leads to.
#pragma once

#include "symbols/instruction.hpp"
#include "symbols/unwinder.hpp"

namespace cs::symbols {

// The start of the function that holds an address.
std::optional<Address> function_of(AddressSpace& space, const Address& address);

// Where a call or a jump in `module` goes, through the PLT and the GOT. Empty if it goes through a register.
std::optional<Address> destination(AddressSpace& space, const std::shared_ptr<Module>& module,
                                   const Instruction& instruction, Memory& memory);
// The same, for the call of which `frame` is the last byte.
std::optional<Address> called_by(AddressSpace& space, const Address& frame, Memory& memory);

// A function that ends by jumping to another leaves no frame. These are `function` and those that it may
// jump to.
std::vector<Address> reached_by_jumps(AddressSpace& space, const Address& function, Memory& memory);

// The frames that such jumps have removed between two frames, as far as they are certain, the innermost
// first.
std::vector<Address> frames_between(AddressSpace& space, const Address& inner, const Address& outer,
                                    Memory& memory);

}  // namespace cs::symbols
