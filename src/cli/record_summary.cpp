#include "cli/record_summary.hpp"

#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "export/table_formats.hpp"
#include "query/digest.hpp"
#include "query/stack_walk.hpp"
#include "query/subject.hpp"
#include "query/turns.hpp"
#include "store/schema.hpp"

#include <sstream>

namespace cs::cli {
namespace {

void print_first_rows(Table table, std::string_view what, std::ostream& out) {
  constexpr std::size_t most_rows = 12;
  const std::size_t more = table.rows.size() - std::min(table.rows.size(), most_rows);
  table.rows.resize(table.rows.size() - more);
  exporting::write_table(table, exporting::Format::text, out << '\n');
  if (more > 0) out << "and " << format_count_of(static_cast<std::int64_t>(more), what) << '\n';
}

void print_scopes(store::Session& session, std::ostream& out) {
  const Table scopes = query::answer(session, "scopes");
  if (scopes.rows.empty()) {
    for (const std::string& caveat : query::caveats_of_turns(session))
      out << "\nThe program has no scopes, and " << escape_controls(caveat) << '\n';
    return;
  }
  print_first_rows(scopes, "more scope", out);
  const std::string name = plain_text(scopes.at(0, "name"));
  const Table worst =
      query::answer(session, "worst", {.name = name, .limit = 1, .name_kind = NameKind::scope});
  if (!worst.rows.empty())
    out << escape_controls(fmt::format("The worst {} took {}", name, plain_text(worst.at(0, "explanation"))))
        << '\n';
}

// Threads that are alike share a row.
void print_turns(store::Session& session, const query::Subject& leader, std::ostream& out) {
  Table threads = query::answer(session, "turns");
  Table pools = query::answer(session, "pools");
  const bool as_pools =
      leader.kind == query::Subject::Kind::pool || threads.rows.size() > pools.rows.size() + 3;
  print_first_rows(std::move(as_pools ? pools : threads), as_pools ? "more pool" : "more thread", out);
  const Table worst = query::answer(
      session, "worst", {.name = leader.name, .limit = 1, .name_kind = session.name(leader.name_id()).kind});
  if (!worst.rows.empty()) {
    out << escape_controls(
               fmt::format("The worst turn of {} ({}) took {}", plain_text(worst.at(0, "thread_name")),
                           plain_text(worst.at(0, "thread")), plain_text(worst.at(0, "explanation"))))
        << '\n';
  }
  for (const std::string& caveat : query::caveats_of_turns(session))
    out << "Note: " << escape_controls(caveat) << '\n';
}

// Missing samples have the same reason as missing causes, so they get a line only if they were asked for.
void print_what_stacks_lack(store::Session& session, bool wanted_samples, std::ostream& out) {
  for (const auto& [key, why] :
       {std::pair{store::info_key::no_waits, query::why_no_waits(session)},
        {store::info_key::no_stack_samples, wanted_samples ? query::why_no_samples(session) : ""}}) {
    if (!why.empty() && !is_missing(session.info(key))) out << "Note: " << escape_controls(why) << '\n';
  }
}

void print_counters(store::Session& session, std::ostream& out) {
  Table counters = query::answer(session, "counters");
  // Counters that are missing for the same reason share a line.
  std::map<std::string, std::vector<std::string>> missing;
  std::vector<Row> present;
  for (std::size_t row = 0; row < counters.rows.size(); ++row) {
    if (is_missing(counters.at(row, "mean")) && is_missing(counters.at(row, "total"))) {
      missing[plain_text(counters.at(row, "status"))].push_back(plain_text(counters.at(row, "name")));
    } else {
      present.push_back(counters.rows[row]);
    }
  }
  counters.rows = std::move(present);
  for (Column& column : counters.columns) {
    if (column.name.starts_with("instance")) column.title.clear();
  }
  if (!counters.rows.empty()) exporting::write_table(counters, exporting::Format::text, out << '\n');
  for (const auto& [reason, names] : missing)
    out << escape_controls(fmt::format("{}: {}", fmt::join(names, ", "), reason)) << '\n';
}

}  // namespace

void print_summary(const std::filesystem::path& path, std::ostream& out, bool wanted_samples) {
  std::ostringstream text;
  store::Session session(path);
  const store::Session::Snapshot snapshot(session);
  const query::Digest digest = query::digest_of(session);

  const std::optional<query::Subject> leader = query::first_subject(session);
  if (leader && leader->is_of_turns()) {
    print_turns(session, *leader, text);
  } else {
    print_scopes(session, text);
  }
  print_what_stacks_lack(session, wanted_samples, text);
  print_counters(session, text);
  if (!digest.losses.empty())
    exporting::write_table(query::answer(session, "losses"), exporting::Format::text, text << '\n');

  text << fmt::format("\ncyclescope: {} after {}: {}, {}, {}, {}\ncyclescope: wrote {}\n", digest.state(),
                      format_duration(static_cast<double>(digest.progress.end_ns)), digest.describe_work(),
                      format_count_of(digest.progress.events, "event"), digest.describe_losses(),
                      format_bytes(static_cast<double>(digest.size_bytes)),
                      join_words(std::vector{path.string()}));
  out << text.str();
}

}  // namespace cs::cli
