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
// Of each table, for the whole session and for ranges of every size.
void print_report_times(const test::Sandbox& box, const QString& scope);

}  // namespace cs::bench
