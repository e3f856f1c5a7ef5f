#include "query/comparison.hpp"

#include "query/axis.hpp"
#include "query/caveats.hpp"
#include "query/noise.hpp"

#include <cmath>

namespace cs::query {
namespace {

constexpr std::array<const char*, 4> verdict_words{"too few calls", "within noise", "slower", "faster"};

struct Scope {
  ScopeStats stats;
  std::vector<Block> blocks;
  bool timed = true;
};

struct Figures {
  std::map<std::string, Scope> scopes;
  Table counters;
};

Figures read(Side side, const char* label, Notices& notices) {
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
  const bool timed = Axis::of(side.session).is_time();
  const std::map<NameId, ScopeStats> stats = scope_stats(side.session, range);
  std::map<NameId, std::vector<Block>> blocks = blocks_of(side.session, range, stats);
  for (const auto& [name, scope] : stats) {
    if (scope.count() > 0)
      figures.scopes[side.session.name(name).text] = {scope, std::move(blocks[name]), timed};
  }
  figures.counters = answer(side.session, "counters", {.range = range});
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

// What the change costs over the calls that were made after it. Scopes that are new or gone cost all their
// time.
double impact_ns(const ScopeStats& before, const ScopeStats& after) {
  if (before.count() == 0 || after.count() == 0)
    return static_cast<double>(after.total_ns() - before.total_ns());
  return std::round((after.mean_ns().value_or(0) - before.mean_ns().value_or(0)) *
                    static_cast<double>(after.count()));
}

Row compared_scope_row(const std::string& name, const Scope& before, const Scope& after) {
  const Judgement median = judge_median(before.blocks, after.blocks);
  const bool in_both = before.stats.count() > 0 && after.stats.count() > 0;
  Row row{
      name,
      "scope",
      "ns",
      in_both                   ? verdict_words.at(index_of(median.verdict))
      : after.stats.count() > 0 ? "new"
                                : "gone",
      in_both ? Cell(verdict_words.at(index_of(judge_tail(before.blocks, after.blocks).verdict))) : Cell(),
      static_cast<std::int64_t>(impact_ns(before.stats, after.stats))};
  constexpr std::ptrdiff_t verdict_place = 3;
  const std::ptrdiff_t first_figure_place = std::ssize(row);
  const auto add = [&](auto figure) {
    row.insert(row.end(), {figure(before.stats), figure(after.stats),
                           change(figure(before.stats), figure(after.stats))});
  };
  add([](const ScopeStats& stats) { return Cell(stats.count()); });
  if (!before.timed || !after.timed) {
    std::fill(row.begin() + (in_both ? verdict_place : verdict_place + 1), row.begin() + first_figure_place,
              Cell());
    row.resize(columns().size());
    return row;
  }
  add([](const ScopeStats& stats) { return cell(stats.mean_ns()); });
  add([](const ScopeStats& stats) { return cell(stats.detailed.percentile(Percentile::p50)); });
  add([](const ScopeStats& stats) { return cell(stats.detailed.percentile(Percentile::p99)); });
  add([](const ScopeStats& stats) { return cell(stats.max_ns()); });
  row.insert(row.end(),
             {change(1.0, cell(median.low)), change(1.0, cell(median.high)), Cell(), Cell(), Cell()});
  return row;
}

void add_counter_rows(const Table& before, const Table& after, Table& table) {
  std::map<std::string, std::size_t> row_of;
  for (const Table* side : {&before, &after}) {
    for (std::size_t place = 0; place < side->rows.size(); ++place) {
      const Cell& value = side->at(place, side->at(place, "kind") == Cell("gauge") ? "mean" : "total");
      if (is_missing(value)) continue;
      const auto [entry, added] = row_of.try_emplace(plain_text(side->at(place, "name")), table.rows.size());
      if (added) table.add({side->at(place, "name"), side->at(place, "kind"), side->at(place, "unit")});
      Row& row = table.rows[entry->second];
      row.resize(table.columns.size());
      if (side->at(place, "status") == Cell("estimated"))
        row[table.find_column("verdict").value()] = "estimated";
      const auto values =
          row.begin() + static_cast<std::ptrdiff_t>(table.find_column("before_value").value());
      values[side == &before ? 0 : 1] = value;
      values[2] = change(values[0], values[1]);
    }
  }
}

}  // namespace

const char* name_of(Verdict verdict) { return verdict_words.at(index_of(verdict)); }

Table compare(Side before, Side after, Notices& notices) {
  Figures earlier = read(before, "before", notices);
  Figures later = read(after, "after", notices);
  for (const auto& [name, scope] : earlier.scopes) later.scopes.try_emplace(name);
  Table table(columns());
  for (const auto& [name, scope] : later.scopes)
    table.add(compared_scope_row(name, earlier.scopes[name], scope));
  const std::size_t impact = table.find_column("impact_ns").value();
  std::stable_sort(table.rows.begin(), table.rows.end(), [&](const Row& a, const Row& b) {
    return std::abs(number_in(a[impact]).value_or(0)) > std::abs(number_in(b[impact]).value_or(0));
  });
  add_counter_rows(earlier.counters, later.counters, table);
  return table;
}

std::array<Table, 2> split_for_people(const Table& comparison) {
  std::array<Table, 2> parts{Table(comparison.columns), Table(comparison.columns)};
  const std::map<std::string, std::string> counter_titles{{"name", "Counter"},
                                                          {"before_value", "Before"},
                                                          {"after_value", "After"},
                                                          {"value_change", "Change"},
                                                          {"verdict", "Status"}};
  for (Column& column : parts[1].columns) {
    column.title = counter_titles.contains(column.name) ? counter_titles.at(column.name) : "";
    column.when_used = column.name == "verdict";
  }
  for (std::size_t row = 0; row < comparison.rows.size(); ++row)
    parts.at(comparison.at(row, "kind") == Cell("scope") ? 0 : 1).add(comparison.rows[row]);
  return parts;
}

}  // namespace cs::query
