#include "record/sources/timed_source.hpp"

#include "base/text.hpp"
#include "record/own_thread.hpp"
#include "store/schema.hpp"

#include <fmt/ranges.h>

namespace cs::record {
namespace {

// The fastest of several tries, since anything else that happens only adds to one.
double clock_read_ns(Clock clock) {
  constexpr int reads = 200;
  std::uint64_t least_ns = UINT64_MAX;
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t start_ns = cyclescope::detail::monotonic_ns();
    for (int read = 0; read < reads; ++read) asm volatile("" : : "r"(cyclescope::detail::read(clock)));
    least_ns = std::min(least_ns, cyclescope::detail::monotonic_ns() - start_ns);
  }
  return static_cast<double>(least_ns) / reads;
}

}  // namespace

std::unique_ptr<timed::PlanServer> plan_timing(const Options& options) {
  if (options.timed.empty()) {
    if (!options.not_timed.empty())
      throw Error("--no-time leaves out functions that --time matches; give --time too");
    return nullptr;
  }
  if (!options.records_command())
    throw Error("--time patches a command as it starts, so it cannot be used with {}",
                options.pid ? "-p" : "-a");
  const auto patterns = [](const std::vector<std::string>& texts) {
    return std::vector<FunctionPattern>(texts.begin(), texts.end());
  };
  return std::make_unique<timed::PlanServer>(
      timed::Command{options.command.at(0), options.directory, options.environment, options.uses_debuginfod},
      timed::Selection{patterns(options.timed), patterns(options.not_timed)});
}

TimedSource::TimedSource(SourceContext& context, std::unique_ptr<timed::PlanServer> server)
    : context_(context), server_(std::move(server)) {
  context_.builder.set_info(store::info_key::clock_read_ns, clock_read_ns(context_.timebase.clock()));
}

TimedSource::~TimedSource() { stop(); }

void TimedSource::start() {
  thread_ = start_thread("cs-plans", [this] { server_->serve(); });
}

void TimedSource::stop() {
  server_->stop();
  if (thread_.joinable()) thread_.join();
}

void TimedSource::flush(Nanos /*now_ns*/) {
  for (const Loss& loss : server_->take_losses())
    context_.builder.add_loss(loss.kind, loss.count, loss.detail);
  const timed::Outcome outcome = server_->outcome();
  if (std::exchange(stored_, outcome) == outcome) return;
  context_.builder.set_info(store::info_key::timed_functions, outcome.timed_functions);
  for (int number = 0; const std::string& notice : outcome.notices)
    context_.builder.set_info(fmt::format("{}{}", store::info_key::left_alone_prefix, ++number),
                              to_valid_utf8(notice));
}

void TimedSource::finish(const std::optional<Exit>& /*exit*/) {
  stop();
  flush(context_.now_ns());
  const timed::Outcome outcome = server_->outcome();
  if (!outcome.unmatched.empty())
    context_.builder.set_info(store::info_key::unmatched_patterns,
                              to_valid_utf8(fmt::to_string(fmt::join(outcome.unmatched, " "))));
  for (std::size_t number = outcome.notices.size(); const std::string& idle : outcome.idle)
    context_.builder.set_info(fmt::format("{}{}", store::info_key::left_alone_prefix, ++number),
                              to_valid_utf8(idle));
}

}  // namespace cs::record
