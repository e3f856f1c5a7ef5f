// The tables that the report prints and the dashboard shows. docs/command-line.md describes their columns.
#pragma once

#include "query/call_filter.hpp"

namespace cs::query {

struct Question {
  TimeRange range;
  std::optional<std::string> name;  // only this scope, event type or counter
  std::optional<std::size_t> limit;
  std::optional<NameKind> name_kind;  // for when a scope and an event type have the same name
  std::vector<Formula> formulas;      // besides those that are saved
  bool for_people = false;            // a coarser histogram, and a shorter list of worst calls
  ThreadFilter threads;
  std::optional<std::int64_t> most_calls;  // a table that has to decode more is for the end of the range only
  std::vector<TagCondition> tags;          // only the calls that have them all
  bool tail = false;                       // only the time inside the calls or turns above p99
  bool exact = false;                      // the table of tags decodes every call, however many

  [[nodiscard]] CallFilter filter() const { return {threads, tags}; }
};

// What a reader of the answer has to know, such as that its range was widened.
using Notices = std::vector<std::string>;

std::vector<std::string> table_names();

// Whether the table would have to decode more than the question's `most_calls`. Within a snapshot.
bool has_too_many_calls(Session& session, std::string_view table, const Question& question);

// Takes its own snapshots. Throws Error for a table or a name that does not exist.
Notices answer(Session& session, std::string_view table, const Question& question, RowSink& rows);
Table answer(Session& session, std::string_view table, const Question& question = {});

}  // namespace cs::query
