// A command's arguments as one line, in the shell's quoting. Nothing is ever expanded or run.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cs {

// The line is valid UTF-8 with no control characters, whatever the words hold.
std::string join_words(std::span<const std::string> words);

// Understands '...', "...", $'...' and backslashes. Throws Error for a quote that is not closed.
std::vector<std::string> split_words(std::string_view line);

}  // namespace cs
