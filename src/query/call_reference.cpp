#include "query/call_reference.hpp"

#include "base/text.hpp"

#include <charconv>

namespace cs::query {
namespace {

TimeRange parse_reference(std::string_view reference) {
  const std::vector<std::string_view> parts = split(reference, ':');
  const auto number = [&](std::size_t place) {
    Nanos value_ns = -1;
    if (parts.size() == 2) {
      const char* end = parts[place].data() + parts[place].size();
      if (std::from_chars(parts[place].data(), end, value_ns).ptr != end) value_ns = -1;
    }
    if (value_ns < 0 || value_ns >= end_of_time / 2)
      throw Error("a call is given as START_NS:DURATION_NS, not '{}'", reference);
    return value_ns;
  };
  return {number(0), number(0) + number(1)};
}

}  // namespace

std::string reference_to(const Outlier& call) {
  return fmt::format("{}:{}", call.end_ns - call.duration_ns, call.duration_ns);
}

WorstCall call_referred_to(Session& session, std::string_view reference) {
  const TimeRange during = parse_reference(reference);
  const TimeRange end{during.to, during.to + 1};
  std::optional<WorstCall> found;
  const auto offer = [&](NameId name, const Outlier& call) {
    if (!found && call.end_ns == during.to && call.duration_ns == during.length()) found = {name, call};
  };
  for (const Measure measure : {Measure::calls, Measure::pools}) {
    for_each_duration(session, measure, std::nullopt, end, offer);
    // A summary still lists its slowest calls once their detail has been dropped.
    for (int level = 0; level < store::level_count && !found; ++level) {
      session.for_each_summary(store::Bucket::at(during.to, level), measure,
                               [&](NameId name, const DurationSummary& summary) {
                                 for (const Outlier& call : summary.outliers) offer(name, call);
                               });
    }
    if (found) return *found;
  }
  throw Error("'{}' has no call {}; {}", session.path().string(), reference,
              session.has_detail(end) ? "it may be in another recording" : "--max-size may have dropped it");
}

}  // namespace cs::query
