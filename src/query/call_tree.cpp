#include "query/call_tree.hpp"

#include "query/call_paths.hpp"

namespace cs::query {
namespace {

struct PathTotals {
  DurationAccumulator calls;
  Nanos total_ns = 0;
};

void add_chunk(Session& session, const Session::ChunkPlace& place, TimeRange range,
               CallPaths<PathTotals>& paths) {
  constexpr std::size_t max_depth = store::Chunk::max_open_names;
  std::vector<std::size_t> open{CallPaths<PathTotals>::root};
  for (const NameId name : session.chunk(place.id)->open_names)
    open.push_back(paths.child(open.back(), name));
  const auto parent_at = [&](std::uint32_t depth) {
    return open[std::min<std::size_t>(depth, open.size() - 1)];
  };
  session.walk(
      place,
      [&](const Call& call) {
        if (!range.contains(call.end_ns())) return;
        PathTotals& totals = paths[paths.child(call.span ? paths.root : parent_at(call.depth), call.name)];
        totals.calls.add(call);
        totals.total_ns += call.duration_ns;
      },
      store::Ignore(),
      [&](NameId name, Nanos, std::uint32_t depth) {
        if (depth >= max_depth) return;
        open.resize(std::min<std::size_t>(depth + 1, open.size()));
        open.push_back(paths.child(open.back(), name));
      });
}

}  // namespace

std::vector<TreeRow> call_tree(Session& session, TimeRange range, const ThreadFilter& threads) {
  CallPaths<PathTotals> paths;
  for (const Session::ChunkPlace& place : session.chunks_in(range)) {
    if (threads.passes(session.thread(place.thread))) add_chunk(session, place, range, paths);
  }
  std::vector<TreeRow> rows;
  // Paths that were only seen outside the range are left out.
  const auto drop_empty_leaves = [&](std::uint32_t next_depth) {
    while (!rows.empty() && rows.back().depth >= next_depth && rows.back().stats.count() == 0)
      rows.pop_back();
  };
  paths.for_each([](const PathTotals& a, const PathTotals& b) { return a.total_ns > b.total_ns; },
                 [&](NameId name, std::uint32_t depth, PathTotals& totals) {
                   drop_empty_leaves(depth);
                   rows.push_back({name, depth, {totals.calls.take()}});
                 });
  drop_empty_leaves(0);
  return rows;
}

TimeRange last_part_with(Session& session, TimeRange range, std::int64_t most_calls) {
  const TimeRange whole = range.within(session.progress().range());
  if (session.progress().calls <= most_calls) return range;
  Nanos length_ns = store::width_of(0);
  while (length_ns < whole.length() &&
         session.calls_near(whole.within({whole.to - 2 * length_ns, end_of_time})) <= most_calls)
    length_ns *= 2;
  return length_ns >= whole.length() ? range : TimeRange{whole.to - length_ns, range.to};
}

}  // namespace cs::query
