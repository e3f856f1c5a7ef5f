// The tables that the dashboard shows below the timeline.
#pragma once

#include "query/subject.hpp"

namespace cs::ui {

// All but `output` and `call` are tables of the report.
enum class TableId : std::uint8_t {
  scopes,
  tree,
  turns,
  pools,
  places,
  tags,
  stalls,
  functions,
  waits,
  event_types,
  counters,
  calls,
  events,
  bookmarks,
  losses,
  info,
  output,
  call
};

// The table's name in the report, which also names its widget and its exported file.
const char* name_of(TableId table);
// The kind of subject that each row stands for, if the rows are subjects.
std::optional<query::Subject::Kind> subjects_in(TableId table);
// The table that lists subjects of this kind.
TableId table_of(query::Subject::Kind kind);

// Whether the table can be too long to hold, and is read a page at a time.
constexpr bool is_listing(TableId table) { return table == TableId::calls || table == TableId::events; }
constexpr bool is_filtered_by_tag(TableId table) {
  return table == TableId::scopes || table == TableId::calls;
}
// Whether the table is of the chosen scope alone, or of the chosen turns.
constexpr bool is_of_subject(TableId table) {
  return table == TableId::calls || table == TableId::tags || table == TableId::places;
}
// Whether the table is of the same time as the flame graph.
constexpr bool is_of_profile(TableId table) { return table == TableId::functions || table == TableId::waits; }
constexpr bool knows_threads(TableId table) {
  return table == TableId::scopes || table == TableId::tree || table == TableId::turns ||
         table == TableId::stalls || is_of_profile(table);
}

}  // namespace cs::ui
