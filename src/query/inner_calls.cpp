#include "query/inner_calls.hpp"

#include "query/call_search.hpp"
#include "store/path_totals.hpp"

namespace cs::query {
namespace {

// It takes calls backwards, in which order a call comes before its children, so its path is known when they
// come. Recursion is followed only so deep. Below that, a call adds to the count of the one around it that
// has its name, and its children take its place.
class InnerPaths {
 public:
  struct InnerCall {
    NameId name{};
    std::uint32_t depth = 0;
    Nanos start_ns = 0;
    Nanos duration_ns = 0;
  };

  void add(const InnerCall& call) {
    while (!open_.empty() &&
           (open_.back().call.depth >= call.depth || open_.back().call.start_ns > call.start_ns)) {
      *open_.back().innermost = open_.back().outer_node;
      open_.pop_back();
    }
    std::size_t& innermost = !open_.empty() && open_.back().call.name == call.name ? *open_.back().innermost
                                                                                   : innermost_[call.name];
    if (open_.size() >= store::PathTotals::max_depth && innermost != paths.root) {
      ++paths[innermost].calls;
      return;
    }
    const std::size_t node = paths.child(open_.empty() ? paths.root : open_.back().node, call.name);
    paths[node] = {paths[node].calls + 1, paths[node].total_ns + call.duration_ns, call.start_ns};
    open_.push_back({call, node, &innermost, std::exchange(innermost, node)});
  }

  InnerCalls paths;

 private:
  struct Open {
    InnerCall call;
    std::size_t node = 0;
    std::size_t* innermost = nullptr;
    std::size_t outer_node = 0;  // the innermost of its name before it came
  };

  std::vector<Open> open_;
  std::unordered_map<NameId, std::size_t> innermost_;  // the node of each name that is open, or else the root
};

// Of the thread's calls that ended in `during` and began from `begun_ns` on. `time_of(const Call&)` says how
// much of each counts, or nothing to leave it out.
template <typename TimeOf>
std::optional<InnerCalls> add_up_calls(Session& session, ThreadId thread, TimeRange during, Nanos begun_ns,
                                       TimeOf time_of) {
  store::Chunks chunks = session.chunks_in({during.from, during.to + 1});
  std::erase_if(chunks, [&](const Session::ChunkPlace& place) { return place.thread != thread; });
  if (store::calls_in(chunks) > most_inner_calls) return std::nullopt;

  InnerPaths inner;
  std::vector<InnerPaths::InnerCall> calls;
  std::reverse(chunks.begin(), chunks.end());
  for (const Session::ChunkPlace& place : chunks) {
    for_each_call_inside(session, place, {begun_ns, during.to + 1}, [&](const Call& call) {
      if (call.span || call.moved || call.start_ns < begun_ns || call.end_ns() < during.from) return;
      if (const std::optional<Nanos> time_ns = time_of(call))
        calls.push_back({call.name, call.depth, call.start_ns, *time_ns});
    });
    for (; !calls.empty(); calls.pop_back()) inner.add(calls.back());
  }
  return std::move(inner.paths);
}

std::optional<Nanos> time_on_route(const Call& call, const Route& route) {
  std::optional<Nanos> time_ns;
  const TimeRange during{call.start_ns, call.end_ns()};
  for_each_touching(route.stretches, call.thread, {during.from, during.to + 1}, [&](const Stretch& stretch) {
    time_ns = time_ns.value_or(0) + std::max<Nanos>(stretch.during.within(during).length(), 0);
  });
  return time_ns;
}

}  // namespace

std::optional<InnerCalls> calls_along(Session& session, const Call& call, const Route& route) {
  // Stretches are gone through one by one, so they must be few.
  constexpr std::size_t most_stretches = 256;
  if (!route.is_known() || route.entered.size() > most_stretches) return std::nullopt;
  if (!route.queued_ns) {
    const std::uint32_t least_depth = call.span ? call.depth : call.depth + 1;
    return add_up_calls(session, call.thread, {call.start_ns, call.end_ns()}, call.start_ns,
                        [least_depth](const Call& inner) {
                          return inner.depth >= least_depth ? std::optional(inner.duration_ns) : std::nullopt;
                        });
  }
  InnerCalls all;
  for (const Stretch& stretch : route.entered) {
    std::optional<InnerCalls> paths =
        add_up_calls(session, stretch.thread, stretch.during, stretch.during.from,
                     [&route](const Call& inner) { return time_on_route(inner, route); });
    if (!paths) return std::nullopt;
    std::vector<std::size_t> nodes{InnerCalls::root};
    paths->for_each(ran_first, [&](NameId name, std::uint32_t depth, const InnerTotals& totals) {
      nodes.resize(depth + 1);
      InnerTotals& sum = all[nodes.emplace_back(all.child(nodes.back(), name))];
      sum = {sum.calls + totals.calls, sum.total_ns + totals.total_ns,
             sum.calls == 0 ? totals.first_ns : sum.first_ns};
    });
  }
  return all;
}

std::optional<InnerCalls> calls_within(Session& session, ThreadId thread, TimeRange during) {
  return add_up_calls(session, thread, during, during.from,
                      [](const Call& call) { return std::optional(call.duration_ns); });
}

std::optional<InnerCalls> calls_ending_within(Session& session, ThreadId thread, TimeRange during) {
  return add_up_calls(session, thread, during, 0, [during](const Call& call) {
    return std::optional(call.end_ns() - std::max(call.start_ns, during.from));
  });
}

}  // namespace cs::query
