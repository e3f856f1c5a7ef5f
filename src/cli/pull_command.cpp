#include "base/shell_words.hpp"
#include "base/units.hpp"
#include "cli/command.hpp"
#include "cli/interruption.hpp"
#include "cli/link_news.hpp"
#include "query/digest.hpp"
#include "remote/fetch.hpp"

namespace cs::cli {
namespace {

constexpr const char* pull_examples =
    R"(It uses your own ssh, or the command in CYCLESCOPE_SSH. If it is cut short, run it again: it goes on
where it stopped.

Examples:
  cyclescope pull web1:run.cyclescope -o run.cyclescope
  cyclescope pull admin@web1:/var/tmp/live.cyclescope -o live.cyclescope --follow)";

struct PullArguments {
  std::string source;
  record::Host host;
  remote::FetchOptions fetch;
};

std::string describe_pull(const remote::PullStatus& status) {
  if (!status.link_problem.empty()) return "connecting again";
  return fmt::format("pulling · {} of {} · {}", format_bytes(static_cast<double>(status.size_bytes)),
                     format_bytes(static_cast<double>(std::max(status.far_size_bytes, status.size_bytes))),
                     format_time(status.end_ns, second));
}

void tell_what_came(const std::filesystem::path& path, const remote::PullStatus& status) {
  store::Session session(path);
  const store::Session::Snapshot snapshot(session);
  const query::Digest digest = query::digest_of(session);
  tell(fmt::format(
      "received {}; the copy has {} of {}, in {}", format_bytes(static_cast<double>(status.received_bytes)),
      format_duration(static_cast<double>(digest.progress.end_ns)),
      digest.progress.state == store::SessionState::finished ? "a finished recording"
                                                             : "a recording that has not finished",
      format_bytes(static_cast<double>(digest.size_bytes))));
  tell("wrote " + join_words(std::vector{path.string()}));
}

int pull_session(PullArguments& arguments) {
  remote::FetchOptions& fetch = arguments.fetch;
  std::tie(arguments.host.name, fetch.far_path) = remote::split_host_and_path(arguments.source);
  const std::filesystem::path name = std::filesystem::path(fetch.far_path).filename();
  if (std::error_code ignored; fetch.output.empty() || is_directory(fetch.output, ignored))
    fetch.output /= name;

  remote::PullStatus status;
  const auto what_is_kept = [&] {
    return status.can_be_opened
               ? fmt::format("'{}' has what has arrived, and the same command goes on from there",
                             fetch.output.string())
               : "nothing was written";
  };
  const auto work = [&](const std::function<bool()>& interrupted) {
    StatusLine line;
    LinkNews news(line);
    auto next_line = std::chrono::steady_clock::now();
    status = remote::pull(arguments.host, fetch, [&](const remote::PullStatus& latest) {
      status = latest;
      news.tell_of(status.link_problem);
      // Before the first rows, ssh may be asking for a passphrase.
      if (const auto now = std::chrono::steady_clock::now(); status.far_size_bytes > 0 && now >= next_line) {
        line.show(describe_pull(status));
        next_line = now + std::chrono::milliseconds(200);
      }
      return !interrupted();
    });
  };
  try {
    run_interruptibly(work, what_is_kept);
  } catch (const remote::LinkLost& lost) {
    throw Error("{}; {}", lost.what(), what_is_kept());
  }
  tell_what_came(fetch.output, status);
  return 0;
}

}  // namespace

Command define_pull(CLI::App& app) {
  const auto arguments = std::make_shared<PullArguments>();
  CLI::App* parser =
      app.add_subcommand("pull", "Copy a session from another machine, over ssh")->footer(pull_examples);
  parser->add_option("SOURCE", arguments->source, "The session, as [USER@]HOST:FILE")
      ->required()
      ->type_name("");
  parser
      ->add_option("-o,--output", arguments->fetch.output,
                   "The copy (default: the same name, in this folder)")
      ->type_name("FILE");
  parser->add_flag("--follow", arguments->fetch.follow,
                   "Keep up with a live session until its recording ends");
  parser->add_flag("-f,--force", arguments->fetch.replace,
                   "Replace FILE if it is not a copy of this session");
  record::define_host_options(*parser, arguments->host);
  return {parser, [arguments] { return pull_session(*arguments); }};
}

}  // namespace cs::cli
