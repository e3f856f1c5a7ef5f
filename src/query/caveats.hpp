// What would make a reader trust a session's figures more than they should.
#pragma once

#include "query/tables.hpp"

namespace cs::query {

// Needs a snapshot. Each starts with `label`, where several sessions have to be told apart.
Notices caveats_of(Session& session, std::string_view label = {});

struct Hang {
  Nanos age_ns = 0;
  bool has_finished_calls = false;
};

// The age, at the session's end, of each scope's oldest call that never ended, if that beats all of its
// finished ones.
std::map<std::string, Hang> hung_scopes(Session& session, TimeRange range);
// In words, if there are any. A scope with no finished call may be one around the whole program, and is left
// out.
void tell_hung_scopes(const std::map<std::string, Hang>& hung, Notices& notices);

}  // namespace cs::query
