#include "query/flame_difference.hpp"

#include "query/subject.hpp"
#include "store/schema.hpp"

namespace cs::query {
namespace {

struct ProfiledSide {
  Profile profile;
  double per = 0;
  bool only_late = false;
};

ProfiledSide profile_side(Side side, const DifferenceQuestion& question) {
  const Session::Snapshot snapshot(side.session);
  ProfiledSide found;
  found.only_late = side.session.info(store::info_key::stacks) == Cell("late");
  ProfileQuestion asked;
  asked.range = widen(side.session, side.range);
  asked.with_idle = question.with_idle;
  if (!question.name) {
    found.profile = profile_of(side.session, asked);
    for (const Profile::Entry& entry : found.profile.entries) found.per += static_cast<double>(entry.time_ns);
    return found;
  }
  const std::vector<Name>& names = side.session.names();
  const auto name = std::ranges::find_if(names, [&](const Name& known) {
    return known.text == *question.name && known.kind != NameKind::event_type &&
           known.kind != NameKind::stall;
  });
  if (name == names.end()) return found;
  asked.inside = name->id;
  // Stacks are not found inside a folded call, so it does not count.
  found.per = static_cast<double>(durations_in(side.session, Subject::of(*name).series(), asked.range).count);
  if (found.per > 0) found.profile = profile_of(side.session, asked);
  return found;
}

}  // namespace

FlameDifference flame_difference(Side before, Side after, const DifferenceQuestion& question) {
  const std::array sides{profile_side(before, question), profile_side(after, question)};
  FlameDifference difference;
  Notices& notices = difference.notices;
  for (std::size_t which = 0; which < sides.size(); ++which) {
    const char* word = which == 0 ? "before" : "after";
    if (!sides.at(which).profile.entries.empty()) continue;
    // A side with no stacks may not have been watched, so its time is unknown rather than 0.
    notices.push_back(question.name ? fmt::format("'{}' has no stacks inside {}", word, *question.name)
                                    : fmt::format("'{}' has no stacks", word));
  }
  if (notices.empty()) {
    difference.tree = {
        {sides[0].profile, sides[0].per}, {sides[1].profile, sides[1].per}, question.direction};
    if (sides[0].only_late != sides[1].only_late)
      notices.emplace_back(
          "only one side was sampled all the time, so their times on the CPU do not compare");
  }
  for (std::size_t which = 0; which < sides.size(); ++which) {
    for (const std::string& notice : sides.at(which).profile.notices) {
      const bool of_both = std::ranges::count(sides.at(1 - which).profile.notices, notice) > 0;
      if (!of_both) notices.push_back((which == 0 ? "before: " : "after: ") + notice);
      if (of_both && which == 0) notices.push_back(notice);
    }
  }
  return difference;
}

}  // namespace cs::query
