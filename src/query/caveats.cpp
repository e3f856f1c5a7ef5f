#include "query/caveats.hpp"

#include "query/digest.hpp"

#include <fmt/ranges.h>

namespace cs::query {

Notices caveats_of(Session& session, std::string_view label) {
  const Digest digest = digest_of(session);
  Notices notices;
  if (!digest.axis.is_time())
    notices.push_back(
        fmt::format("the imported file had no timestamps, so times only show {}, and nothing has a duration",
                    digest.axis.order));
  if (digest.progress.state == store::SessionState::ended_early)
    notices.emplace_back("the recording ended early, so its last moments are missing");
  if (digest.crashed()) notices.push_back("the session is not of a whole run: " + digest.state());
  if (!digest.losses.empty()) {
    std::vector<std::string> parts;
    for (const Loss& loss : digest.losses) parts.push_back(fmt::format("{} {}", loss.count, loss.kind));
    notices.push_back(
        fmt::format("the session has losses ({}); the table 'losses' explains them", fmt::join(parts, ", ")));
  }
  for (std::string& notice : notices) notice.insert(0, label);
  return notices;
}

}  // namespace cs::query
