// The long sessions on which reports and the dashboard are timed. CYCLESCOPE_BENCH_SCALE=0.1 makes them a
// tenth as long.
#pragma once

#include "support/sandbox.hpp"

namespace cs::bench {

// These write the sandbox's session, which goes when the sandbox does. If the disk has no room for it, they
// print that and return false.
bool record_billion_calls(const test::Sandbox& box);
bool write_day(const test::Sandbox& box);

qint64 scaled(qint64 amount);
bool has_room(const test::Sandbox& box, qint64 bytes);

// A session, and the program that reads it.
struct TimedSession {
  QString file = test::Sandbox::session;
  QString program = "cyclescope";
};
struct TimedTable {
  const char* name = "";
  QStringList arguments;
  int target_ms = 150;
  // The filter is completed with the id of the session's first thread.
  bool by_thread = false;
};

// The tables that read only summaries, and the first rows of the long ones.
std::vector<TimedTable> usual_tables(const QString& scope, int target_of_scopes_and_worst_ms);
// Of each table, for the whole session and for ranges of every size. `earlier` is an earlier build's session
// of the same program.
void print_report_times(const test::Sandbox& box, const std::vector<TimedTable>& tables,
                        const TimedSession& session = {}, const std::optional<TimedSession>& earlier = {});

}  // namespace cs::bench
