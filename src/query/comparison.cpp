#include "query/comparison.hpp"

#include "base/units.hpp"
#include "query/axis.hpp"
#include "query/caveats.hpp"
#include "query/counter_figures.hpp"
#include "query/machine_facts.hpp"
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
  std::optional<Nanos> length_ns;
  MachineFacts machine;
};

// How long each side was recorded for. A side whose axis is only an order has no length.
struct Lengths {
  std::optional<Nanos> before_ns;
  std::optional<Nanos> after_ns;

  [[nodiscard]] bool are_unequal() const {
    return before_ns && after_ns && std::abs(*before_ns - *after_ns) > std::min(*before_ns, *after_ns) / 10;
  }
};

std::optional<Nanos> recorded_length_ns(Session& session, TimeRange range) {
  range = range.within({0, session.progress().end_ns});
  Nanos length_ns = range.length();
  for (const TimeRange pause : session.gaps(Gap::Kind::pause, range))
    length_ns = std::max<Nanos>(length_ns - std::max<Nanos>(pause.within(range).length(), 0), 0);
  return length_ns > 0 && Axis::of(session).is_time() ? std::optional(length_ns) : std::nullopt;
}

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
  figures.length_ns = recorded_length_ns(side.session, range);
  figures.machine = machine_facts(side.session);
  return figures;
}

Cell change(const Cell& before, const Cell& after) {
  const std::optional<double> from = number_in(before);
  const std::optional<double> to = number_in(after);
  if (!from || !to) return {};
  return from == to ? Cell(0.0) : from == 0.0 ? Cell() : Cell((*to - *from) / std::abs(*from));
}

void add_change(Row& row, const Cell& before, const Cell& after) {
  row.insert(row.end(), {before, after, change(before, after)});
}

Cell for_each_unit(const Cell& amount, std::optional<Nanos> length_ns, Nanos unit_ns) {
  const std::optional<double> number = number_in(amount);
  if (!number || !length_ns) return {};
  return *number * static_cast<double>(unit_ns) / static_cast<double>(*length_ns);
}

// As CSV and JSON have them. Scripts may count columns, so a new one goes at the end.
std::vector<Column> comparison_columns() {
  std::vector<Column> all{{"name"},    {"kind"}, {"unit"},
                          {"verdict"}, {"tail"}, {"impact_ns", Style::duration}};
  const auto add = [&](const std::string& figure, const char* suffix, Style style) {
    all.insert(all.end(), {{"before_" + figure + suffix, style},
                           {"after_" + figure + suffix, style},
                           {figure + "_change", Style::change}});
  };
  add("count", "", Style::amount);
  for (const char* figure : {"mean", "p50", "p99", "max"}) add(figure, "_ns", Style::duration);
  all.insert(all.end(), {{"p50_change_low", Style::change}, {"p50_change_high", Style::change}});
  add("value", "", Style::row_unit);
  all.insert(all.end(), {{"p99_change_low", Style::change}, {"p99_change_high", Style::change}});
  add("rate", "", Style::amount);
  add("share", "", Style::share);
  return all;
}

using Titles = std::vector<std::pair<std::string_view, std::string_view>>;  // of columns, by their names

// Gives these columns their titles, and moves them to the front.
void lead_with(Table& table, const Titles& titles) {
  std::vector<std::size_t> order;
  order.reserve(table.columns.size());
  for (const auto& [name, title] : titles)
    table.columns[order.emplace_back(table.find_column(name).value())].title = title;
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    if (table.columns[column].title.empty()) order.push_back(column);
  }
  const auto reorder = [&](auto& items) {
    std::remove_reference_t<decltype(items)> moved;
    moved.reserve(order.size());
    for (const std::size_t place : order) moved.push_back(std::move(items[place]));
    items = std::move(moved);
  };
  reorder(table.columns);
  for (Row& row : table.rows) reorder(row);
}

Titles scope_titles(const Lengths& lengths) {
  Titles titles{{"name", "Name"},
                {"tail", "p99 is"},
                {"before_p99_ns", "p99 before"},
                {"after_p99_ns", "p99 after"},
                {"p99_change", "Δ p99"},
                {"p99_interval", "95% interval"},
                {"before_max_ns", "Worst before"},
                {"after_max_ns", "Worst after"},
                {"max_change", "Δ worst"},
                {"verdict", "Median is"},
                {"before_p50_ns", "p50 before"},
                {"after_p50_ns", "p50 after"},
                {"p50_change", "Δ p50"}};
  if (lengths.are_unequal()) {
    titles.insert(titles.end(), {{"after_rate", "Calls/s"},
                                 {"rate_change", "Δ calls/s"},
                                 {"before_share", "Share before"},
                                 {"after_share", "Share after"}});
  } else {
    titles.insert(titles.end(), {{"after_count", "Calls"}, {"count_change", "Δ calls"}});
  }
  titles.emplace_back("impact_ns", "Impact");
  return titles;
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

Cell interval_words(const Judgement& judgement) {
  if (!judgement.low || !judgement.high) return {};
  static const Table changes({{"change", Style::change}});
  return changes.display({*judgement.low - 1}, 0) + " to " + changes.display({*judgement.high - 1}, 0);
}

// It has one more cell than the columns of CSV: the interval of p99 in words.
Row comparison_row(const ScopeChange& scope, const char* kind, const Lengths& lengths) {
  const auto judge = [&](formula::Statistic statistic) {
    return scope.timed()
               ? judge_change(statistic, scope.before.blocks, scope.after.blocks).value_or(Judgement())
               : Judgement();
  };
  const Judgement median = judge(formula::Statistic::p50);
  const Judgement tail = judge(formula::Statistic::p99);
  Cell verdict;
  Cell tail_verdict;
  if (!scope.in_both()) {
    verdict = scope.after.stats.count() > 0 ? "new" : "gone";
  } else if (scope.timed()) {
    verdict = name_of(median.verdict);
    tail_verdict = name_of(tail.verdict);
  }
  const ScopeStats& before = scope.before.stats;
  const ScopeStats& after = scope.after.stats;
  Row row{scope.name, kind, "ns", verdict, tail_verdict, cell(scope.impact_ns())};
  const auto add_time = [&](auto figure) {
    scope.timed() ? add_change(row, cell(figure(before)), cell(figure(after))) : add_change(row, {}, {});
  };
  const auto add_interval = [&](const Judgement& judgement) {
    row.insert(row.end(), {change(1.0, cell(judgement.low)), change(1.0, cell(judgement.high))});
  };
  add_change(row, before.count(), after.count());
  add_time([](const ScopeStats& stats) { return stats.mean_ns(); });
  add_time([](const ScopeStats& stats) { return stats.detailed.percentile(Percentile::p50); });
  add_time([](const ScopeStats& stats) { return stats.detailed.percentile(Percentile::p99); });
  add_time([](const ScopeStats& stats) { return stats.max_ns(); });
  add_interval(median);
  add_change(row, {}, {});  // Only a counter has a value.
  add_interval(tail);
  add_change(row, for_each_unit(before.count(), lengths.before_ns, second),
             for_each_unit(after.count(), lengths.after_ns, second));
  add_change(row, for_each_unit(cell(before.busy_ns()), lengths.before_ns, 1),
             for_each_unit(cell(after.busy_ns()), lengths.after_ns, 1));
  row.push_back(interval_words(tail));
  return row;
}

std::vector<ScopeChange> changes_by_impact(std::map<std::string, Scope> before,
                                           std::map<std::string, Scope> after) {
  for (const auto& [name, scope] : before) after.try_emplace(name);
  std::vector<ScopeChange> changes;
  changes.reserve(after.size());
  for (auto& [name, scope] : after) changes.push_back({name, std::move(before[name]), std::move(scope)});
  std::stable_sort(changes.begin(), changes.end(), [](const ScopeChange& a, const ScopeChange& b) {
    return std::abs(a.impact_ns().value_or(0)) > std::abs(b.impact_ns().value_or(0));
  });
  return changes;
}

Table compare_scopes(Figures& before, Figures& after, const Lengths& lengths) {
  Table table(comparison_columns());
  table.columns.push_back({"p99_interval"});
  for (const ScopeChange& scope : changes_by_impact(std::move(before.scopes), std::move(after.scopes)))
    table.add(comparison_row(scope, "scope", lengths));
  for (const ScopeChange& pool : changes_by_impact(std::move(before.pools), std::move(after.pools)))
    table.add(comparison_row(pool, "pool", lengths));
  lead_with(table, scope_titles(lengths));
  return table;
}

struct CounterChange {
  const CounterFigures* counter;  // of the first side that has a value for it
  Cell before{};
  Cell after{};
  bool estimated = false;
};

Table compare_counters(const std::vector<CounterFigures>& before, const std::vector<CounterFigures>& after,
                       const Lengths& lengths) {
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
  Table table(comparison_columns());
  const std::size_t first_for_people = table.columns.size();
  table.columns.insert(
      table.columns.end(),
      {{"counter"}, {"before", Style::row_unit}, {"after", Style::row_unit}, {"change", Style::change}});
  const std::size_t first_value = table.find_column("before_value").value();
  const std::size_t first_rate = table.find_column("before_rate").value();
  for (const auto& [counter, from, to, estimated] : changes) {
    const bool is_count = counter->kind == CounterKind::count;
    const Cell from_rate = is_count ? for_each_unit(from, lengths.before_ns, second) : Cell();
    const Cell to_rate = is_count ? for_each_unit(to, lengths.after_ns, second) : Cell();
    Row row{counter->name, std::string(store::counter_kinds.at(index_of(counter->kind))),
            cell_unless_empty(counter->unit), estimated ? Cell("estimated") : Cell()};
    row.resize(first_value);
    add_change(row, from, to);
    row.resize(first_rate);
    add_change(row, from_rate, to_rate);
    row.resize(first_for_people);
    const bool shows_rate = is_count && lengths.are_unequal();
    row.emplace_back(counter->name + (shows_rate ? "/s" : ""));
    add_change(row, shows_rate ? from_rate : from, shows_rate ? to_rate : to);
    table.add(std::move(row));
  }
  table.columns[table.find_column("verdict").value()].when_used = true;
  lead_with(table, {{"counter", "Counter"},
                    {"before", "Before"},
                    {"after", "After"},
                    {"change", "Change"},
                    {"verdict", "Status"}});
  return table;
}

}  // namespace

Table Comparison::as_one_table() const {
  Table table(comparison_columns());
  for (const Table* part : {&scopes, &counters}) {
    if (part->rows.empty()) continue;
    std::vector<std::size_t> places;
    places.reserve(table.columns.size());
    for (Column& column : table.columns) {
      places.push_back(part->find_column(column.name).value());
      if (part == &scopes) column.title = part->columns[places.back()].title;
    }
    for (const Row& row : part->rows) {
      Row& copy = table.rows.emplace_back();
      copy.reserve(places.size());
      for (const std::size_t place : places) copy.push_back(row[place]);
    }
  }
  return table;
}

Comparison compare(Side before, Side after, Notices& notices) {
  // Where both programs mark their work, their scopes say more than their turns would.
  const bool with_pools = !has_calls(before.session) || !has_calls(after.session);
  Figures earlier = read(before, "before", with_pools, notices);
  Figures later = read(after, "after", with_pools, notices);
  const Lengths lengths{earlier.length_ns, later.length_ns};
  if (lengths.are_unequal())
    notices.push_back(fmt::format(
        "the two sides last {} and {}, so they are compared by rate and by share of the time; the longer one "
        "had more chances of a bad worst call",
        format_duration(static_cast<double>(lengths.before_ns.value_or(0))),
        format_duration(static_cast<double>(lengths.after_ns.value_or(0)))));
  return {compare_scopes(earlier, later, lengths),
          compare_counters(earlier.counters, later.counters, lengths),
          machine_differences(earlier.machine, later.machine, "before", "after")};
}

}  // namespace cs::query
