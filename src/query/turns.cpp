#include "query/turns.hpp"

#include "base/units.hpp"
#include "model/detachment.hpp"
#include "model/waits.hpp"
#include "query/breakdown.hpp"
#include "store/schema.hpp"

#include <fnmatch.h>

namespace cs::query {

bool is_turn_pattern(std::string_view text) { return text.starts_with("turn:"); }

bool turn_pattern_matches(std::string_view pattern, const std::string& name) {
  if (!is_turn_pattern(pattern)) return false;
  std::string escaped;
  for (const char letter : pattern) {
    if (letter == '[' || letter == '\\') escaped += '\\';
    escaped += letter;
  }
  return fnmatch(escaped.c_str(), name.c_str(), 0) == 0 ||
         fnmatch((escaped + " (*)").c_str(), name.c_str(), 0) == 0;
}

std::string pool_of(const Session& session, const Name& turn) {
  return turn.thread ? pool_text(session.thread(*turn.thread).name) : "";
}

std::optional<NameId> leading_turns(Session& session) {
  const std::map<NameId, ScopeStats> pools = scope_stats(session, {}, NameKind::pool);
  const auto leader = std::ranges::max_element(pools, {}, [](const auto& entry) {
    const DurationSummary& turns = entry.second.detailed;
    return std::tuple(turns.count >= fewest_telling_turns, turns.count > 1,
                      turns.max().value_or(0) - turns.percentile(Percentile::p50).value_or(0), turns.max());
  });
  if (leader == pools.end()) return std::nullopt;
  const Name& pool = session.name(leader->first);
  std::vector<NameId> members;
  for (const Name& name : session.names()) {
    if (name.kind == NameKind::turn && pool_of(session, name) == pool.text) members.push_back(name.id);
  }
  // A new thread has its parent's name at first, and may leave a turn in its parent's pool.
  const bool is_one_thread =
      members.size() == 1 &&
      durations_in(session, Series::of(Measure::turns, members.front()), {}).max() == leader->second.max_ns();
  return is_one_thread ? members.front() : pool.id;
}

Notices caveats_of_turns(Session& session) {
  if (const std::string reason = plain_text(session.info(store::info_key::no_turns)); !reason.empty())
    return {"there are no turns: " + reason};
  if (std::ranges::count(session.names(), NameKind::turn, &Name::kind) > 0 &&
      is_missing(session.info(store::info_key::stacks)))
    return {"with no stacks, idle waits cannot be told from others, so every wait ends a turn"};
  Notices notices;
  if (!session.gaps(Gap::Kind::kernel_records).empty())
    notices.emplace_back(
        "the kernel's records have gaps, for which 'losses' has the reason, and the turns that were going on "
        "then are missing");
  if (has_detachments(session))
    notices.push_back(fmt::format("turns are missing, since {}", detachment::reason));
  const Cell unseen = session.info(store::info_key::unseen_waits);
  if (const auto* count = std::get_if<std::int64_t>(&unseen); count != nullptr && *count > 0) {
    notices.push_back(
        fmt::format("the recorder was too late to look at {} of 5 ms or more; such a wait ends a turn, so a "
                    "stall may be missing from the turns",
                    format_count_of(*count, "wait")));
  }
  return notices;
}

}  // namespace cs::query
