#include "query/gate.hpp"

#include "model/text.hpp"
#include "model/units.hpp"
#include "query/causes.hpp"

#include <fmt/ranges.h>

namespace cs::query {
namespace {

using formula::Budget;

bool is_statistic(std::string_view figure) {
  return std::find(formula::statistics.begin(), formula::statistics.end(), figure) !=
         formula::statistics.end();
}

std::string column_of(const std::string& figure) {
  return is_statistic(figure) && figure != "count" ? figure + "_ns" : figure;
}

std::optional<std::size_t> row_named(const Table& table, const std::string& name) {
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    if (table.at(row, "name") == Cell(name)) return row;
  }
  return std::nullopt;
}

std::vector<std::string> names_in(const Table& table) {
  std::vector<std::string> names;
  for (std::size_t row = 0; row < table.rows.size(); ++row)
    names.push_back(plain_text(table.at(row, "name")));
  return names;
}

struct Finding {
  std::optional<std::string> scope;
  std::string figure;
  std::optional<double> value;
  bool is_time = false;

  [[nodiscard]] std::string format(double number) const {
    return is_time ? format_duration(number) : format_amount(number);
  }
};

class Gate {
 public:
  Gate(Session& session, const Question& question)
      : session_(session),
        snapshot_(session),
        range_(widen(session, question.range)),
        scopes_(answer(session, "scopes", question)),
        counters_(answer(session, "counters", question)) {}

  [[nodiscard]] const Table& scopes() const { return scopes_; }

  [[nodiscard]] Finding of_scope(const std::string& scope, const std::string& figure) const {
    const std::optional<std::size_t> row = row_named(scopes_, scope);
    if (!row)
      throw Error("it names no recorded scope: there is no '{}'.{}", scope,
                  suggest_if_near(scope, names_in(scopes_)));
    const std::optional<std::size_t> column = scopes_.find_column(column_of(figure));
    if (!column || scopes_.columns[*column].style == Style::text)
      throw Error("'{}' is neither a formula nor one of {}", figure, fmt::join(formula::statistics, ", "));
    return {scope, figure, number_in(scopes_.rows[*row][*column]),
            scopes_.columns[*column].style == Style::duration};
  }

  [[nodiscard]] Finding find(const Budget& budget) const {
    if (budget.scope) return of_scope(*budget.scope, budget.figure);
    if (const std::optional<std::size_t> row = row_named(counters_, budget.figure)) {
      return {std::nullopt, budget.figure,
              number_in(counters_.at(*row, counters_.at(*row, "kind") == Cell("gauge") ? "max" : "total")),
              counters_.at(*row, "unit") == Cell("ns")};
    }
    const std::size_t dot = budget.figure.rfind('.');
    if (dot != std::string::npos)
      return of_scope(budget.figure.substr(0, dot), budget.figure.substr(dot + 1));
    if (row_named(scopes_, budget.figure)) throw Error("it needs a statistic, as in '{}.p99'", budget.figure);
    throw Error("it names no recorded scope, counter or formula.{}",
                suggest_if_near(budget.figure, names_in(counters_)));
  }

  void add(const Finding& finding, bool passed, double limit, const std::string& limit_words) {
    const std::string worst = passed || !finding.scope ? "" : worst_call_of(*finding.scope);
    const std::string label = (finding.scope ? *finding.scope + "." : "") + finding.figure;
    // Three digits may not tell a figure from its limit.
    const bool looks_equal =
        !passed && finding.value && finding.format(*finding.value) == finding.format(limit);
    const std::string value = !finding.value ? "has no value"
                              : looks_equal
                                  ? fmt::format("is {}{}", *finding.value, finding.is_time ? " ns" : "")
                                  : "is " + finding.format(*finding.value);
    results.add({passed ? "pass" : "fail", cell(finding.scope), finding.figure,
                 cell(std::optional<Number>(finding.value)), cell(std::optional<Number>(limit)),
                 fmt::format("{} {}; {}", label, value, limit_words), cell_unless_empty(worst)});
  }

  Table results{{{"result", Style::text, "Result"},
                 {"name", Style::text},
                 {"figure", Style::text},
                 {"value", Style::amount},
                 {"limit", Style::amount},
                 {"message", Style::text, "Figure"},
                 {"worst", Style::text}}};

 private:
  std::string worst_call_of(const std::string& scope) {
    for (const Name& name : session_.names()) {
      if (name.kind != NameKind::scope || name.text != scope) continue;
      for (const WorstCall& call : worst_calls(session_, Measure::calls, name.id, range_, 1)) {
        const Explanation explained = Explainer(session_).explain(call);
        const std::string& why = explained.breakdown.why_unknown;
        return fmt::format("the worst call{} took {}{}",
                           call.folded ? "" : ", at " + format_time(call.start_ns(), millisecond) + ",",
                           explained.line, why.empty() ? "" : " (" + why + ")");
      }
    }
    return {};
  }

  Session& session_;
  Session::Snapshot snapshot_;
  TimeRange range_;
  Table scopes_;
  Table counters_;
};

}  // namespace

Table check_budgets(Session& session, const Question& question, std::span<const std::string> budgets) {
  Gate gate(session, question);
  for (const std::string& text : budgets) {
    const Budget budget = formula::parse_budget(text);
    try {
      const Finding finding = gate.find(budget);
      if (finding.is_time != budget.is_time)
        throw Error(finding.is_time ? "it is on a time, so it needs a unit: ns, us, µs, ms or s"
                                    : "it is on a plain number, which has no unit");
      constexpr std::array<const char*, 4> relations{"at least", "above", "at most", "below"};
      gate.add(finding, finding.value && budget.allows(*finding.value), budget.limit,
               fmt::format("it has to be {} {}",
                           relations.at((budget.is_upper ? 2U : 0U) + (budget.is_strict ? 1U : 0U)),
                           finding.format(budget.limit)));
    } catch (const Error& error) {
      throw Error("the budget '{}' cannot be checked: {}", budget.text, error.what());
    }
  }
  return gate.results;
}

Table check_against(Session& session, const Question& question, const Baseline& baseline, Notices& notices) {
  Gate gate(session, question);
  const Gate earlier(baseline.session, question);
  for (const std::string& scope : names_in(earlier.scopes())) {
    const Finding before = earlier.of_scope(scope, baseline.statistic);
    if (!before.value) continue;
    if (!row_named(gate.scopes(), scope)) {
      notices.push_back(fmt::format("the baseline's scope '{}' is gone", scope));
      continue;
    }
    const Finding after = gate.of_scope(scope, baseline.statistic);
    const double limit = *before.value * (1 + baseline.max_regression);
    gate.add(after, after.value && *after.value <= limit, limit,
             fmt::format("it has to be at most {}, which is {:g}% over the baseline's {}",
                         after.format(limit), baseline.max_regression * 100, after.format(*before.value)));
  }
  if (gate.results.rows.empty())
    throw Error(
        "the session and the baseline have no scope in common that has a {}, so nothing can be checked",
        baseline.statistic);
  for (const std::string& scope : names_in(gate.scopes())) {
    if (!row_named(earlier.scopes(), scope))
      notices.push_back(fmt::format("the scope '{}' is not in the baseline", scope));
  }
  return gate.results;
}

}  // namespace cs::query
