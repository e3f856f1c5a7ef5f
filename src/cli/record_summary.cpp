#include "cli/record_summary.hpp"

#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "export/table_formats.hpp"
#include "query/digest.hpp"
#include "query/tables.hpp"

#include <sstream>

namespace cs::cli {
namespace {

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

void print_summary(const std::filesystem::path& path, std::ostream& out) {
  constexpr std::size_t max_scopes = 12;
  std::ostringstream text;
  store::Session session(path);
  const store::Session::Snapshot snapshot(session);
  const query::Digest digest = query::digest_of(session);

  Table scopes = query::answer(session, "scopes");
  const std::size_t more = scopes.rows.size() - std::min(scopes.rows.size(), max_scopes);
  scopes.rows.resize(scopes.rows.size() - more);
  if (!scopes.rows.empty()) exporting::write_table(scopes, exporting::Format::text, text << '\n');
  if (more > 0) text << "and " << format_count_of(static_cast<std::int64_t>(more), "more scope") << '\n';
  if (const Table worst =
          scopes.rows.empty()
              ? Table()
              : query::answer(
                    session, "worst",
                    {.name = plain_text(scopes.at(0, "name")), .limit = 1, .name_kind = NameKind::scope});
      !worst.rows.empty()) {
    text << escape_controls(fmt::format("The worst {} took {}", plain_text(worst.at(0, "name")),
                                        plain_text(worst.at(0, "explanation"))))
         << '\n';
  }
  print_counters(session, text);
  if (!digest.losses.empty())
    exporting::write_table(query::answer(session, "losses"), exporting::Format::text, text << '\n');

  text << fmt::format("\ncyclescope: {} after {}: {}, {}, {}, {}\ncyclescope: wrote {}\n", digest.state(),
                      format_duration(static_cast<double>(digest.progress.end_ns)),
                      format_count_of(digest.progress.calls, "call"),
                      format_count_of(digest.progress.events, "event"), digest.describe_losses(),
                      format_bytes(static_cast<double>(digest.size_bytes)),
                      join_words(std::vector{path.string()}));
  out << text.str();
}

}  // namespace cs::cli
