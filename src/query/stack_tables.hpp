// The report's tables 'functions' and 'waits', for any time that a profile can be of, such as one call.
#pragma once

#include "query/profile.hpp"

namespace cs::query {

Notices functions_table(Session& session, const ProfileQuestion& question, RowSink& rows);
Notices waits_table(Session& session, const ProfileQuestion& question, RowSink& rows);

}  // namespace cs::query
