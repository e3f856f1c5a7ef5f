#include "cli/command.hpp"
#include "export/table_formats.hpp"
#include "import/import.hpp"
#include "metrics/endpoint.hpp"
#include "metrics/scraper.hpp"
#include "metrics/text_file.hpp"
#include "record/add_ons.hpp"
#include "store/library.hpp"

#include <unistd.h>

#include <csignal>

namespace cs::cli {
namespace {

constexpr const char* metrics_examples = R"(Examples:
  cyclescope metrics run.cyclescope
  cyclescope metrics run.cyclescope --listen 9464
  cyclescope metrics run.cyclescope -o /var/lib/prometheus/node-exporter/run.prom)";

struct MetricsArguments {
  metrics::Options options;
  std::optional<std::string> output;
  std::optional<metrics::Endpoint> endpoint;
  std::optional<metrics::Format> format;
};

metrics::Format metrics_format_named(const std::string& name) {
  if (name == "openmetrics") return metrics::Format::open_metrics;
  if (name == "prometheus") return metrics::Format::prometheus;
  throw Error("--format takes openmetrics or prometheus, not '{}'", name);
}

[[noreturn]] void become_listener(const metrics::Options& options, const metrics::Endpoint& endpoint) {
  std::vector<std::string> words{record::add_on_path("cyclescope-listen"), endpoint.text(),
                                 std::to_string(options.max_names), options.causes ? "causes" : "no-causes"};
  words.insert(words.end(), options.files.begin(), options.files.end());
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  execv(pointers.front(), pointers.data());
  throw Error("--listen cannot run {}: {}. Install cyclescope again", words.front(), describe_errno(errno));
}

int give_metrics(const MetricsArguments& arguments) {
  if (arguments.endpoint) become_listener(arguments.options, *arguments.endpoint);
  if (arguments.output) {
    if (importing::is_session(*arguments.output))
      throw Error("'{}' is a session; give -o another name", *arguments.output);
    std::signal(SIGXFSZ, SIG_IGN);
    metrics::replace_text_file(
        *arguments.output,
        metrics::scrape_once(arguments.options, arguments.format.value_or(metrics::Format::prometheus)));
  } else {
    exporting::write_checked(
        std::cout,
        metrics::scrape_once(arguments.options, arguments.format.value_or(metrics::Format::open_metrics)));
    exporting::flush_checked(std::cout);
  }
  return 0;
}

}  // namespace

Command define_metrics(CLI::App& app) {
  const auto arguments = std::make_shared<MetricsArguments>();
  CLI::App* parser = app.add_subcommand("metrics", "Give sessions' histograms and counters to Prometheus")
                         ->footer(metrics_examples);
  parser->add_option("FILE", arguments->options.files, "The sessions, live or finished")
      ->required()
      ->type_name("")
      ->transform([](const std::string& file) { return store::file_or_named_session(file).string(); });
  CLI::Option* output =
      parser->add_option("-o,--output", arguments->output, "Replace this file atomically, for node_exporter")
          ->type_name("OUT");
  CLI::Option* format =
      parser
          ->add_option_function<std::string>(
              "--format",
              [arguments](const std::string& name) { arguments->format = metrics_format_named(name); },
              "openmetrics (the default) or prometheus (the default with -o)")
          ->type_name("FORMAT");
  parser
      ->add_option_function<std::string>(
          "--listen",
          [arguments](const std::string& text) { arguments->endpoint = metrics::Endpoint::parse(text); },
          "Serve /metrics, on 127.0.0.1 unless an address is given")
      ->type_name("[ADDRESS:]PORT")
      ->excludes(output)
      ->excludes(format);
  parser
      ->add_option(
          "--max-names", arguments->options.max_names,
          fmt::format("How many scopes, pools and counters of a session get series (default {} of each)",
                      metrics::default_max_names))
      ->check(CLI::Range(1, 10'000).description(""))
      ->type_name("N");
  parser->add_flag_callback(
      "--no-causes", [arguments] { arguments->options.causes = false; },
      "Leave out the causes of slow calls, which take the most time");
  return {parser, [arguments] { return give_metrics(*arguments); }};
}

}  // namespace cs::cli
