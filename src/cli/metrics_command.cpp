#include "cli/command.hpp"
#include "import/import.hpp"
#include "metrics/scraper.hpp"
#include "metrics/server.hpp"
#include "metrics/text_file.hpp"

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

void serve_metrics(const metrics::Options& options, const metrics::Endpoint& endpoint) {
  // The threads inherit this mask, so the signals come to `sigwait`.
  sigset_t stops;
  sigemptyset(&stops);
  for (const int signal : {SIGINT, SIGTERM}) sigaddset(&stops, signal);
  pthread_sigmask(SIG_BLOCK, &stops, nullptr);
  metrics::Scraper scraper(options, tell);
  const metrics::Server server(endpoint, [&](metrics::Format format) { return scraper.scrape(format); });
  tell(fmt::format("serving http://{}/metrics", server.endpoint().text()));
  int signal = 0;
  sigwait(&stops, &signal);
}

int give_metrics(const MetricsArguments& arguments) {
  if (arguments.endpoint) {
    serve_metrics(arguments.options, *arguments.endpoint);
  } else if (arguments.output) {
    if (importing::is_session(*arguments.output))
      throw Error("'{}' is a session; give -o another name", *arguments.output);
    std::signal(SIGXFSZ, SIG_IGN);
    metrics::replace_text_file(
        *arguments.output,
        metrics::scrape_once(arguments.options, arguments.format.value_or(metrics::Format::prometheus)));
  } else if (!(std::cout << metrics::scrape_once(arguments.options,
                                                 arguments.format.value_or(metrics::Format::open_metrics))
                         << std::flush)) {
    throw Error("cannot write the metrics: {}", describe_errno(errno));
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
      ->type_name("");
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
