#include "record/arguments.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "formula/presets.hpp"
#include "record/add_ons.hpp"

#include <CLI/CLI.hpp>

#include <charconv>
#include <cmath>

namespace cs::record {
namespace {

// k, M and G are powers of 1000, as in every size that we print, and KiB, MiB and GiB of 1024.
std::int64_t parse_size(const std::string& text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  std::string unit(trim(std::string_view(text).substr(digits)));
  for (char& letter : unit) letter = std::tolower(letter, std::locale::classic());
  const std::size_t power = unit.empty() ? 0 : std::string_view("bkmgt").find(unit.front());
  const std::string rest = unit.substr(unit.empty() ? 0 : 1);
  const std::optional<double> number = parse_number(text.substr(0, digits));
  if (!number || power == std::string_view::npos ||
      !(rest.empty() || (power > 0 && (rest == "b" || rest == "i" || rest == "ib")))) {
    throw Error("--max-size takes a size such as 500M or 2GiB, not '{}'", text);
  }
  return std::llround(std::min(*number * std::pow(rest.starts_with('i') ? 1024 : 1000, power), 1e18));
}

// Returns nothing unless the whole text is a whole number above 0.
std::optional<int> parse_positive(const std::string& text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number <= 0) return std::nullopt;
  return number;
}

pid_t parse_pid(const std::string& text) {
  if (const std::optional<int> pid = parse_positive(text)) return *pid;
  throw Error("-p takes a process id, not '{}'", text);
}

int parse_rate(const std::string& text) {
  if (const std::optional<int> hz = parse_positive(text); hz && *hz <= highest_sample_hz) return *hz;
  throw Error("-F takes a number of samples a second, from 1 to {}, not '{}'", highest_sample_hz, text);
}

}  // namespace

SplitArguments::SplitArguments(int argc, const char* const* argv) {
  for (int i = 1; i < argc; ++i) {
    if (!command && std::string_view(argv[i]) == "--") {
      command.emplace();
    } else {
      (command ? *command : ours).emplace_back(argv[i]);
    }
  }
}

Nanos parse_time_argument(std::string_view option, std::string_view text, Nanos unit_ns) {
  // A long double keeps every nanosecond of a long session.
  long double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number) || number < 0) {
    throw Error("{} takes a number of {}, not '{}'", option, unit_ns == second ? "seconds" : "milliseconds",
                text);
  }
  return std::llround(
      std::min(number * static_cast<long double>(unit_ns), static_cast<long double>(end_of_time)));
}

void define_options(CLI::App& app, Options& options) {
  const auto add = [&app](const char* names, const char* value, const char* help,
                          const std::function<void(const std::string&)>& take) {
    return app.add_option(names)->description(help)->type_name(value)->each(take)->take_all();
  };
  add("-o,--output", "FILE", "Where to write the session (default: a new file in the library)",
      [&](const std::string& text) {
        if (text.empty()) throw Error("-o takes a file's name");
        options.output = text;
      });
  app.add_flag("-f,--force", options.replace, "Replace FILE if it exists");
  add("-e,--event", "EVENT,...", "The counters to read, in place of the default ones",
      [&](const std::string& text) { options.counters.push_back(text); });
  add("-m,--formula", "NAME=FORMULA", "A formula to save with the session, or a preset's name",
      [&](const std::string& text) { options.formulas.push_back(formula::formula_or_preset(text)); });
  add("-I,--interval", "MS", "Read the counters every MS milliseconds (default 100, at least 1)",
      [&](const std::string& text) { options.interval_ns = parse_time_argument("-I", text, millisecond); });
  add("-d,--duration", "SECONDS", "Stop after this long",
      [&](const std::string& text) { options.duration_ns = parse_time_argument("-d", text, second); });
  add("--max-size", "SIZE", "Stay within SIZE, such as 500M, by dropping the oldest detail",
      [&](const std::string& text) { options.max_size_bytes = parse_size(text); });
  add("--time", "PATTERN", "Time every call of the functions that match [MODULE:]NAME, with * and ?",
      [&](const std::string& text) { options.timed.push_back(text); });
  add("--no-time", "PATTERN", "Leave out these functions, of those that --time matches",
      [&](const std::string& text) { options.not_timed.push_back(text); });
  add("-F,--frequency", "HZ", "Sample every thread's stack HZ times a second, and not only when it is late",
      [&](const std::string& text) { options.sample_hz = parse_rate(text); });
  app.add_flag_callback(
      "--no-stacks", [&] { options.stacks = false; }, "Leave out stacks and waits");
  app.add_flag_callback(
      "--no-causes", [&] { options.causes = false; },
      "Leave out context switches and page faults, and with them turns, stacks and waits");
  add("--annotations", "KIND,...",
      "Record the command's ITT tasks or NVTX ranges as scopes: itt, nvtx or both",
      [&](const std::string& text) { add_annotations(options.annotations, text); });
  app.add_flag("--debuginfod", options.uses_debuginfod,
               "Fetch missing debug information from the servers in DEBUGINFOD_URLS");
  add("--budget", "BUDGET", "A limit such as 'step.p99<2ms', to save with the session",
      [&](const std::string& text) { options.budgets.push_back(text); });
  CLI::Option* pid = add("-p,--pid", "PID", "Attach to a running process",
                         [&](const std::string& text) { options.pid = parse_pid(text); });
  app.add_flag("-a,--all-cpus", options.all_cpus, "Record the whole machine, by CPU")->excludes(pid);
  app.add_flag("--wait-all", options.wait_all,
               "Record until the command's last descendant has exited, to follow a daemon");
  app.add_flag("--per-thread", options.hardware_by_thread,
               "Split hardware counters by thread too, which takes twice the registers");
  define_host_options(app, options.host, "Record on another machine, over ssh, and copy the session here");
  app.prefix_command();
}

void define_host_options(CLI::App& app, Host& host, const char* help_for_host) {
  CLI::Option* name = nullptr;
  if (help_for_host != nullptr) {
    name = app.add_option("--host")->description(help_for_host)->type_name("[USER@]HOST");
    name->each([&host](const std::string& text) {
      if (text.empty()) throw Error("--host takes a machine's name");
      host.name = text;
    });
  }
  CLI::Option* program = app.add_option("--remote-path", host.program,
                                        "The other machine's cyclescope, if it is not on the PATH");
  program->type_name("FILE");
  if (name != nullptr) program->needs(name);
}

std::vector<std::string> command_in(const CLI::App& parsed, const SplitArguments& arguments) {
  std::vector<std::string> command = parsed.remaining();
  if (!command.empty() && command.front().starts_with('-')) {
    std::vector<std::string> known;
    for (const CLI::Option* option : parsed.get_options()) known.push_back(option->get_name());
    throw Error("there is no option '{}'.{}", command.front(),
                command.front().starts_with("--") ? suggest(command.front(), known) : "");
  }
  if (!arguments.command) return command;
  if (!command.empty()) command.emplace_back("--");
  command.insert(command.end(), arguments.command->begin(), arguments.command->end());
  return command;
}

void add_range_options(CLI::App& app, TimeRange& range, const std::string& side, CLI::Option* needed) {
  const std::string start = side.empty() ? "--" : "--" + side + "-";
  const auto add = [&](const std::string& name, Nanos& edge, const std::string& help) {
    const auto take = [name, start, &edge, &range](const std::string& text) {
      edge = parse_time_argument(name, text, second);
      if (range.empty()) throw Error("{0}from must be earlier than {0}to", start);
    };
    CLI::Option* option = app.add_option_function<std::string>(name, take, help)->type_name("SECONDS");
    if (needed != nullptr) option->needs(needed);
  };
  const std::string which = side.empty() ? "the range" : "the range " + side;
  add(start + "from", range.from, "Start of " + which + ", from the start of the session");
  add(start + "to", range.to, "End of " + which);
}

}  // namespace cs::record
