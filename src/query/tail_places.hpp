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

  // These two are estimates, unless the whole tail was examined.
  double calls = 0;
  double excess_ns = 0;
  WorstCall worst{};  // of those examined
};

struct TailPlaces {
  Tail tail;
  double excess_ns = 0;
  std::vector<TailPlace> places;  // the greatest excess first

  // Whether they are estimates, and how much of the excess is in waits that nothing is known of.
  [[nodiscard]] std::vector<std::string> notices(std::string_view name) const;
};

// Of a scope, or of turns. It decodes about `most_calls` to find them.
TailPlaces places_of_tail(const Session& session, Explainer& explainer, NameId name, TimeRange range,
                          std::int64_t most_calls);

std::vector<Column> place_columns();
Row place_row(const Session& session, const TailPlaces& all, const TailPlace& place);

}  // namespace cs::query
