// What a command would load as it starts, found without running it.
#pragma once

#include "timed/binary.hpp"

#include <filesystem>

namespace cs::timed {

struct Command {
  std::string program;                   // as execvp takes it
  std::filesystem::path directory;       // empty for ours
  std::vector<std::string> environment;  // NAME=VALUE, on top of ours
  bool uses_debuginfod = false;

  // The value that the command would see, or nothing.
  [[nodiscard]] std::string variable(std::string_view name) const;
};

struct StartingModule {
  std::unique_ptr<Binary> binary;
  std::string loaded_as;
};

// The program first: a script's interpreter, or a library if that is what the command names. There are none
// if there is no such file. Throws Error if the file is neither ELF nor a script.
std::vector<StartingModule> starting_modules(const Command& command);

// Why no function of the program can be timed. It reads on from "since".
std::optional<std::string> why_unsafe(const Command& command, std::span<const StartingModule> modules);

// Whether code may run that is in none of the modules: the program loads libraries, or starts programs.
bool may_run_other_code(std::span<const StartingModule> modules);

}  // namespace cs::timed
