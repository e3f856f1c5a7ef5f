// The sessions in the library.
#pragma once

#include "model/table.hpp"
#include "query/checks.hpp"

namespace cs::query {

inline constexpr std::size_t short_commit_digits = 7;

// What tells one run of a program from another.
struct RunSummary {
  std::string main_scope;  // or the leading turns; empty if there are neither
  std::optional<Nanos> p99_ns;
  std::optional<Nanos> max_ns;
  std::vector<CheckResult> budgets;
  std::string commit;

  // A broken budget counts for more than one that cannot be checked. It is empty with no budgets.
  [[nodiscard]] std::optional<CheckResult::Outcome> verdict() const;
};

// The caller must hold a snapshot.
RunSummary summary_of_run(Session& session);

// A row for each, the newest first. One that is being recorded has the id of its recorder's process.
Table library_table();

}  // namespace cs::query
