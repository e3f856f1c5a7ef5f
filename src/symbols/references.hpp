// Whether a function can be reached other than by a call that names it.
#pragma once

#include "symbols/module.hpp"

namespace cs::symbols {

// True only if the module neither exports the function at `start`, nor takes its address, nor jumps to it.
// It reads the whole module, so it is false for a large one.
bool is_only_called_directly(const Module& module, const ElfImage& image, std::uint64_t start);

}  // namespace cs::symbols
