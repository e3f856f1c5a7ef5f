#include "cli/command.hpp"

#include "base/units.hpp"
#include "cli/status_line.hpp"
#include "query/caveats.hpp"
#include "query/digest.hpp"
#include "query/tables.hpp"
#include "query/timed_functions.hpp"
#include "query/turns.hpp"
#include "query/waits.hpp"
#include "store/schema.hpp"

#include <charconv>
#include <chrono>

namespace cs::cli {
namespace {

constexpr const char* report_examples = R"(Examples:
  cyclescope report run.cyclescope
  cyclescope report run.cyclescope --table worst --name infer --limit 5
  cyclescope report run.cyclescope --table functions --name infer --tail
  cyclescope report run.cyclescope --table tags --name infer
  cyclescope report run.cyclescope --table worst --tag batch=64
  cyclescope report run.cyclescope --table counters --from 10 --to 12.5
  cyclescope report run.cyclescope --table counters -m 'ipc = instructions / cycles'
  cyclescope report run.cyclescope --table calls --format csv > calls.csv)";

struct ReportArguments {
  std::string file;
  std::string table = "scopes";
  query::Question question;
  exporting::Format format = exporting::Format::text;
};

std::size_t parse_limit(const std::string& text) {
  std::size_t limit = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), limit);
  if (error != std::errc() || end != text.data() + text.size())
    throw Error("--limit takes a number of rows, not '{}'", text);
  return limit;
}

void tell_caveats(store::Session& session, const ReportArguments& arguments) {
  const store::Session::Snapshot snapshot(session);
  const query::Digest digest = query::digest_of(session);
  if (arguments.table == "info" || arguments.table == "losses") {
    for (const query::Deadlock& deadlock : query::deadlocks(session)) tell(deadlock.sentence);
    return;
  }
  for (const std::string& caveat : query::caveats_of(session)) tell(caveat);
  if (arguments.question.range.from > digest.progress.end_ns) {
    tell(fmt::format("the range starts after the session, which is {} long",
                     format_duration(static_cast<double>(digest.progress.end_ns))));
  }
  if (arguments.table == "scopes" && arguments.question.for_people && digest.progress.calls == 0 &&
      !query::leading_scope(session) && !query::has_only_uncalled_functions(session)) {
    tell(digest.turns > 0
             ? "the session has no scopes; --table turns shows its threads' work, and --table worst the "
               "slowest"
             : "the session has no scopes; --table counters and --table stalls show what it has");
    for (const std::string& caveat : query::caveats_of_turns(session)) tell(caveat);
  }
}

// Shows how far a slow table has come, until its first row is there. Ctrl-C simply ends the process, since
// nothing has been written, so the line must leave the terminal as it is.
class ProgressBeforeRows final : public RowSink {
 public:
  explicit ProgressBeforeRows(RowSink& next) : next_(next) {}

  void show(double share) {
    constexpr std::chrono::milliseconds patience(500);
    if (status_ && std::chrono::steady_clock::now() - started_ > patience)
      status_->show_progress("Reading the calls (Ctrl-C cancels)", share);
  }

  void begin(std::vector<Column> columns) override { next_.begin(std::move(columns)); }
  void add(Row row) override {
    status_.reset();
    next_.add(std::move(row));
  }
  void finish() override {
    status_.reset();
    next_.finish();
  }

 private:
  RowSink& next_;
  std::optional<StatusLine> status_{std::in_place, StatusLine::Place::cursor};
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

int report(ReportArguments& arguments) {
  std::ios::sync_with_stdio(false);
  arguments.question.for_people = arguments.format == exporting::Format::text;
  const auto printer = exporting::make_sink(arguments.format, std::cout);
  ProgressBeforeRows sink(*printer);
  store::Session session(arguments.file);
  session.tell_progress_to([&sink](double share) { sink.show(share); });
  for (const std::string& notice : query::answer(session, arguments.table, arguments.question, sink))
    tell(notice);
  tell_caveats(session, arguments);
  return 0;
}

}  // namespace

Command define_report(CLI::App& app) {
  const auto arguments = std::make_shared<ReportArguments>();
  CLI::App* parser =
      app.add_subcommand("report", "Print a table of a session, even one that is still being recorded")
          ->footer(report_examples);
  parser->add_option("FILE", arguments->file, "The session")
      ->required()
      ->type_name("")
      ->transform(session_by_name);
  parser
      ->add_option("--table", arguments->table,
                   fmt::format("One of {}", fmt::join(query::table_names(), ", ")))
      ->type_name("TABLE");
  parser
      ->add_option_function<std::string>(
          "--name", [arguments](const std::string& name) { arguments->question.name = name; },
          "Only this scope, thread's turns, pool, event type or counter")
      ->type_name("NAME");
  add_formula_option(*parser, arguments->question.formulas);
  parser->add_option("--thread", arguments->question.threads.tid, "Only this thread")->type_name("TID");
  parser->add_option("--pid", arguments->question.threads.pid, "Only this process")->type_name("PID");
  parser
      ->add_option_function<std::vector<std::string>>(
          "--tag",
          [arguments](const std::vector<std::string>& texts) {
            for (const std::string& text : texts)
              arguments->question.tags.push_back(TagCondition::parse(text));
          },
          "Only the calls with this tag, whose VALUE may be a range such as 8..64; repeat it for more")
      ->allow_extra_args(false)
      ->type_name("KEY=VALUE");
  parser->add_flag("--tail", arguments->question.tail,
                   "Only the time inside calls above p99, in stacks, functions and waits");
  parser->add_flag("--exact", arguments->question.exact,
                   "Read every call for the table tags, which has estimates in a large range");
  record::add_range_options(*parser, arguments->question.range);
  parser
      ->add_option_function<std::string>(
          "--limit", [arguments](const std::string& text) { arguments->question.limit = parse_limit(text); },
          "At most this many rows")
      ->type_name("ROWS");
  add_format_option(*parser, arguments->format);
  return {parser, [arguments] { return report(*arguments); }};
}

}  // namespace cs::cli
