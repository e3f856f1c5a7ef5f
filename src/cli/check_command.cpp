#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/command.hpp"

#include "query/checks.hpp"

#include <iostream>

namespace cs::cli {
namespace {

constexpr const char* check_examples =
    R"(A budget is SCOPE.STAT, a comparison (<, <=, > or >=) and a limit. STAT is count, mean, p50,
p90, p99, p999, max or a formula. In place of a scope, 'turn: NAME' stands for the turns of all
threads that match NAME, which may have * and ?.
With neither option, it checks the budgets saved in the session.
The exit status is 0 if all pass, 1 if any fails, and 2 if one cannot be checked.

Examples:
  cyclescope check run.cyclescope --budget 'step.p99<2ms' --budget 'step.count>=1000'
  cyclescope check run.cyclescope --budget 'turn: worker*.p99<2ms'
  cyclescope check run.cyclescope --baseline main.cyclescope --max-regression 10)";

struct CheckArguments {
  std::string file;
  std::vector<std::string> budgets;
  std::optional<std::string> baseline;
  std::string percent = "10";
  std::string statistic = "p50";
  query::Question question;
  exporting::Format format = exporting::Format::text;
};

void print_lines(std::span<const query::CheckResult> results, std::int64_t failures) {
  std::string text;
  for (const query::CheckResult& result : results) {
    text += (result.passed ? "ok    " : "FAIL  ") + escape_controls(result.message) + "\n";
    if (!result.worst_call.empty()) text += "      " + escape_controls(result.worst_call) + "\n";
  }
  exporting::write_checked(
      std::cout, text + fmt::format("{} of {} passed\n", std::ssize(results) - failures, results.size()));
  exporting::flush_checked(std::cout);
}

int check(CheckArguments& arguments) {
  const std::optional<double> percent = parse_number(
      arguments.percent.substr(0, arguments.percent.size() - (arguments.percent.ends_with('%') ? 1 : 0)));
  if (percent.value_or(-1) < 0)
    throw Error("--max-regression takes a percentage, not '{}'", arguments.percent);
  store::Session session(arguments.file);
  const store::Session::Snapshot snapshot(session);
  if (arguments.budgets.empty() && !arguments.baseline) arguments.budgets = session.budgets();
  if (arguments.budgets.empty() && !arguments.baseline)
    throw Error("there is nothing to check: give --budget or --baseline");

  query::Notices notices;
  std::vector<query::CheckResult> results =
      query::check_budgets(session, arguments.question, arguments.budgets, notices);
  if (arguments.baseline) {
    store::Session baseline(*arguments.baseline);
    const std::vector<query::CheckResult> more = query::check_against(
        session, arguments.question, {baseline, percent.value_or(0) / 100, arguments.statistic}, notices);
    results.insert(results.end(), more.begin(), more.end());
  }
  const std::int64_t failures = std::count_if(
      results.begin(), results.end(), [](const query::CheckResult& result) { return !result.passed; });
  arguments.format == exporting::Format::text
      ? print_lines(results, failures)
      : exporting::write_table(query::table_of(results), arguments.format, std::cout);

  for (const std::string& notice : notices) tell(notice);
  return failures == 0 ? 0 : check_failed;
}

}  // namespace

Command define_check(CLI::App& app) {
  const auto arguments = std::make_shared<CheckArguments>();
  CLI::App* parser =
      app.add_subcommand("check", "Fail if a session breaks a budget, or is slower than a baseline")
          ->footer(check_examples);
  parser->add_option("FILE", arguments->file, "The session")->required()->type_name("");
  parser->add_option("--budget")
      ->description("A limit such as 'step.p99<2ms'")
      ->type_name("BUDGET")
      ->take_all()
      ->each([arguments](const std::string& text) { arguments->budgets.push_back(text); });
  CLI::Option* baseline =
      parser->add_option("--baseline", arguments->baseline, "A session to judge each scope against")
          ->type_name("FILE");
  parser
      ->add_option("--max-regression", arguments->percent,
                   "How much worse than the baseline a scope may be (default 10)")
      ->type_name("PERCENT")
      ->needs(baseline);
  parser->add_option("--stat", arguments->statistic, "What to judge against the baseline (default p50)")
      ->type_name("STAT")
      ->needs(baseline);
  add_formula_option(*parser, arguments->question.formulas);
  add_range_options(*parser, arguments->question.range);
  add_format_option(*parser, arguments->format);
  return {parser, [arguments] { return check(*arguments); }};
}

}  // namespace cs::cli
