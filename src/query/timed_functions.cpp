#include "query/timed_functions.hpp"

#include "base/shell_words.hpp"
#include "base/units.hpp"
#include "model/function_pattern.hpp"
#include "query/digest.hpp"
#include "query/durations.hpp"
#include "store/schema.hpp"

#include <fmt/ranges.h>

namespace cs::query {
namespace {

// What a timed call costs, in reads of the clock. The benchmark "timed" checks the estimate that they give.
constexpr double clock_reads_of_a_timed_call = 3;
constexpr double clock_reads_of_a_folded_timed_call = 9;

constexpr double tolerable_timing_share = 0.05;
constexpr double least_share_worth_dropping = 0.01;

// A timed function has its module in place of a file and a line.
bool is_timed_function(const Name& name) { return !name.file.empty() && name.line == 0; }

// A server that mostly waits is slowed by what its work pays, so the CPU time counts where it is known.
double length_of_run_ns(Session& session) {
  const Table counters = answer(session, "counters");
  for (std::size_t row = 0; row < counters.rows.size(); ++row) {
    if (plain_text(counters.at(row, "name")) != "task-clock" || !is_missing(counters.at(row, "instance")))
      continue;
    if (const std::optional<double> cpu_ns = number_in(counters.at(row, "total")); cpu_ns > 0) return *cpu_ns;
  }
  return static_cast<double>(std::max<Nanos>(session.progress().end_ns, 1));
}

std::string too_hot_notice(const TimingCost& cost, const std::vector<std::string>& patterns) {
  constexpr std::size_t most = 5;
  std::vector<std::string> functions;
  std::vector<std::string> dropped;
  std::vector<std::string> added;
  for (const TimingCost::Function& function :
       std::span(cost.hottest).first(std::min(most, cost.hottest.size()))) {
    functions.push_back(fmt::format("{} ({}, {})", function.name, format_count_of(function.calls, "call"),
                                    format_share(function.share)));
    const bool is_given = std::ranges::count(patterns, function.name) > 0;
    if (is_given || std::ranges::count(patterns, function.pattern) > 0) {
      dropped.insert(dropped.end(), {"--time", is_given ? function.name : function.pattern});
    } else {
      added.insert(added.end(), {"--no-time", function.pattern});
    }
  }
  std::string notice = fmt::format("timing's own cost is about {} of this run, and is in the durations",
                                   format_share(cost.share));
  if (!functions.empty()) {
    notice += fmt::format(
        ". Too hot to time: {}{}. To leave {} out, {}{}{}", fmt::join(functions, ", "),
        cost.hottest.size() > most ? fmt::format(", and {} more", cost.hottest.size() - most) : "",
        functions.size() == 1 ? "it" : "these", dropped.empty() ? "" : "drop " + join_words(dropped),
        dropped.empty() || added.empty() ? "" : " and ", added.empty() ? "" : "add " + join_words(added));
  }
  if (cost.spread_share > 0) {
    std::vector<std::string> wide = patterns;
    std::erase_if(wide,
                  [](const std::string& text) { return text.find_first_of("*?") == std::string::npos; });
    notice += fmt::format(". Many functions that each cost little add up to {}; time fewer{}",
                          format_share(cost.spread_share),
                          wide.empty() ? "" : ", by narrowing " + join_words(wide));
  }
  return notice;
}

std::string uncalled_notice(Session& session) {
  const auto count =
      static_cast<std::int64_t>(number_in(session.info(store::info_key::timed_functions)).value_or(0));
  const std::string patterns = plain_text(session.info(store::info_key::timed));
  if (!digest_of(session).losses.empty())
    return fmt::format("no call of {} was recorded; the table 'losses' may say why", patterns);
  return fmt::format("{} {} timed and never called: {}", format_count_of(count, "function"),
                     count == 1 ? "was" : "were", patterns);
}

}  // namespace

std::optional<TimingCost> timing_cost(Session& session) {
  const std::optional<double> clock_read_ns = number_in(session.info(store::info_key::clock_read_ns));
  if (!clock_read_ns || !(*clock_read_ns > 0)) return std::nullopt;
  const double length_ns = length_of_run_ns(session);
  TimingCost cost;
  for (const auto& [id, stats] : scope_stats(session, {})) {
    const Name& name = session.name(id);
    if (!is_timed_function(name)) continue;
    const double reads = static_cast<double>(stats.detailed.count) * clock_reads_of_a_timed_call +
                         static_cast<double>(stats.folded.count) * clock_reads_of_a_folded_timed_call;
    cost.hottest.push_back({name.text, pattern_for_scope(name.file, name.text), stats.count(),
                            reads * *clock_read_ns / length_ns});
    cost.share += cost.hottest.back().share;
  }
  constexpr double highest_share = 0.99;
  const double scale = std::min(1.0, highest_share / cost.share);
  cost.share *= scale;
  std::ranges::sort(cost.hottest, std::greater(), &TimingCost::Function::share);
  std::size_t needed = 0;
  double rest = cost.share;
  while (rest >= tolerable_timing_share && cost.hottest[needed].share * scale >= least_share_worth_dropping)
    rest -= cost.hottest[needed++].share *= scale;
  cost.hottest.resize(needed);
  if (rest >= tolerable_timing_share) cost.spread_share = rest;
  return cost;
}

bool has_only_uncalled_functions(Session& session) {
  return session.progress().state != store::SessionState::recording &&
         number_in(session.info(store::info_key::timed_functions)) > 0 &&
         std::ranges::none_of(scope_stats(session, {}), [&](const auto& scope) {
           return is_timed_function(session.name(scope.first));
         });
}

Notices timing_notices(Session& session) {
  const std::string patterns = plain_text(session.info(store::info_key::timed));
  if (patterns.empty()) return {};
  Notices notices;
  for (const auto& [key, value] : session.info()) {
    if (key.starts_with(store::info_key::left_alone_prefix) || key == store::info_key::unmatched_patterns)
      notices.push_back(plain_text(value));
  }
  if (has_only_uncalled_functions(session)) notices.push_back(uncalled_notice(session));
  if (const std::optional<TimingCost> cost = timing_cost(session);
      cost && cost->share >= tolerable_timing_share)
    notices.push_back(too_hot_notice(*cost, split_words(patterns)));
  return notices;
}

}  // namespace cs::query
