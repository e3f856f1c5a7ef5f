// What ssh runs on the far side. It lives for one connection, and speaks on its stdin and stdout.
#pragma once

#include <filesystem>

namespace cs::remote {

// Returns when the near side has gone. Every failure is told to the near side.
void run_agent();

// Expands a leading ~, as the far side's shell would.
std::filesystem::path with_home(const std::string& path);

}  // namespace cs::remote
