// What would make a reader trust a session's figures more than they should.
#pragma once

#include "query/tables.hpp"

namespace cs::query {

// Needs a snapshot. Each starts with `label`, where several sessions have to be told apart.
Notices caveats_of(Session& session, std::string_view label = {});

}  // namespace cs::query
