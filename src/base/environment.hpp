// What a new process is given.
#pragma once

#include <string>
#include <vector>

namespace cs {

// Our own environment, with each NAME=VALUE on top. Throws Error for a setting of any other form.
std::vector<std::string> environment_with(const std::vector<std::string>& settings);

// The list as exec takes it, which ends in a null pointer.
std::vector<char*> pointers_to(std::vector<std::string>& words);

}  // namespace cs
