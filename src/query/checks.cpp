#include "query/checks.hpp"

#include "base/text.hpp"
#include "base/units.hpp"
#include "query/causes.hpp"
#include "query/caveats.hpp"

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

// A table with a row for each name.
struct NamedRows {
  NamedRows(Session& session, std::string_view name, const Question& question, Notices& notices) {
    for (std::string& notice : answer(session, name, question, table)) {
      if (std::find(notices.begin(), notices.end(), notice) == notices.end())
        notices.push_back(std::move(notice));
    }
    for (std::size_t row = 0; row < table.rows.size(); ++row)
      rows.emplace(names.emplace_back(plain_text(table.at(row, "name"))), row);
  }

  [[nodiscard]] std::optional<std::size_t> find(const std::string& name) const {
    return rows.contains(name) ? std::optional(rows.at(name)) : std::nullopt;
  }

  Table table;
  std::vector<std::string> names;
  std::map<std::string, std::size_t> rows;
};

struct Finding {
  std::optional<std::string> scope;
  std::string figure;
  std::optional<double> value;
  bool is_time = false;
  bool estimated = false;
  bool never_ended = false;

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
        scopes_(session, "scopes", question, notices_),
        counters_(session, "counters", question, notices_) {}

  [[nodiscard]] const NamedRows& scopes() const { return scopes_; }

  void add_caveats(std::string_view label, Notices& notices) const {
    Notices all = caveats_of(session_);
    all.insert(all.end(), notices_.begin(), notices_.end());
    tell_hung_scopes(hung_, all);
    if (session_.progress().state == store::SessionState::recording)
      all.emplace_back("the session is not of a whole run: it is still being recorded");
    if (folded_in(session_, std::nullopt, range_) > 0)
      all.emplace_back("a full ring folded some calls, and the percentiles leave them out");
    for (const std::string& caveat : all) notices.push_back(fmt::format("{}{}", label, caveat));
  }

  [[nodiscard]] Finding of_scope(const std::string& scope, const std::string& figure) const {
    const std::optional<std::size_t> row = scopes_.find(scope);
    if (!row && is_recorded(scope)) throw Error("'{}' has no calls in the range", scope);
    if (!row)
      throw Error("it names no recorded scope: there is no '{}'.{}", scope,
                  suggest_if_near(scope, scopes_.names));
    const std::optional<std::size_t> column = scopes_.table.find_column(column_of(figure));
    if (!column || scopes_.table.columns[*column].style == Style::text)
      throw Error("'{}' is neither a formula nor one of {}", figure, fmt::join(formula::statistics, ", "));
    if (const auto hang = hung_.find(scope); figure == "max" && hang != hung_.end())
      return {scope, figure, static_cast<double>(hang->second.age_ns), true, false, true};
    return {scope, figure, number_in(scopes_.table.rows[*row][*column]),
            scopes_.table.columns[*column].style == Style::duration,
            !is_statistic(figure) && number_in(scopes_.table.at(*row, "coverage")).value_or(1) < 1};
  }

  [[nodiscard]] Finding find(const Budget& budget) const {
    if (budget.scope) return of_scope(*budget.scope, budget.figure);
    if (const std::optional<std::size_t> row = counters_.find(budget.figure)) {
      return {std::nullopt, budget.figure,
              number_in(counters_.table.at(
                  *row, counters_.table.at(*row, "kind") == Cell("gauge") ? "max" : "total")),
              counters_.table.at(*row, "unit") == Cell("ns"),
              counters_.table.at(*row, "status") == Cell("estimated")};
    }
    const std::size_t dot = budget.figure.rfind('.');
    if (dot != std::string::npos)
      return of_scope(budget.figure.substr(0, dot), budget.figure.substr(dot + 1));
    if (scopes_.find(budget.figure)) throw Error("it needs a statistic, as in '{}.p99'", budget.figure);
    throw Error("it names no recorded scope, counter or formula.{}",
                suggest_if_near(budget.figure, counters_.names));
  }

  void add(const Finding& finding, bool passed, double limit, const std::string& limit_words) {
    const std::string worst =
        passed || !finding.scope || finding.never_ended ? "" : worst_call_of(*finding.scope);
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
                 fmt::format("{} {}{}; {}", label, value,
                             finding.estimated     ? ", as an estimate"
                             : finding.never_ended ? ", for a call that never ended"
                                                   : "",
                             limit_words),
                 cell_unless_empty(worst)});
  }

  Table results{{{"result", Style::text, "Result"},
                 {"name", Style::text},
                 {"figure", Style::text},
                 {"value", Style::amount},
                 {"limit", Style::amount},
                 {"message", Style::text, "Figure"},
                 {"worst", Style::text}}};

 private:
  [[nodiscard]] bool is_recorded(const std::string& scope) const {
    return std::any_of(session_.names().begin(), session_.names().end(),
                       [&](const Name& name) { return name.kind == NameKind::scope && name.text == scope; });
  }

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
  Notices notices_;
  NamedRows scopes_;
  NamedRows counters_;
  std::map<std::string, Hang> hung_ = hung_scopes(session_, range_);
};

}  // namespace

Table check_budgets(Session& session, const Question& question, std::span<const std::string> budgets,
                    Notices& notices) {
  Gate gate(session, question);
  gate.add_caveats("", notices);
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
  earlier.add_caveats("the baseline: ", notices);
  for (const std::string& scope : earlier.scopes().names) {
    const Finding before = earlier.of_scope(scope, baseline.statistic);
    if (!before.value) continue;
    if (!gate.scopes().find(scope)) {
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
  for (const std::string& scope : gate.scopes().names) {
    if (!earlier.scopes().find(scope))
      notices.push_back(fmt::format("the scope '{}' is not in the baseline", scope));
  }
  return gate.results;
}

}  // namespace cs::query
