// Turns a symbol's name into the one that the source has.
#pragma once

#include <string>
#include <string_view>

namespace cs::symbols {

// For C, C++ and Rust. It has no parameters, return type, hash or symbol version, and none of the suffixes
// that a compiler gives to a function's copies and parts.
std::string readable_name(std::string_view symbol);
// The same, with a C++ function's parameters.
std::string readable_signature(std::string_view symbol);

bool is_mangled(std::string_view symbol);
bool is_rust_symbol(std::string_view symbol);

}  // namespace cs::symbols
