#include "query/profile.hpp"

#include "query/stack_walk.hpp"

namespace cs::query {

Profile profile_of(Session& session, const ProfileQuestion& question) {
  const Session::Snapshot snapshot(session);
  std::vector<Profile::Entry> entries;
  std::map<std::tuple<const Stack*, ThreadState, bool>, std::size_t> place_of;
  const auto add = [&](const StackRef& stack, ThreadState state, bool idle, Nanos time_ns) {
    const auto [place, added] = place_of.try_emplace({stack.get(), state, idle}, entries.size());
    if (added) entries.push_back({stack, state, idle});
    add_time(entries[place->second].time_ns, time_ns);
    ++entries[place->second].samples;
  };
  Profile profile = walk_stacks(
      session, question,
      {[&](const StackSample& sample, Nanos time_ns) {
         add(sample.stack, ThreadState::on_cpu, false, time_ns);
       },
       [&](const Wait& wait, Nanos time_ns) { add(wait.stack, ThreadState::blocked, wait.idle, time_ns); }});
  std::ranges::stable_sort(entries, std::greater(), &Profile::Entry::time_ns);
  const bool all_idle = std::ranges::all_of(entries, &Profile::Entry::idle);
  std::vector<std::pair<const Stack*, Nanos>> stacks;
  for (const Profile::Entry& entry : entries) {
    if (all_idle || !entry.idle) stacks.emplace_back(entry.stack.get(), entry.time_ns);
  }
  std::ranges::move(symbol_hints(session, stacks), std::back_inserter(profile.notices));
  profile.entries = std::move(entries);
  return profile;
}

}  // namespace cs::query
