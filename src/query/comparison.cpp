#include "query/comparison.hpp"

#include "query/axis.hpp"
#include "query/caveats.hpp"
#include "query/counter_figures.hpp"
#include "query/noise.hpp"
#include "query/turns.hpp"

#include <cmath>

namespace cs::query {
namespace {

struct Scope {
  ScopeStats stats;
  std::vector<Block> blocks;
  bool timed = true;  // false if its session's axis is only an order
};

struct Figures {
  std::map<std::string, Scope> scopes;
  std::map<std::string, Scope> pools;
  std::vector<CounterFigures> counters;
};

std::map<std::string, Scope> scopes_of_kind(Session& session, TimeRange range, NameKind kind) {
  const bool timed = Axis::of(session).is_time();
  const std::map<NameId, ScopeStats> stats = scope_stats(session, range, kind);
  std::map<NameId, std::vector<Block>> blocks = blocks_of(session, range, stats, kind);
  std::map<std::string, Scope> scopes;
  for (const auto& [name, scope] : stats) {
    if (scope.count() > 0) scopes[session.name(name).text] = {scope, std::move(blocks[name]), timed};
  }
  return scopes;
}

bool has_calls(Session& session) {
  const Session::Snapshot snapshot(session);
  return session.progress().calls > 0;
}

Figures read(Side side, const char* label, bool with_pools, Notices& notices) {
  Figures figures;
  const Session::Snapshot snapshot(side.session);
  const TimeRange range = widen(side.session, side.range);
  for (std::string& caveat : caveats_of(side.session, fmt::format("{}: ", label)))
    notices.push_back(std::move(caveat));
  if (range != side.range)
    notices.push_back(
        fmt::format("the range {} was widened, because there is no detail at its edges", label));
  if (folded_in(side.session, std::nullopt, range) > 0)
    notices.push_back(
        fmt::format("a full ring folded calls {}; the percentiles and verdicts leave them out", label));
  figures.scopes = scopes_of_kind(side.session, range, NameKind::scope);
  if (with_pools) {
    figures.pools = scopes_of_kind(side.session, range, NameKind::pool);
    for (const std::string& caveat : caveats_of_turns(side.session))
      notices.push_back(fmt::format("{}: {}", label, caveat));
  }
  figures.counters = counter_figures(side.session, range);
  return figures;
}

Cell change(const Cell& before, const Cell& after) {
  const std::optional<double> from = number_in(before);
  const std::optional<double> to = number_in(after);
  if (!from || !to) return {};
  return from == to ? Cell(0.0) : from == 0.0 ? Cell() : Cell((*to - *from) / std::abs(*from));
}

std::vector<Column> columns() {
  std::vector<Column> all{{"name", Style::text, "Name"},   {"kind", Style::text},
                          {"unit", Style::text},           {"verdict", Style::text, "Median is"},
                          {"tail", Style::text, "p99 is"}, {"impact_ns", Style::duration, "Impact"}};
  const auto add = [&](const std::string& figure, const char* suffix, Style style, const char* before,
                       const char* after, const char* changed) {
    all.insert(all.end(), {{"before_" + figure + suffix, style, before},
                           {"after_" + figure + suffix, style, after},
                           {figure + "_change", Style::change, changed}});
  };
  add("count", "", Style::amount, "", "Calls", "Δ calls");
  add("mean", "_ns", Style::duration, "", "", "Δ mean");
  add("p50", "_ns", Style::duration, "p50 before", "p50 after", "Δ p50");
  add("p99", "_ns", Style::duration, "", "p99 after", "Δ p99");
  add("max", "_ns", Style::duration, "", "Worst after", "Δ worst");
  all.insert(all.end(), {{"p50_change_low", Style::change}, {"p50_change_high", Style::change}});
  add("value", "", Style::row_unit, "", "", "");
  return all;
}

std::vector<Column> counter_columns() {
  const std::map<std::string, std::string> titles{{"name", "Counter"},
                                                  {"before_value", "Before"},
                                                  {"after_value", "After"},
                                                  {"value_change", "Change"},
                                                  {"verdict", "Status"}};
  std::vector<Column> all = columns();
  for (Column& column : all) {
    column.title = titles.contains(column.name) ? titles.at(column.name) : "";
    column.when_used = column.name == "verdict";
  }
  return all;
}

struct ScopeChange {
  std::string name;
  Scope before;
  Scope after;

  [[nodiscard]] bool timed() const { return before.timed && after.timed; }
  [[nodiscard]] bool in_both() const { return before.stats.count() > 0 && after.stats.count() > 0; }

  // What the change costs over the calls that were made after it. A scope that is new or gone counts with
  // all of its time.
  [[nodiscard]] std::optional<Nanos> impact_ns() const {
    if (!timed()) return std::nullopt;
    if (!in_both()) return after.stats.total_ns() - before.stats.total_ns();
    return std::llround((after.stats.mean_ns().value_or(0) - before.stats.mean_ns().value_or(0)) *
                        static_cast<double>(after.stats.count()));
  }
};

Row comparison_row(const ScopeChange& scope, const char* kind) {
  const Judgement median = judge_median(scope.before.blocks, scope.after.blocks);
  Cell verdict;
  Cell tail_verdict;
  if (!scope.in_both()) {
    verdict = scope.after.stats.count() > 0 ? "new" : "gone";
  } else if (scope.timed()) {
    verdict = name_of(median.verdict);
    tail_verdict = name_of(judge_tail(scope.before.blocks, scope.after.blocks).verdict);
  }
  Row row{scope.name, kind, "ns", verdict, tail_verdict, cell(scope.impact_ns())};
  const auto add = [&](auto figure) {
    const Cell before = figure(scope.before.stats);
    const Cell after = figure(scope.after.stats);
    row.insert(row.end(), {before, after, change(before, after)});
  };
  add([](const ScopeStats& stats) { return Cell(stats.count()); });
  if (!scope.timed()) return row;
  add([](const ScopeStats& stats) { return cell(stats.mean_ns()); });
  add([](const ScopeStats& stats) { return cell(stats.detailed.percentile(Percentile::p50)); });
  add([](const ScopeStats& stats) { return cell(stats.detailed.percentile(Percentile::p99)); });
  add([](const ScopeStats& stats) { return cell(stats.max_ns()); });
  row.insert(row.end(), {change(1.0, cell(median.low)), change(1.0, cell(median.high))});
  return row;
}

Table compare_scopes(std::map<std::string, Scope> before, std::map<std::string, Scope> after,
                     const char* kind) {
  for (const auto& [name, scope] : before) after.try_emplace(name);
  std::vector<ScopeChange> changes;
  changes.reserve(after.size());
  for (auto& [name, scope] : after) changes.push_back({name, std::move(before[name]), std::move(scope)});
  std::stable_sort(changes.begin(), changes.end(), [](const ScopeChange& a, const ScopeChange& b) {
    return std::abs(a.impact_ns().value_or(0)) > std::abs(b.impact_ns().value_or(0));
  });
  Table table(columns());
  for (const ScopeChange& scope : changes)
    table.rows.emplace_back(comparison_row(scope, kind)).resize(table.columns.size());
  return table;
}

struct CounterChange {
  const CounterFigures* counter;  // of the first side that has a value for it
  Cell before{};
  Cell after{};
  bool estimated = false;
};

Table compare_counters(const std::vector<CounterFigures>& before, const std::vector<CounterFigures>& after) {
  std::vector<CounterChange> changes;
  std::map<std::string_view, std::size_t> places;
  for (const std::vector<CounterFigures>* side : {&before, &after}) {
    for (const CounterFigures& counter : *side) {
      if (!counter.overall) continue;
      const auto [place, added] = places.try_emplace(counter.name, changes.size());
      CounterChange& entry = added ? changes.emplace_back(CounterChange{&counter}) : changes[place->second];
      (side == &before ? entry.before : entry.after) = cell(counter.overall);
      entry.estimated |= counter.estimated;
    }
  }
  Table table(counter_columns());
  for (const auto& [counter, from, to, estimated] : changes) {
    Row row{counter->name, std::string(store::counter_kinds.at(index_of(counter->kind))),
            cell_unless_empty(counter->unit), estimated ? Cell("estimated") : Cell()};
    row.resize(table.find_column("before_value").value());
    row.insert(row.end(), {from, to, change(from, to)});
    table.add(std::move(row));
  }
  return table;
}

}  // namespace

const char* name_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::within_noise: return "within noise";
    case Verdict::slower: return "slower";
    case Verdict::faster: return "faster";
    case Verdict::too_few_calls: break;
  }
  return "too few calls";
}

Table Comparison::as_one_table() const {
  Table table = scopes;
  table.rows.insert(table.rows.end(), counters.rows.begin(), counters.rows.end());
  return table;
}

Comparison compare(Side before, Side after, Notices& notices) {
  // Where both programs mark their work, their scopes say more than their turns would.
  const bool with_pools = !has_calls(before.session) || !has_calls(after.session);
  Figures earlier = read(before, "before", with_pools, notices);
  Figures later = read(after, "after", with_pools, notices);
  Comparison result{compare_scopes(std::move(earlier.scopes), std::move(later.scopes), "scope"),
                    compare_counters(earlier.counters, later.counters)};
  for (Row& row : compare_scopes(std::move(earlier.pools), std::move(later.pools), "pool").rows)
    result.scopes.add(std::move(row));
  return result;
}

}  // namespace cs::query
