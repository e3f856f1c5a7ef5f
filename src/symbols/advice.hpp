// Says why a module's frames lack names or lines, and what to do about it.
#pragma once

#include "symbols/module.hpp"

namespace cs::symbols {

std::string advice_on_fault(const Module& module);
std::string advice_on_no_symbols(const Module& module);
std::string advice_on_no_lines(const Module& module, bool is_unreadable);

}  // namespace cs::symbols
