#include "query/tag_cache.hpp"

#include "query/table_writers.hpp"

namespace cs::query {

DecodablePart decodable_part(Session& session, NameId scope, TimeRange range,
                             std::optional<std::int64_t> most_calls) {
  Table no_rows;
  TableJob job{session, {.range = range, .most_calls = most_calls}, no_rows, {}};
  job.prepare_to_decode(scope, true);
  return {job.question.range, std::move(job.notices)};
}

TagCache::Key TagCache::key_for(Session& session, NameId scope, TimeRange range, const CallFilter& filter) {
  range = range.within(session.progress().range());
  return {scope, range, unthinned_parts(session, range), filter};
}

const TagAnalysis& TagCache::analysis(Session& session, NameId scope, TimeRange range) {
  if (Key key = key_for(session, scope, range, {}); key != analysis_key_) {
    analysis_ = analyse_tags(session, range, scope);
    analysis_key_ = std::move(key);
  }
  return analysis_;
}

ListingPage TagCache::page_of_calls(Session& session, NameId scope, TimeRange range, const CallFilter& filter,
                                    const PageWanted& wanted) {
  if (Key key = key_for(session, scope, range, filter); key != ends_key_) {
    std::vector<Nanos> ends_ns;
    for_each_call_where(session, range, filter, [&](const Call& call, CallPlace) {
      if (call.name == scope) ends_ns.push_back(call.end_ns());
    });
    std::ranges::sort(ends_ns);
    ends_ns_ = std::move(ends_ns);
    ends_key_ = std::move(key);
  }
  const std::int64_t all_rows = std::ssize(ends_ns_);
  const std::int64_t rows = all_rows <= wanted.whole_up_to ? all_rows : std::min(wanted.rows, all_rows);
  if (rows == 0) return {Table(call_columns()), 0, all_rows};
  const auto first =
      ends_ns_.begin() + std::clamp<std::int64_t>(wanted.first_row.value_or(all_rows), 0, all_rows - rows);
  // Calls before the page may have ended at the same instant as its first.
  const std::int64_t to_skip = first - std::ranges::lower_bound(ends_ns_, *first);
  ListingPage page =
      page_of_calls_where(session, scope, {*first, first[rows - 1] + 1}, filter, {to_skip, rows});
  page.first_row = first - ends_ns_.begin();
  page.all_rows = all_rows;
  return page;
}

}  // namespace cs::query
