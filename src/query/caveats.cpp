#include "query/caveats.hpp"

#include "query/digest.hpp"
#include "query/timed_functions.hpp"
#include "query/waits.hpp"

#include <fmt/ranges.h>

namespace cs::query {

Notices caveats_of(Session& session, std::string_view label) {
  const Digest digest = digest_of(session);
  Notices notices;
  if (!digest.axis.is_time())
    notices.push_back(fmt::format(
        "the imported file had no usable timestamps, so times only show {}, and nothing has a duration",
        digest.axis.title()));
  if (digest.progress.state == store::SessionState::ended_early)
    notices.emplace_back("the recording ended early, so its last moments are missing");
  if (const std::vector<std::string> unknown = session.unknown_streams(); !unknown.empty())
    notices.push_back(fmt::format("the session also holds what only a later release can show: {}",
                                  fmt::join(unknown, ", ")));
  if (digest.crashed()) notices.push_back("the session is not of a whole run: " + digest.state());
  for (Deadlock& deadlock : deadlocks(session)) notices.push_back(std::move(deadlock.sentence));
  for (std::string& notice : timing_notices(session)) notices.push_back(std::move(notice));
  if (!digest.losses.empty()) {
    std::vector<std::string> parts;
    for (const Loss& loss : digest.losses) parts.push_back(fmt::format("{} {}", loss.count, loss.kind));
    notices.push_back(
        fmt::format("the session has losses ({}); the table 'losses' explains them", fmt::join(parts, ", ")));
  }
  for (std::string& notice : notices) notice.insert(0, label);
  return notices;
}

std::map<std::string, Hang> hung_scopes(Session& session, TimeRange range) {
  if (session.open_calls().empty()) return {};
  return hung_scopes(session, scope_stats(session, range));
}

std::map<std::string, Hang> hung_scopes(const Session& session, const std::map<NameId, ScopeStats>& scopes) {
  std::map<std::string, Hang> hung;
  for (const auto& [name, stats] : scopes) {
    if (stats.open_ns > stats.max_ns().value_or(0))
      hung[session.name(name).text] = {stats.open_ns, stats.count() > 0};
  }
  return hung;
}

void tell_hung_scopes(const std::map<std::string, Hang>& hung, Notices& notices) {
  constexpr Nanos shortest_ns = 100 * millisecond;
  constexpr std::size_t most = 5;
  for (std::size_t told = 0; const auto& [name, hang] : hung) {
    if (hang.has_finished_calls && hang.age_ns >= shortest_ns && ++told <= most)
      notices.push_back(fmt::format(
          "a call of '{}' never ended, and is not among the figures: it began {} before the session's end",
          name, format_duration(static_cast<double>(hang.age_ns))));
  }
}

}  // namespace cs::query
