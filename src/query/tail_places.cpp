#include "query/tail_places.hpp"

#include "base/units.hpp"
#include "query/stack_walk.hpp"

#include <cmath>

namespace cs::query {
namespace {

// It is left empty once two differ.
void keep_if_common(std::optional<std::string>& kept, const std::string& text) {
  if (!text.empty()) kept = kept.value_or(text) == text ? text : "";
}

}  // namespace

TailPlaces places_of_tail(const Session& session, Explainer& explainer, NameId name, TimeRange range,
                          std::int64_t most_calls) {
  TailPlaces all;
  std::map<std::tuple<Cause, std::optional<NameId>, std::string, std::string, std::string>, TailPlace> places;
  all.tail = explainer.explain_tail(name, range, most_calls, [&](const Explanation& call, double weight) {
    const Activity& activity = call.culprit.activity;
    const Frame* frame = activity.function();
    const TailPlace found{call.cause, call.where, frame != nullptr ? frame->function : "",
                          frame != nullptr ? frame->location() : "",
                          activity.awaited ? activity.awaited->word() : ""};
    // The samples of a function that computes fall on any of its lines.
    const std::string line = activity.awaited ? found.location : "";
    TailPlace& place =
        places.try_emplace({found.cause, found.where, found.function, line, found.wait}, found).first->second;
    if (activity.awaited) keep_if_common(place.object, activity.awaited->object);
    if (!call.culprit.holders.empty())
      keep_if_common(place.holder_name, session.thread(call.culprit.holders.front().thread).name);
    const double excess_ns = weight * static_cast<double>(std::max<Nanos>(
                                          call.call.outlier.duration_ns - call.median_ns.value_or(0), 0));
    place.excess_ns += excess_ns;
    all.excess_ns += excess_ns;
    place.calls += weight;
    if (slower(place.worst.outlier, call.call.outlier)) return;
    place.worst = call.call;
    place.location = found.location;
  });
  all.places.reserve(places.size());
  for (auto& [key, place] : places) all.places.push_back(std::move(place));
  std::ranges::stable_sort(all.places, std::greater(), &TailPlace::excess_ns);
  return all;
}

std::vector<std::string> TailPlaces::notices(std::string_view name) const {
  std::vector<std::string> all;
  if (tail.examined < tail.calls)
    all.push_back(fmt::format(
        "the places of '{}' are estimates, from its worst calls and a sample: {} of the {} above p99", name,
        tail.examined, tail.calls));
  double unseen_ns = 0;
  for (const TailPlace& place : places)
    unseen_ns += place.cause == Cause::blocked && place.wait.empty() ? place.excess_ns : 0;
  if (unseen_ns > excess_ns / 10)
    all.push_back(fmt::format("{} of the excess of '{}' is in waits that were not looked at",
                              format_share(unseen_ns / excess_ns), name));
  return all;
}

std::vector<Column> place_columns() {
  return {{"name", Style::text, "Name"},
          {"cause", Style::text, "Cause"},
          {"excess_share", Style::share, "Of the excess"},
          {"count", Style::amount, "Calls"},
          {"max_ns", Style::duration, "Worst"},
          {"where", Style::text, "Scope"},
          {"function", Style::text, "Function"},
          {"wait", Style::text, "Wait"},
          {"object", Style::text, "Object"},
          {"holder_name", Style::text, "Held by"},
          {"location", Style::text, "Location"},
          {"share", Style::share},
          {"excess_ns", Style::duration},
          {"examined", Style::amount},
          {"above_p99", Style::amount}};
}

Row place_row(const Session& session, const TailPlaces& all, const TailPlace& place) {
  const auto share = [](double part, double whole) { return whole > 0 ? Cell(part / whole) : Cell(); };
  const auto rounded = [](double amount) { return Cell(std::int64_t{std::llround(amount)}); };
  return {session.name(place.worst.name).text,
          cause_names.at(index_of(place.cause)),
          share(place.excess_ns, all.excess_ns),
          rounded(place.calls),
          place.worst.outlier.duration_ns,
          place.where ? Cell(session.name(*place.where).text) : Cell(),
          cell_unless_empty(place.function),
          cell_unless_empty(place.wait),
          cell_unless_empty(place.object.value_or("")),
          cell_unless_empty(place.holder_name.value_or("")),
          cell_unless_empty(place.location),
          share(place.calls, static_cast<double>(all.tail.calls)),
          rounded(place.excess_ns),
          all.tail.examined,
          all.tail.calls};
}

}  // namespace cs::query
