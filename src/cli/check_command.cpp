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
  cyclescope check run.cyclescope --baseline main.cyclescope --max-regression 10
  cyclescope check run.cyclescope --baseline main --stat p99 --name 'http::*' --min-regression 50us)";

struct CheckArguments {
  std::string file;
  std::vector<std::string> budgets;
  std::optional<std::string> baseline;
  std::string percent = "10";
  std::string statistic = "p50";
  std::vector<std::string> names;
  std::optional<formula::Quantity> min_regression;
  query::Question question;
  exporting::Format format = exporting::Format::text;
};

using CheckOutcome = query::CheckResult::Outcome;

std::int64_t count_of(std::span<const query::CheckResult> results, CheckOutcome outcome) {
  return std::ranges::count(results, outcome, &query::CheckResult::outcome);
}

// Why a figure cannot be checked goes to stderr, as any other error does.
void print_lines(std::span<const query::CheckResult> results) {
  const std::int64_t unchecked = count_of(results, CheckOutcome::unchecked);
  if (unchecked == std::ssize(results)) return;
  std::string text;
  for (const query::CheckResult& result : results) {
    if (result.outcome == CheckOutcome::unchecked) continue;
    text += (result.outcome == CheckOutcome::passed ? "ok    " : "FAIL  ") + escape_controls(result.message) +
            "\n";
    if (!result.worst_call.empty()) text += "      " + escape_controls(result.worst_call) + "\n";
  }
  text += fmt::format("{} of {} passed", count_of(results, CheckOutcome::passed), results.size());
  if (const auto noisy =
          std::ranges::count(results, query::Verdict::within_noise, &query::CheckResult::noise);
      noisy > 0)
    text += fmt::format("; {} failed within noise", noisy);
  if (unchecked > 0) text += fmt::format("; {} could not be checked", unchecked);
  exporting::write_checked(std::cout, text + "\n");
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
  try {
    if (arguments.baseline) {
      store::Session baseline(*arguments.baseline);
      std::ranges::move(query::check_against(session, arguments.question,
                                             {baseline, percent.value_or(0) / 100, arguments.statistic,
                                              arguments.names, arguments.min_regression},
                                             notices),
                        std::back_inserter(results));
    }
  } catch (const Error& error) {
    results.push_back({.message = error.what()});
  }
  arguments.format == exporting::Format::text
      ? print_lines(results)
      : exporting::write_table(query::table_of(results), arguments.format, std::cout);

  for (const std::string& notice : notices) tell(notice);
  for (const query::CheckResult& result : results) {
    if (result.outcome == CheckOutcome::unchecked) tell(result.message);
  }
  if (count_of(results, CheckOutcome::unchecked) > 0) return bad_input;
  return count_of(results, CheckOutcome::failed) > 0 ? check_failed : 0;
}

}  // namespace

Command define_check(CLI::App& app) {
  const auto arguments = std::make_shared<CheckArguments>();
  CLI::App* parser =
      app.add_subcommand("check", "Fail if a session breaks a budget, or is slower than a baseline")
          ->footer(check_examples);
  parser->add_option("FILE", arguments->file, "The session")
      ->required()
      ->type_name("")
      ->transform(session_by_name);
  parser->add_option("--budget")
      ->description("A limit such as 'step.p99<2ms'")
      ->type_name("BUDGET")
      ->take_all()
      ->each([arguments](const std::string& text) { arguments->budgets.push_back(text); });
  CLI::Option* baseline =
      parser->add_option("--baseline", arguments->baseline, "A session to judge each scope against")
          ->type_name("FILE")
          ->transform(session_by_name);
  parser
      ->add_option("--max-regression", arguments->percent,
                   "How much worse than the baseline a scope may be (default 10)")
      ->type_name("PERCENT")
      ->needs(baseline);
  parser
      ->add_option_function<std::string>(
          "--min-regression",
          [arguments](const std::string& text) {
            arguments->min_regression = formula::parse_quantity(text, "--min-regression");
            if (arguments->min_regression->value < 0) throw Error("--min-regression cannot be negative");
          },
          "A rise of no more than this passes, such as 5us")
      ->type_name("AMOUNT")
      ->needs(baseline);
  parser->add_option("--name")
      ->description("Judge only the scopes that match against the baseline; it may have * and ?")
      ->type_name("PATTERN")
      ->take_all()
      ->each([arguments](const std::string& text) { arguments->names.push_back(to_valid_utf8(text)); })
      ->needs(baseline);
  parser->add_option("--stat", arguments->statistic, "What to judge against the baseline (default p50)")
      ->type_name("STAT")
      ->needs(baseline);
  add_formula_option(*parser, arguments->question.formulas);
  record::add_range_options(*parser, arguments->question.range);
  add_format_option(*parser, arguments->format);
  return {parser, [arguments] { return check(*arguments); }};
}

}  // namespace cs::cli
