// The tables about the distribution of one name's durations, and its slow end.
#include "model/units.hpp"
#include "query/table_writers.hpp"
#include "query/worst.hpp"

#include <cmath>

namespace cs::query {
namespace {

Measure measure_of(const std::optional<Name>& name) {
  return name && name->kind == NameKind::event_type ? Measure::event_costs : Measure::calls;
}

void note_folded(TableJob& job, const std::optional<Name>& only, std::string_view consequence) {
  std::int64_t count = 0;
  for (const Fold& fold : job.session.folds(job.question.range))
    count += !only || fold.name == only->id ? fold.count : 0;
  if (count > 0)
    job.notices.push_back(
        fmt::format("a full ring folded {}; {}", format_count_of(count, "call"), consequence));
}

// Durations are whole nanoseconds, so the edges are too.
Nanos edge_at(Histogram::Bin bin) {
  return static_cast<Nanos>(std::ceil(std::min(Histogram::low_edge(bin), static_cast<double>(end_of_time))));
}

}  // namespace

void write_histogram(TableJob& job) {
  const std::optional<Name> name = job.named({NameKind::scope, NameKind::event_type});
  if (!name) throw Error("the histogram needs a scope or an event type; give it with --name");
  job.widen_range();
  note_folded(job, name, "the histogram leaves them out");
  const DurationSummary summary =
      durations_in(job.session, Series::of(measure_of(name), name->id), job.question.range);

  const Histogram::Bin bins_per_row = job.question.for_people ? Histogram::bins_per_doubling / 4 : 1;
  std::map<Histogram::Bin, std::int64_t> counts;
  std::int64_t highest = 1;
  for (const Histogram::Entry& entry : summary.histogram.entries()) {
    highest = std::max(highest, counts[entry.bin / bins_per_row * bins_per_row] += entry.count);
  }
  std::vector<Column> columns{{"low_ns", Style::duration, "From"},
                              {"high_ns", Style::duration, "Below"},
                              {"count", Style::amount, "Count"}};
  if (job.question.for_people) columns.push_back({"bar", Style::text, "Log scale"});
  job.sink.begin(std::move(columns));
  for (const auto& [bin, count] : counts) {
    Row row{edge_at(bin), edge_at(bin + bins_per_row), count};
    if (job.question.for_people) {
      constexpr double longest_bar = 40;
      row.emplace_back(std::string(
          static_cast<std::size_t>(std::ceil(longest_bar * std::log1p(count) / std::log1p(highest))), '#'));
    }
    job.add(std::move(row));
  }
}

void write_worst(TableJob& job) {
  const std::optional<Name> only = job.named({NameKind::scope, NameKind::event_type});
  job.widen_range();
  note_folded(job, only, "only the worst of each fold is listed, with no start or thread");
  job.sink.begin({{"name", Style::text, "Name"},
                  {"start_ns", Style::time, "Start"},
                  {"duration_ns", Style::duration, "Duration"},
                  {"thread", Style::exact, "Thread"},
                  {"on_cpu_ns", Style::duration, "On CPU", true},
                  {"preempted_ns", Style::duration, "Preempted", true},
                  {"blocked_ns", Style::duration, "Blocked", true},
                  {"page_faults", Style::amount, "Faults", true},
                  {"cause", Style::text, "Cause", true},
                  {"where", Style::text, "Where", true},
                  {"pid", Style::exact},
                  {"thread_name", Style::text, "Thread name"}});
  const std::size_t limit = job.question.limit.value_or(job.question.for_people ? 20 : 100);
  for (const WorstCall& call :
       worst_calls(job.session, measure_of(only), only ? std::optional(only->id) : std::nullopt,
                   job.question.range, limit)) {
    const ThreadId thread = call.outlier.thread;
    const bool known = !call.folded;
    job.add({job.session.name(call.name).text,
             known ? Cell(call.start_ns()) : Cell(),
             call.outlier.duration_ns,
             known ? job.tid_of(thread) : Cell(),
             {},
             {},
             {},
             {},
             {},
             {},
             known ? job.pid_of(thread) : Cell(),
             known ? job.name_of(thread) : Cell()});
  }
}

}  // namespace cs::query
