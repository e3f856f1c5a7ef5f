// Why a call was slow: what explains most of its excess over the median, in which scope, and at which line.
#pragma once

#include "query/breakdown.hpp"
#include "query/call_paths.hpp"
#include "query/culprit.hpp"
#include "query/tag_analysis.hpp"

namespace cs::query {

enum class Cause : std::uint8_t { blocked, preempted, page_faults, on_cpu, queued, unknown };
inline constexpr std::array<const char*, 6> cause_names{"blocked", "preempted", "page-faults",
                                                        "on-cpu",  "queued",    "unknown"};

// The calls inside a call that share a name and a parent.
struct InnerScope {
  NameId name{};
  std::uint32_t depth = 0;  // 0 for children
  std::int64_t calls = 0;
  Nanos total_ns = 0;
  Nanos typical_ns = 0;  // in a typical call of the outer scope
  bool holds_excess = false;
};

// The calls that one thread made while a span was queued, or during one with no stretches. They may have
// nothing to do with it.
struct Meanwhile {
  ThreadId thread{};
  std::vector<InnerScope> calls;  // in the order of `Explanation::inside`
};

struct Explanation {
  WorstCall call;
  std::optional<Nanos> median_ns;
  Breakdown breakdown;
  Breakdown typical;
  Cause cause = Cause::unknown;
  std::optional<NameId> where;
  std::vector<InnerScope>
      inside;  // each before its children, and siblings in the order in which they first ran
  std::vector<Sample> counts;
  std::string brief;  // "blocked 5.16 ms in load_weights"
  std::string line;   // "5.21 ms, 127× the median: blocked 5.16 ms in load_weights"
  Tags tags;
  std::optional<Suspect> suspect;  // one of those tags; `line` ends with it
  Culprit culprit;
  Route route{};
  std::vector<Meanwhile> meanwhile{};  // of the thread that took it up, or else its first and last
  std::string meanwhile_wait{};        // "slept 40.1 ms in f (a.c:3)": of the former, if it was in no scope
};

// The calls above p99.
struct Tail {
  std::int64_t calls = 0;
  std::int64_t examined = 0;  // spread evenly among them
  std::array<std::int64_t, cause_names.size()> by_cause{};
};

// Medians are those of the whole session, so a call has one explanation whatever the range. For one snapshot.
class Explainer {
 public:
  // A reader that makes many of these keeps `suspects` between them.
  explicit Explainer(Session& session, std::shared_ptr<Suspects> suspects = std::make_shared<Suspects>())
      : session_(session), breakdowns_(session), culprits_(session), suspects_(std::move(suspects)) {}

  Explanation explain(const WorstCall& call);
  // Of a scope, or of turns. It decodes about `most_calls`.
  Tail tail(NameId scope, TimeRange range, std::int64_t most_calls);
  // For a caller that has the summary of the range already.
  Tail tail(NameId scope, TimeRange range, std::int64_t most_calls, const DurationSummary& all);
  // The same, and it gives `visit` the cause, the scope and the culprit of each call that it examines, with
  // the number of the tail's calls that it stands for.
  Tail explain_tail(NameId scope, TimeRange range, std::int64_t most_calls,
                    const std::function<void(const Explanation&, double)>& visit);

 private:
  struct Usual {
    std::optional<Nanos> median_ns;
    std::optional<std::vector<FoundCall>> calls{};  // a few next to the median
    std::optional<Breakdown> breakdown{};
    std::optional<CallPaths<std::vector<Nanos>>> paths{};  // the time at each, in those calls that entered it
  };

  Usual& usual(NameId name);
  const std::vector<FoundCall>& typical_calls(NameId name);
  CallPaths<std::vector<Nanos>>& typical_paths(NameId name);
  Breakdown typical_for(const Call& call);
  void look_inside(const Call& call, Explanation& result);
  void look_at_both_ends(const Call& call, Explanation& result);
  void look_at_queue(const Call& call, Explanation& result);
  Explanation place_of(const FoundCall& found);
  std::vector<FoundCall> calls_of_tail(NameId scope, TimeRange range, std::int64_t most_calls,
                                       const DurationSummary& all, Tail& tail);
  [[nodiscard]] Series series_of(NameId scope) const;
  PartOfCall part_of(const Call& call, Nanos time_ns, std::optional<Nanos> typical_ns);
  Culprit waits_of(const Call& call, Nanos blocked_ns, std::optional<Nanos> typical_ns, bool follow);
  void find_cause(const FoundCall& found, Explanation& result, bool follow);
  void find_culprit(const Call& call, Explanation& result);
  void explain_stall(Explanation& result);
  void put_in_words(Explanation& result) const;

  Session& session_;
  Breakdowns breakdowns_;
  Culprits culprits_;
  Routes routes_{session_};
  std::shared_ptr<Suspects> suspects_;
  std::map<NameId, Usual> usual_;
};

// "62% blocked, 30% on CPU, 8% preempted"
std::string describe(const Tail& tail);

}  // namespace cs::query
