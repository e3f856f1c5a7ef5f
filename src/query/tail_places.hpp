// How a tail divides by scope, function and wait, which says what to fix first.
#pragma once

#include "model/table.hpp"
#include "query/causes.hpp"

namespace cs::query {

// The calls of a tail whose explanations agree. What they do not name is empty.
struct TailPlace {
  Cause cause = Cause::unknown;
  std::optional<NameId> where;
  std::string function;
  std::string location;
  std::string wait;
  // These two only if all of the calls that have one have the same.
  std::optional<std::string> object{};
  std::optional<std::string> holder_name{};

  std::int64_t calls = 0;
  Nanos excess_ns = 0;  // of those calls together
  WorstCall worst{};
};

struct TailPlaces {
  Tail tail;
  Nanos excess_ns = 0;
  std::vector<TailPlace> places;  // the greatest excess first
};

// Of a scope, or of turns. It decodes about `most_calls` to find them.
TailPlaces places_of_tail(const Session& session, Explainer& explainer, NameId name, TimeRange range,
                          std::int64_t most_calls);

std::vector<Column> place_columns();
Row place_row(const Session& session, const TailPlaces& all, const TailPlace& place);

}  // namespace cs::query
