#include "query/program.hpp"

#include <algorithm>
#include <array>

namespace cs::query {
namespace {

constexpr std::array<std::string_view, 9> launchers{"env",  "nice",    "chrt",    "sudo", "taskset",
                                                    "time", "timeout", "numactl", "exec"};
// "run" is the word after a build tool.
constexpr std::array<std::string_view, 17> runners{"python", "pypy", "node", "ruby",   "perl", "java",
                                                   "sh",     "bash", "dash", "zsh",    "make", "cargo",
                                                   "go",     "npm",  "uv",   "poetry", "run"};

// An option, a variable, or a number as in "taskset -c 0,2" and "timeout 5s".
bool is_setting(const std::string& word) {
  const bool is_number = word.find_first_of("0123456789") == 0 &&
                         word.find_first_not_of("0123456789,.-xsmh") == std::string::npos;
  return word.find(' ') == std::string::npos &&
         (is_number || word.starts_with('-') || word.find('=') != std::string::npos);
}

}  // namespace

std::string Program::in(const std::filesystem::path& folder) const {
  return is_of_folder ? (folder / "").lexically_normal().string() + name : name;
}

Program program_of(std::span<const std::string> command) {
  Program program;
  for (const std::string& word : command) {
    const bool is_first = &word == command.data();
    if (!is_first && is_setting(word)) continue;
    // The first word of a shell's script is its program.
    const std::filesystem::path file = is_first ? word : word.substr(0, word.find(' '));
    const std::string name = file.filename();
    const std::string_view unversioned =
        std::string_view(name).substr(0, name.find_last_not_of("0123456789.") + 1);
    if (std::ranges::count(launchers, unversioned) > 0) continue;
    const bool is_runner = std::ranges::count(runners, unversioned) > 0;
    program.is_of_folder =
        is_runner || (file.is_relative() && (file.has_parent_path() || !program.name.empty()));
    program.name += (program.name.empty() ? "" : " ") + name;
    if (!is_runner) break;
  }
  if (program.name.empty() && !command.empty()) program.name = command.front();
  return program;
}

}  // namespace cs::query
