#pragma once

#include <filesystem>
#include <ostream>

namespace cs::cli {

// What 'record' says when it is done: the costliest scopes or turns, the counters, the losses, and where the
// session is.
void print_summary(const std::filesystem::path& path, std::ostream& out, bool wanted_samples = false);

}  // namespace cs::cli
