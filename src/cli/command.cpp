#include "cli/command.hpp"

#include "model/error.hpp"
#include "model/text.hpp"

namespace cs::cli {

void tell(std::string_view message) { std::cerr << "cyclescope: " + escape_controls(message) + "\n"; }

void add_format_option(CLI::App& parser, exchange::Format& format) {
  parser
      .add_option_function<std::string>(
          "--format", [&format](const std::string& name) { format = exchange::parse_format(name); },
          "text (the default), csv or json")
      ->type_name("FORMAT");
}

void add_range_options(CLI::App& parser, TimeRange& range) {
  const auto add = [&](const char* name, Nanos& edge, const char* help) {
    parser
        .add_option_function<std::string>(
            name,
            [name, &edge, &range](const std::string& text) {
              edge = record::parse_time_argument(name, text, second);
              if (range.empty()) throw Error("--from must be earlier than --to");
            },
            help)
        ->type_name("SECONDS");
  };
  add("--from", range.from, "Start of the range, from the start of the session");
  add("--to", range.to, "End of the range");
}

}  // namespace cs::cli
