// The commands of the command line, and the options that several of them share.
#pragma once

#include "base/time.hpp"
#include "export/table_formats.hpp"
#include "record/arguments.hpp"

#include <CLI/CLI.hpp>

#include <functional>

namespace cs::cli {

inline constexpr int check_failed = 1;
inline constexpr int bad_input = 2;

struct Command {
  CLI::App* parser = nullptr;
  std::function<int()> run;
  int failure_status = bad_input;
};

Command define_record(CLI::App& app, const record::SplitArguments& arguments);
Command define_pull(CLI::App& app);
Command define_agent(CLI::App& app);
Command define_report(CLI::App& app);
Command define_import(CLI::App& app);
Command define_export(CLI::App& app);
Command define_compare(CLI::App& app);
Command define_check(CLI::App& app);
Command define_query(CLI::App& app);
Command define_metrics(CLI::App& app);
Command define_list(CLI::App& app);
Command define_doctor(CLI::App& app);

// Writes "cyclescope: " and the message to stderr, with control characters escaped.
void tell(std::string_view message);

// Transforms an argument that is a session's file, or its name in the library, into the file. Throws Error
// for a name that is nearly one in the library.
std::string session_by_name(const std::string& argument);

void add_format_option(CLI::App& parser, exporting::Format& format);

// Adds --definitions, --gpu and -m.
void add_definition_options(CLI::App& parser, std::filesystem::path& definitions, std::string& gpu,
                            std::vector<Formula>& formulas);
CLI::Option* add_formula_option(CLI::App& parser, std::vector<Formula>& formulas);

}  // namespace cs::cli
