// Statistics of scopes and event types over any range: summaries in the middle, and detail only at the ends.
#pragma once

#include "store/session.hpp"

#include <map>

namespace cs::query {

using store::Measure;
using store::Series;
using store::Session;

// Everything in this folder reads within a Session::Snapshot that its caller holds.

struct ScopeStats {
  DurationSummary detailed;  // the calls that were not folded
  Fold folded;
  std::int64_t unfinished = 0;
  // The age of the scope's oldest call that is open at the end of a live session, or at a crash.
  Nanos running_ns = 0;

  // The age of the scope's oldest call that never ended. It is 0 unless the range reaches the session's end.
  Nanos open_ns = 0;

  [[nodiscard]] std::int64_t count() const { return detailed.count + folded.count; }
  [[nodiscard]] Nanos total_ns() const { return detailed.total_ns + folded.total_ns; }
  [[nodiscard]] Nanos self_ns() const { return detailed.self_ns + folded.self_ns; }
  // The total time, with recursion counted once. It is missing if the scope both recursed and was folded,
  // since a folded call does not say whether it was inside another of its scope.
  [[nodiscard]] std::optional<Nanos> busy_ns() const;
  [[nodiscard]] std::optional<double> mean_ns() const;
  [[nodiscard]] std::optional<Nanos> min_ns() const;
  [[nodiscard]] std::optional<Nanos> max_ns() const;
};

struct EventTypeStats {
  DurationSummary costs;
  DurationSummary steps;

  [[nodiscard]] std::int64_t count() const { return costs.count + costs.unmeasured; }
};

struct ThreadFilter {
  std::optional<std::int64_t> pid;
  std::optional<std::int64_t> tid;

  [[nodiscard]] bool any() const { return pid || tid; }
  [[nodiscard]] bool passes(const Thread& thread) const {
    return thread.pid == pid.value_or(thread.pid) && thread.tid == tid.value_or(thread.tid);
  }
  bool operator==(const ThreadFilter&) const = default;
};

// The smallest range around `range` that the session can answer for exactly.
TimeRange widen(Session& session, TimeRange range);

// Takes in the whole of the bucket at each end of the range, if it has its summaries and all its detail.
TimeRange whole_buckets_around(const Session& session, TimeRange range);

// Whether --max-size has dropped any of the range's detail.
bool is_thinned(const Session& session, TimeRange range);

// Returns the statistics of each scope, stall, thread's turns or pool, as `kind` says.
std::map<NameId, ScopeStats> scope_stats(Session& session, TimeRange range, NameKind kind = NameKind::scope);
void add_open_calls(Session& session, NameKind kind, TimeRange range, const ThreadFilter& threads,
                    std::map<NameId, ScopeStats>& stats);
std::int64_t folded_in(Session& session, std::optional<NameId> only, TimeRange range);
std::map<NameId, EventTypeStats> event_type_stats(Session& session, TimeRange range);

// Summarises one scope's calls, or one event type's costs or steps. It leaves out folded calls.
DurationSummary durations_in(Session& session, Series series, TimeRange range);

// Each duration of a series that ended in the range, or of every series of its measure if `only` is empty.
void for_each_duration(Session& session, Measure measure, std::optional<NameId> only, TimeRange range,
                       const std::function<void(NameId, const Outlier&)>& visit);

}  // namespace cs::query
