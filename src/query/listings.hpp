// The rows of calls and events, and any page of millions of them at once.
#pragma once

#include "model/table.hpp"
#include "query/call_filter.hpp"

namespace cs::query {

std::vector<Column> call_columns();
Row call_row(const Session& session, const Call& call, const Tags& tags);

struct PlacedCall {
  Call call;
  CallPlace place;
};
// Of one scope or of all, in the order in which they ended.
std::vector<PlacedCall> calls_in_order(Session& session, std::optional<NameId> only, TimeRange range,
                                       const CallFilter& filter = {});

std::vector<Column> event_columns();
Row event_row(const Session& session, Event event);

struct PageWanted {
  std::optional<std::int64_t> first_row;  // empty for the last page
  std::int64_t rows = 0;
  std::int64_t whole_up_to = 0;  // a listing that is no longer than this comes whole
};

struct ListingPage {
  Table table;
  std::int64_t first_row = 0;
  std::int64_t all_rows = 0;
  std::vector<Call> calls;  // one for each row, if they are calls
};

// In order of time. They leave out the part of the range that --max-size has thinned.
ListingPage page_of_calls(Session& session, NameId scope, TimeRange range, const PageWanted& wanted);
// With a filter there are no summaries to go by, so this holds all the calls that pass. Keep the range short.
ListingPage page_of_calls_where(Session& session, NameId scope, TimeRange range, const CallFilter& filter,
                                const PageWanted& wanted);
ListingPage page_of_events(Session& session, TimeRange range, const PageWanted& wanted);

// The newest events whose type or text holds `filter`, oldest first. It takes its own snapshots.
Table newest_events(Session& session, TimeRange range, std::string_view filter, std::size_t limit);

}  // namespace cs::query
