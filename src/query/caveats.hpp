// What would make a reader trust a session's figures more than they should.
#pragma once

#include "query/tables.hpp"

namespace cs::query {

// The caller must hold a snapshot. Each notice starts with `label`, for when several sessions have to be told
// apart.
Notices caveats_of(Session& session, std::string_view label = {});

struct Hang {
  Nanos age_ns = 0;
  bool has_finished_calls = false;
};

// For each scope, the age at the session's end of its oldest call that never ended. A scope is listed only if
// that age is more than its longest finished call.
std::map<std::string, Hang> hung_scopes(Session& session, TimeRange range);
std::map<std::string, Hang> hung_scopes(const Session& session, const std::map<NameId, ScopeStats>& scopes);
// Adds notices about the hung scopes. A scope with no finished call may be one around the whole program, and
// is left out.
void tell_hung_scopes(const std::map<std::string, Hang>& hung, Notices& notices);

}  // namespace cs::query
