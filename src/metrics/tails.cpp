#include "metrics/tails.hpp"

#include "metrics/selection.hpp"

namespace cs::metrics {
namespace {

constexpr std::chrono::seconds time_for_all_tails(2);
// A recorder with --max-size waits 300 ms for its readers.
constexpr std::chrono::milliseconds longest_live_snapshot(200);
constexpr std::int64_t calls_to_decode = 8'000'000;

}  // namespace

Tails examine_tails(store::Session& session, std::size_t max_names) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = Clock::now() + time_for_all_tails;
  std::vector<NameId> names;
  {
    const store::Session::Snapshot snapshot(session);
    names = Selection(session, max_names).timed;
  }

  Tails tails;
  std::multimap<Nanos, NameId, std::greater<>> by_worst;
  for (const NameId name : names) {
    const store::Session::Snapshot snapshot(session);
    const DurationSummary recent = query::durations_in(
        session, store::Series::of(store::measure_of(session.name(name).kind), name), recent_range(session));
    tails[name] = {query::tail_of(recent).count_in(recent.histogram)};
    if (tails[name].calls > 0) by_worst.emplace(recent.max().value_or(0), name);
  }

  session.keep_more_chunks();
  for (const auto& [worst_ns, name] : by_worst) {
    if (Clock::now() >= deadline) break;
    const store::Session::Snapshot snapshot(session);
    const bool is_live = session.progress().state == store::SessionState::recording;
    session.cancel_when([until = is_live ? Clock::now() + longest_live_snapshot : deadline] {
      return Clock::now() >= until;
    });
    try {
      tails[name] =
          query::Explainer(session).tail(name, recent_range(session), calls_to_decode / std::ssize(by_worst));
    } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): the tail keeps its size
    }
    session.cancel_when({});
  }
  return tails;
}

}  // namespace cs::metrics
