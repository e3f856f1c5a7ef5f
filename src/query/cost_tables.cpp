// The tables with a row for each scope or event type.
#include "base/units.hpp"
#include "query/call_tree.hpp"
#include "query/counted_columns.hpp"
#include "query/table_writers.hpp"
#include "store/schema.hpp"

#include <cmath>

namespace cs::query {
namespace {

// The dearest first, and among equals by name.
template <typename Stats, typename Cost>
auto by_cost(const Session& session, const std::map<NameId, Stats>& stats, const std::optional<Name>& only,
             Cost cost) {
  std::vector<std::pair<const Name*, const Stats*>> rows;
  for (const auto& [id, figures] : stats) {
    if (!only || only->id == id) rows.emplace_back(&session.name(id), &figures);
  }
  std::sort(rows.begin(), rows.end(), [&](const auto& a, const auto& b) {
    const Nanos cost_a = cost(*a.second);
    const Nanos cost_b = cost(*b.second);
    return cost_a != cost_b ? cost_a > cost_b : a.first->text < b.first->text;
  });
  return rows;
}

std::vector<Column> scope_columns() {
  return {{"name", Style::text, "Name"},
          {"count", Style::amount, "Calls"},
          {"total_ns", Style::duration, "Total"},
          {"self_ns", Style::duration, "Self"},
          {"busy_ns", Style::duration},
          {"mean_ns", Style::duration, "Mean"},
          {"stddev_ns", Style::duration},
          {"min_ns", Style::duration},
          {"p50_ns", Style::duration, "p50"},
          {"p90_ns", Style::duration},
          {"p99_ns", Style::duration, "p99"},
          {"p999_ns", Style::duration, "p99.9"},
          {"max_ns", Style::duration, "Worst"},
          {"mean_clock_cycles", Style::amount},
          {"max_clock_cycles", Style::amount},
          {"unfinished", Style::amount, "Open", true},
          {"folded", Style::amount, "Folded", true},
          {"file", Style::text},
          {"line", Style::exact}};
}

Row scope_row(const Name& name, const ScopeStats& scope, std::optional<double> hz) {
  const DurationSummary& detail = scope.detailed;
  const std::optional<double> mean_ns = scope.mean_ns();
  const std::optional<Nanos> max_ns = scope.max_ns();
  return {name.text,
          scope.count(),
          scope.total_ns(),
          scope.self_ns(),
          cell(scope.busy_ns()),
          cell(mean_ns),
          cell(detail.stddev()),
          cell(scope.min_ns()),
          cell(detail.percentile(Percentile::p50)),
          cell(detail.percentile(Percentile::p90)),
          cell(detail.percentile(Percentile::p99)),
          cell(detail.percentile(Percentile::p999)),
          cell(max_ns),
          hz && mean_ns ? Cell(*mean_ns * *hz / second) : Cell(),
          hz && max_ns ? cell(std::optional<Number>(std::round(to_seconds(*max_ns) * *hz))) : Cell(),
          scope.unfinished,
          scope.folded.count,
          cell_unless_empty(name.file),
          name.line == 0 ? Cell() : Cell(std::int64_t{name.line})};
}

Nanos time_in(const ScopeStats& stats) { return stats.busy_ns().value_or(stats.total_ns()); }

}  // namespace

void write_scopes(TableJob& job) {
  const std::optional<Name> only = job.named({NameKind::scope});
  const Question& question = job.question;
  const CallFilter filter = question.filter();
  const std::optional<NameId> id = only ? std::optional(only->id) : std::nullopt;
  filter.any() ? job.prepare_to_decode(std::nullopt, !filter.tags.empty()) : job.widen_range();
  const std::map<NameId, ScopeStats> stats = filter.any()
                                                 ? scope_stats_where(job.session, question.range, filter, id)
                                                 : scope_stats(job.session, question.range);
  const std::optional<double> hz = number_in(job.session.info(store::info_key::clock_hz));

  const CountedColumns counted(job.session, question.formulas, question.range, filter);
  const std::size_t unfinished_place = Table(scope_columns()).find_column("unfinished").value();
  std::vector<Column> columns = scope_columns();
  counted.add_columns(columns);
  columns.push_back({"running_ns", Style::duration, "Running", true});
  job.sink.begin(std::move(columns));
  for (const auto& [name, scope] : by_cost(job.session, stats, only, time_in)) {
    Row row = scope_row(*name, *scope, hz);
    // The tags of a call are known only once it has ended.
    if (!filter.tags.empty()) row.at(unfinished_place).emplace<std::monostate>();
    counted.add_cells(name->id, *scope, row);
    // Younger calls come and go between two commits.
    row.emplace_back();
    if (scope->running_ns >= 100 * millisecond) row.back() = scope->running_ns;
    job.add(std::move(row));
  }
}

void write_tree(TableJob& job) {
  const std::optional<Name> only = job.named({NameKind::scope});
  job.prepare_to_decode(std::nullopt, false);
  const std::optional<double> hz = number_in(job.session.info(store::info_key::clock_hz));
  Table header(scope_columns());
  const std::size_t unfinished_place = header.find_column("unfinished").value();
  std::vector<Column>& columns = header.columns;
  columns.insert(columns.end(), {{"depth", Style::exact}, {"path", Style::text}});
  job.sink.begin(std::move(columns));
  std::vector<NameId> path;
  for (const TreeRow& node : call_tree(job.session, job.question.range, job.question.threads)) {
    path.resize(node.depth);
    path.push_back(node.name);
    if (only && std::find(path.begin(), path.end(), only->id) == path.end()) continue;
    Row row = scope_row(job.session.name(node.name), node.stats, hz);
    if (job.question.for_people) row[0] = std::string(2 * node.depth, ' ') + plain_text(row[0]);
    row.at(unfinished_place).emplace<std::monostate>();
    std::string text;
    for (const NameId name : path) text += (text.empty() ? "" : ";") + job.session.name(name).text;
    row.insert(row.end(), {std::int64_t{node.depth}, text});
    job.add(std::move(row));
  }
}

void write_event_types(TableJob& job) {
  const std::optional<Name> only = job.named({NameKind::event_type});
  if (is_thinned(job.session, job.question.range)) job.widen_range();
  const std::map<NameId, EventTypeStats> stats = event_type_stats(job.session, job.question.range);
  job.sink.begin({{"type", Style::text, "Type"},
                  {"count", Style::amount, "Events"},
                  {"mean_cost_ns", Style::duration, "Mean cost"},
                  {"p50_cost_ns", Style::duration, "p50 cost"},
                  {"p99_cost_ns", Style::duration, "p99 cost"},
                  {"max_cost_ns", Style::duration, "Worst cost"},
                  {"total_step_ns", Style::duration, "Total steps"},
                  {"mean_step_ns", Style::duration, "Mean step"},
                  {"p99_step_ns", Style::duration},
                  {"max_step_ns", Style::duration, "Worst step"}});
  for (const auto& [name, type] :
       by_cost(job.session, stats, only, [](const EventTypeStats& s) { return s.steps.total_ns; })) {
    const auto& [costs, steps] = *type;
    job.add({name->text, type->count(), cell(costs.mean()), cell(costs.percentile(Percentile::p50)),
             cell(costs.percentile(Percentile::p99)), cell(costs.max()),
             steps.count == 0 ? Cell() : Cell(steps.total_ns), cell(steps.mean()),
             cell(steps.percentile(Percentile::p99)), cell(steps.max())});
  }
}

}  // namespace cs::query
