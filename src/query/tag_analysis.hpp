// How the durations of a scope's calls differ by the values of their tags. It decodes the calls twice.
#pragma once

#include "query/call_filter.hpp"

namespace cs::query {

// The calls of a scope that have one value of a key, or a value in one range.
struct TagGroup {
  std::string key;
  // Empty for all the texts that are too rare to list, and for the calls that lack the key.
  std::optional<TagCondition> condition;
  std::string label;
  DurationSummary calls;
  std::int64_t in_tail = 0;
  // Unbroken runs of calls with this value that hold a call of the tail.
  std::int64_t runs_in_tail = 0;
  // Of 32 periods that each hold as many of the scope's calls, those in which it is in the tail.
  int periods_in_tail = 0;
  bool is_suspect = false;  // it is far more common in the tail than overall

  // The rest is only for an estimate.
  struct Shares {
    double of_calls = 0;
    std::optional<double> of_tail;
  };
  std::optional<Shares> seen{};  // set if it holds only some of its calls: its shares of all that were seen
  bool has_max = true;           // if not, `calls` lacks the worst of them
};

// These give a group its names. The last group of a key, `is_rest`, has all the texts that are too rare to
// list.
TagGroup group_between(const std::string& key, const TagValue& lowest, const TagValue& highest, bool is_rest,
                       bool key_has_numbers);
// Of the calls that lack the key. `worst` are their slowest.
TagGroup group_without(const std::string& key, const DurationSummary& all, const DurationSummary& with_key,
                       std::vector<Outlier> worst);

// A suspect reaches the tail in at least this many runs, and as many periods.
inline constexpr int least_times_in_tail = 5;

struct ScopeTags {
  std::int64_t calls = 0;  // with tags or without
  Nanos p50_ns = 0;
  Nanos p99_ns = 0;
  std::int64_t in_tail = 0;      // longer than that
  std::vector<TagGroup> groups;  // by key, and then by value

  [[nodiscard]] double share_of(const TagGroup& group) const;
  // Empty if no call is above the p99.
  [[nodiscard]] std::optional<double> tail_share_of(const TagGroup& group) const;
};

// Of each scope that has tags, or only of one. It leaves out folded calls, and what --max-size has thinned.
// With `most_calls`, a larger range is judged by stretches that are spread evenly over it, and hold about
// that many.
struct TagAnalysis {
  std::map<NameId, ScopeTags> scopes;
  bool is_estimate = false;        // some calls of the range were not looked at
  bool is_from_subtotals = false;  // the groups' shares of the tail are estimates
};
TagAnalysis analyse_tags(Session& session, TimeRange range, std::optional<NameId> only = {},
                         std::optional<std::int64_t> most_calls = {});

// A value that is far more common in a scope's tail than among all its calls.
struct Suspect {
  TagCondition condition;
  double share = 0;
  double tail_share = 0;
  bool is_estimate = false;

  // "batch=64 is 3% of calls and 91% of the tail"
  [[nodiscard]] std::string text() const;
};

// The suspects of a whole session. Finding them decodes a million calls, or more for a scope that is rare
// among them. So a reader of a live session keeps one of these, and it looks again when the session has grown
// by a quarter.
class Suspects {
 public:
  // The strongest one that a call of the tail has. A call that was slow only by being preempted has none.
  std::optional<Suspect> of(Session& session, const WorstCall& call, const Tags& tags, Nanos preempted_ns);

 private:
  const TagAnalysis& analysis_for(Session& session, NameId scope);

  std::optional<store::Progress> as_of_;
  TagAnalysis of_all_;
  std::map<NameId, std::optional<TagAnalysis>> closer_looks_;
  std::int64_t calls_left_ = 0;  // that closer looks may still decode
};

}  // namespace cs::query
