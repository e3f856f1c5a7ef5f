#include "query/digest.hpp"

#include "base/units.hpp"

#include "model/losses.hpp"
#include "query/timeline.hpp"
#include "query/turns.hpp"
#include "store/schema.hpp"

#include <cmath>
#include <csignal>
#include <cstring>

namespace cs::query {
namespace {

std::optional<std::int64_t> integer_in(const Cell& cell) {
  const auto* integer = std::get_if<std::int64_t>(&cell);
  return integer == nullptr ? std::nullopt : std::optional(*integer);
}

}  // namespace

std::string Digest::describe_work() const {
  return turns > 0 ? format_count_of(turns, "turn") : format_count_of(progress.calls, "call");
}

std::string Digest::describe_losses() const {
  std::array<std::int64_t, 3> counts{};
  for (const Loss& loss : losses) {
    std::int64_t& count = counts.at(index_of(losses::severity_of(loss.kind)));
    count = std::min(count + loss.count, end_of_time);
  }
  const auto [lost, late, thinned] = counts;
  return format_amount(static_cast<double>(lost)) + (imported ? " skipped" : " lost") +
         (thinned == 0 ? "" : ", " + format_amount(static_cast<double>(thinned)) + " thinned") +
         (late == 0 ? "" : ", " + format_count_of(late, "late sample"));
}

std::string Digest::state() const {
  if (progress.state == store::SessionState::recording) return paused ? "paused" : "recording";
  if (progress.state == store::SessionState::ended_early) return "ended early";
  if (imported) return "imported";
  if (lead_in_ns) return "an excerpt";
  if (stopped) return "stopped";
  if (signal) {
    const bool asked = *signal == SIGINT || *signal == SIGTERM || *signal == SIGKILL || *signal == SIGHUP;
    return fmt::format("{} ({})", asked ? "ended by a signal" : "crashed",
                       strsignal(static_cast<int>(*signal)));
  }
  return exit_status.value_or(0) == 0 ? "ended"
                                      : fmt::format("exited with status {}", exit_status.value_or(0));
}

Digest digest_of(Session& session) {
  namespace key = store::info_key;
  const auto text = [&](const char* name) { return plain_text(session.info(name)); };
  Digest digest{
      text(key::command),
      text(key::start_time),
      text(key::notes),
      session.progress(),
      integer_in(session.info(key::exit_status)),
      integer_in(session.info(key::signal)),
      text(key::ended_by) == "stop" || text(key::ended_by) == "duration",
      number_in(session.info(key::clock_hz)),
      integer_in(session.info(key::interval_ns)).value_or(0),
      session.size_bytes(),
      session.losses(),
      !session.gaps(Gap::Kind::pause, {std::max<Nanos>(session.progress().end_ns - 1, 0), end_of_time})
           .empty()};
  digest.imported = !text(key::imported_from).empty();
  digest.axis = Axis::of(session);
  if (digest.progress.calls == 0) {
    for (const auto& [pool, stats] : scope_stats(session, {}, NameKind::pool)) digest.turns += stats.count();
  }
  digest.lead_in_ns = integer_in(session.info(key::excerpt_lead_in_ns));
  digest.folder = text(key::directory);
  if (digest.title.empty()) digest.title = std::filesystem::path(text(key::imported_from)).filename();
  if (digest.title.empty())
    digest.title = text(key::target) == "machine" ? "The whole machine" : session.path().stem().string();
  return digest;
}

std::optional<NameId> leading_scope(Session& session, NameKind kind) {
  std::optional<NameId> leader;
  Nanos most_ns = -1;
  for (const auto& [name, stats] : scope_stats(session, {}, kind)) {
    // One call has no distribution to show, so a scope around the whole program gives way to any other.
    const Nanos time_ns = stats.count() > 1 ? stats.busy_ns().value_or(stats.total_ns()) + 1 : 0;
    if (time_ns > most_ns) leader = name;
    most_ns = std::max(most_ns, time_ns);
  }
  return leader;
}

std::vector<std::optional<double>> sparkline(Session& session, int columns) {
  const TimeRange range = session.progress().range();
  std::vector<std::optional<double>> heights(static_cast<std::size_t>(columns));
  const auto raise = [&](Nanos time_ns, double height) {
    const double place =
        static_cast<double>(std::clamp<Nanos>(time_ns, 0, range.to - 1)) / static_cast<double>(range.to);
    std::optional<double>& column =
        heights.at(std::min(static_cast<std::size_t>(place * columns), heights.size() - 1));
    column = std::max(column.value_or(height), height);
  };
  Timelines timelines(session);
  const View view{range, 2 * columns};
  double floor = 0;
  std::optional<NameId> leader = leading_scope(session);
  if (!leader) leader = leading_turns(session);
  if (leader) {
    floor = INFINITY;
    const Series series = Series::of(store::measure_of(session.name(*leader).kind), *leader);
    for (const DurationPoint& point : timelines.durations(series, view).points) {
      raise(point.worst.end_ns, std::log1p(point.worst.duration_ns));
      floor = std::min(floor, std::log1p(point.p50_ns.value_or(point.worst.duration_ns)));
    }
  } else if (!session.counters().empty()) {
    for (const ValuePoint& point : timelines.values(CounterId{0}, view).points) {
      if (point.mean) raise(point.during.to, point.max);
    }
  }
  const double ceiling = std::max_element(heights.begin(), heights.end())->value_or(0);
  for (std::optional<double>& height : heights) {
    if (height) height = ceiling > floor ? std::clamp((*height - floor) / (ceiling - floor), 0.0, 1.0) : 0;
  }
  return heights;
}

}  // namespace cs::query
