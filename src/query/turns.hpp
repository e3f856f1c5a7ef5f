// Finding turns by name, and what a reader of their figures has to know.
#pragma once

#include "query/tables.hpp"

namespace cs::query {

// Whether a name that a user wrote is meant for turns.
bool is_turn_pattern(std::string_view text);
// In a pattern, * and ? are the only special characters, and the thread's id in brackets may be left out.
bool turn_pattern_matches(std::string_view pattern, const std::string& name);

// The pool that a thread's turns are in now. It is empty for a name that several threads share.
std::string pool_of(const Session& session, const Name& turn);

// The turns whose worst lies furthest above their median, as a pool unless they are all one thread's. A
// thread that only starts up and then waits gives way to one that keeps taking turns.
std::optional<NameId> leading_turns(Session& session);

// Fewer turns than this are a thread's start and end, and say little about its work.
inline constexpr std::int64_t fewest_telling_turns = 20;

// Why the session has no turns, or in what way they are not what they usually are.
Notices caveats_of_turns(Session& session);

}  // namespace cs::query
