// Where a call's time went, as its thread's scheduler saw it.
#pragma once

#include "query/call_search.hpp"
#include "query/routes.hpp"
#include "query/steal.hpp"

namespace cs::query {

// The three times add up to the call's duration, with `span_queued_ns` if there is one. What was not measured
// is missing.
struct Breakdown {
  std::optional<Nanos> on_cpu_ns;
  std::optional<Nanos> preempted_ns;
  std::optional<Nanos> blocked_ns;
  std::optional<std::int64_t> page_faults;
  std::optional<std::int64_t> migrations;
  Nanos in_faults_ns = 0;                 // the most of `on_cpu_ns` that the faults are taken to explain
  std::int64_t waits = 0;                 // times that it blocked
  std::optional<Nanos> span_queued_ns{};  // outside its stretches, for a span that has some
  Stretch most_preempted{};
  std::string why_unknown;
  bool is_stolen = false;  // `preempted_ns` is time that the hypervisor took
};

class Breakdowns {
 public:
  explicit Breakdowns(Session& session);

  // Uses the kernel's records, or else a counted call's own counts.
  Breakdown of(const FoundCall& found);
  [[nodiscard]] const Steals& steals() const { return steals_; }

 private:
  [[nodiscard]] std::string why_no_records(ThreadId thread, TimeRange during);
  Breakdown from_records(std::span<const Stretch> stretches);
  [[nodiscard]] std::optional<Breakdown> from_counts(const FoundCall& found) const;

  Session& session_;
  Routes routes_{session_};
  std::string no_records_;
  bool has_detachments_;
  Steals steals_{session_};
};

// The probe took page faults of its own until then. It is 0 if it took none.
Nanos probe_faults_until_ns(Session& session);

// Whether the kernel stopped giving records of some process.
bool has_detachments(Session& session);

// Why the session has no context switches and page faults, with the fix. Empty if it has them.
std::string why_no_causes(Session& session);

}  // namespace cs::query
