// The arguments of 'cyclescope record', which the dashboard takes too.
#pragma once

#include "record/options.hpp"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace cs::record {

// The arguments before the first "--", and those after it, which no parser may touch.
struct SplitArguments {
  std::vector<std::string> ours;
  std::optional<std::vector<std::string>> command;

  SplitArguments(int argc, const char* const* argv);
};

// `options` is filled in when `app` parses.
void define_options(CLI::App& app, Options& options);

// Adds --remote-path, and --host if there is a help text for it.
void define_host_options(CLI::App& app, Host& host, const char* help_for_host = nullptr);

// Adds --from and --to, or --SIDE-from and --SIDE-to. They go only with the `needed` option, if there is one.
void add_range_options(CLI::App& app, TimeRange& range, const std::string& side = {},
                       CLI::Option* needed = nullptr);

// Returns the command, which starts after "--" or at the first word that is not an option. Throws Error.
std::vector<std::string> command_in(const CLI::App& parsed, const SplitArguments& arguments);

// Reads an argument that is a number of `unit_ns`. Throws Error, which names `option`.
Nanos parse_time_argument(std::string_view option, std::string_view text, Nanos unit_ns);

}  // namespace cs::record
