// Answers about only some calls: those of a thread, or with a tag. They come from subtotals where the session
// has them, and from decoded calls elsewhere. Folded calls have no thread and no tags, and never pass.
#pragma once

#include "query/worst.hpp"
#include "store/streams/subtotals.hpp"
#include "store/streams/tags.hpp"

namespace cs::query {

using store::CallPlace;
using store::TagReader;

struct CallFilter {
  ThreadFilter threads;
  std::vector<TagCondition> tags{};  // all must hold

  [[nodiscard]] bool any() const { return threads.any() || !tags.empty(); }
  bool operator==(const CallFilter&) const = default;
};

// The threads that pass. It is empty if they all do.
std::optional<std::set<ThreadId>> threads_among(const Session& session, const ThreadFilter& threads);

// For each call of the chunk, whether all the conditions hold. It ends after the last call for which they do.
std::vector<bool> calls_passing(const store::ChunkTags& tags, std::span<const TagCondition> conditions);

// Calls `visit(const Call&, CallPlace)` for each call of the chunks that ended in the range and passes, in
// order within each thread, and then `visit_count(const Sample&)` with each of its counts.
template <typename Visit, typename VisitCount = store::Ignore>
void for_each_call_among(Session& session, const store::Chunks& chunks, TimeRange range,
                         const CallFilter& filter, Visit&& visit, VisitCount&& visit_count = {}) {
  TagReader reader(session);
  std::map<ThreadId, bool> last_passed;  // a call's counts may be in its thread's next chunk
  for (store::Pass pass(session, store::calls_in(chunks)); const Session::ChunkPlace& chunk : chunks) {
    pass.advance(chunk.calls);
    if (!filter.threads.passes(session.thread(chunk.thread))) continue;
    reader.forget();
    const bool all_pass = filter.tags.empty();
    const std::vector<bool> passing =
        all_pass ? std::vector<bool>() : calls_passing(reader.of_chunk(chunk.id), filter.tags);
    bool& passed = last_passed[chunk.thread];
    if (!all_pass && passing.empty() && !passed) continue;
    std::uint32_t index = 0;
    session.walk_until(
        chunk, range.to,
        [&](const Call& call) {
          passed = range.contains(call.end_ns()) && (all_pass || (index < passing.size() && passing[index]));
          if (passed) visit(call, CallPlace{chunk.id, index});
          ++index;
        },
        [&](const Sample& count) {
          if (passed) visit_count(count);
        });
  }
}

// The same for all the range's chunks.
template <typename... Visit>
void for_each_call_where(Session& session, TimeRange range, const CallFilter& filter, Visit&&... visit) {
  for_each_call_among(session, session.chunks_in(range), range, filter, visit...);
}

// How many calls the statistics of the range would have to decode, for want of subtotals.
std::int64_t calls_to_decode(Session& session, TimeRange range, const CallFilter& filter,
                             std::optional<NameId> only = {});
// It is false if the subtotals show that no call of the range passes.
bool may_any_pass(Session& session, TimeRange range, const CallFilter& filter, std::optional<NameId> only);

// An open call's tags are not known yet, so a filter by tag leaves `unfinished` at 0.
std::map<NameId, ScopeStats> scope_stats_where(Session& session, TimeRange range, const CallFilter& filter,
                                               std::optional<NameId> only = {});
DurationSummary durations_where(Session& session, NameId scope, TimeRange range, const CallFilter& filter);
bool has_counted_scopes(const Session& session);
// What the counted calls counted, for each counter of a scope.
std::map<CounterId, SampleSummary> counts_where(Session& session, TimeRange range, const CallFilter& filter);
// Of one scope or of all, slowest first.
std::vector<WorstCall> worst_calls_where(Session& session, std::optional<NameId> only, TimeRange range,
                                         const CallFilter& filter, std::size_t limit);

// The worst calls that pass, of those whose tags outlast --max-size. Some may still have their detail too.
std::vector<WorstCall> thinned_worst_calls_where(Session& session, std::optional<NameId> only,
                                                 TimeRange range, const CallFilter& filter);

// The parts of the range that have all their calls, in order. What --max-size keeps of the rest is around the
// worst calls, and would make any statistic look worse than it was.
std::vector<TimeRange> unthinned_parts(Session& session, TimeRange range);

}  // namespace cs::query
