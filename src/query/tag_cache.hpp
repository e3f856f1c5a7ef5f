// What an interactive reader keeps between its questions about tags, since each answer decodes calls.
#pragma once

#include "query/listings.hpp"
#include "query/tables.hpp"
#include "query/tag_estimate.hpp"

namespace cs::query {

// A question that decodes calls is answered for as much of the end of its range as holds about
// `most_calls_by_tag`.
struct DecodablePart {
  TimeRange range;
  Notices notices;  // what a statistic by tag over `range` leaves out
};
DecodablePart decodable_part(Session& session, NameId scope, TimeRange range,
                             std::optional<std::int64_t> most_calls = most_calls_by_tag);

// For one session. Each answer is kept until another is asked for, or the calls of its range change.
class TagCache {
 public:
  [[nodiscard]] const std::shared_ptr<Suspects>& suspects() const { return suspects_; }
  const TagAnalysis& analysis(Session& session, NameId scope, TimeRange range);
  // It keeps only when each passing call ended, and so decodes just the page's own stretch as a listing
  // scrolls.
  ListingPage page_of_calls(Session& session, NameId scope, TimeRange range, const CallFilter& filter,
                            const PageWanted& wanted);

 private:
  struct Key {
    NameId scope{};
    TimeRange range;  // as far as it has been recorded
    std::vector<TimeRange> unthinned;
    CallFilter filter;
    bool operator==(const Key&) const = default;
  };
  static Key key_for(Session& session, NameId scope, TimeRange range, const CallFilter& filter);

  std::shared_ptr<Suspects> suspects_ = std::make_shared<Suspects>();
  std::optional<Key> analysis_key_;
  TagAnalysis analysis_;
  std::optional<Key> ends_key_;
  std::vector<Nanos> ends_ns_;  // in order
};

}  // namespace cs::query
