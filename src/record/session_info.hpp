// What a session says about its command and its machine.
#pragma once

#include "record/options.hpp"

#include "store/session_builder.hpp"

namespace cs::record {

class Timebase;

// The words of a running process's command line, or its name if it has none.
std::vector<std::string> command_of(pid_t pid);

// Returns the options that a saved session was recorded with, as far as it says: it holds no environment.
// Throws Error.
Options options_recorded_in(const std::filesystem::path& path);

// A word for the session's file name.
std::string label_for(const Options& options);

// Puts the options and a description of the machine in the session. Environment variables are left out on
// purpose, since they often hold secrets.
void describe_start(store::SessionBuilder& builder, const Options& options, pid_t pid,
                    const Timebase& timebase);

}  // namespace cs::record
