#include "query/call_tree.hpp"

#include "query/call_filter.hpp"
#include "query/call_paths.hpp"

namespace cs::query {
namespace {

using store::PathTally;
using store::PathTotals;

void tally_paths(Session& session, const Session::ChunkPlace& place, TimeRange range, PathTally& tally,
                 const PathTally::Cell& root) {
  std::array<const PathTally::Cell*, PathTotals::max_depth + 1> open{&root};
  std::size_t known = 0;  // the last place in `open` that is set
  const auto enter = [&](NameId name, Nanos, std::size_t depth) {
    if (depth >= PathTotals::max_depth) return;
    const PathTally::Cell& parent = *open[known = std::min(depth, known)];
    open[++known] = &tally.child(parent, name);
  };
  for (const NameId name : session.chunk(place.id)->open_names) enter(name, 0, known);
  session.walk_until(
      place, range.to,
      [&](const Call& call) {
        if (call.end_ns() >= range.from)
          tally.child(*open[call.span ? 0 : std::min<std::size_t>(call.depth, known)], call.name)
              .calls.add(call);
      },
      store::Ignore(), enter);
}

PathTotals totals_by_path(Session& session, TimeRange range, const ThreadFilter& threads) {
  PathTotals sum;
  const store::Chunks rest = store::add_path_totals(session, range, threads_among(session, threads), &sum);
  PathTally tally;
  const PathTally::Cell& root = tally.add_root();
  for (store::Pass pass(session, store::calls_in(rest)); const Session::ChunkPlace& place : rest) {
    tally_paths(session, place, range, tally, root);
    pass.advance(place.calls);
  }
  sum.merge(tally.take().at(root.root));
  return sum;
}

}  // namespace

std::vector<TreeRow> call_tree(Session& session, TimeRange range, const ThreadFilter& threads) {
  CallPaths<PathTotals::Path> paths;
  std::vector<std::size_t> nodes{paths.root};
  for (PathTotals::Path& path : totals_by_path(session, range, threads).paths)
    paths[nodes.emplace_back(paths.child(nodes[path.parent], path.name))] = std::move(path);
  std::vector<TreeRow> rows;
  // Paths that were only seen outside the range are left out.
  const auto drop_empty_leaves = [&](std::uint32_t next_depth) {
    while (!rows.empty() && rows.back().depth >= next_depth && rows.back().stats.count() == 0)
      rows.pop_back();
  };
  paths.for_each(
      [](const PathTotals::Path& a, const PathTotals::Path& b) {
        return std::pair(b.calls.total_ns, a.name) < std::pair(a.calls.total_ns, b.name);
      },
      [&](NameId name, std::uint32_t depth, PathTotals::Path& path) {
        drop_empty_leaves(depth);
        rows.push_back({name, depth, {std::move(path.calls)}});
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
