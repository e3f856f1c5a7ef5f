#include "query/tables.hpp"

#include "base/text.hpp"
#include "base/units.hpp"
#include "query/axis.hpp"
#include "query/call_tree.hpp"
#include "query/table_writers.hpp"
#include "query/tag_question.hpp"
#include "query/turns.hpp"

namespace cs::query {
namespace {

struct TableKind {
  std::string_view name;
  void (*write)(TableJob&);
  bool is_paged = false;  // it can be of any length, and takes a snapshot for each page
  bool by_thread = false;
  bool by_tag = false;
  bool is_all_durations = false;  // it has no rows if the session has no times
  bool by_tail = false;
  bool has_subtotals = false;  // it decodes only the calls that are in none
};

constexpr std::array kinds{
    TableKind{
        .name = "scopes", .write = write_scopes, .by_thread = true, .by_tag = true, .has_subtotals = true},
    TableKind{.name = "tree", .write = write_tree, .by_thread = true, .has_subtotals = true},
    TableKind{.name = "turns", .write = write_turns, .by_thread = true},
    TableKind{.name = "pools", .write = write_pools},
    TableKind{.name = "stalls", .write = write_stalls, .by_thread = true},
    TableKind{.name = "counters", .write = write_counters},
    TableKind{.name = "samples", .write = write_samples, .is_paged = true},
    TableKind{.name = "events", .write = write_events, .is_paged = true, .by_thread = true},
    TableKind{.name = "event-types", .write = write_event_types},
    TableKind{.name = "histogram",
              .write = write_histogram,
              .by_tag = true,
              .is_all_durations = true,
              .has_subtotals = true},
    TableKind{.name = "worst",
              .write = write_worst,
              .by_tag = true,
              .is_all_durations = true,
              .has_subtotals = true},
    TableKind{.name = "causes", .write = write_causes, .is_all_durations = true},
    TableKind{.name = "places", .write = write_places, .is_all_durations = true},
    TableKind{.name = "tags", .write = write_tags, .is_all_durations = true},
    TableKind{.name = "stacks", .write = write_stacks, .by_thread = true, .by_tail = true},
    TableKind{.name = "functions", .write = write_functions, .by_thread = true, .by_tail = true},
    TableKind{.name = "waits", .write = write_waits, .by_thread = true, .by_tail = true},
    TableKind{.name = "calls", .write = write_calls, .is_paged = true, .by_thread = true, .by_tag = true},
    TableKind{.name = "threads", .write = write_threads, .by_thread = true},
    TableKind{.name = "bookmarks", .write = write_bookmarks},
    TableKind{.name = "losses", .write = write_losses},
    TableKind{.name = "info", .write = write_info},
};

constexpr std::array<const char*, 5> kind_words{"scope", "event type", "stall", "turn", "pool"};

// An axis that is only an order measures nothing. A table that is all about durations gets no rows.
class WithoutDurations final : public RowSink {
 public:
  WithoutDurations(RowSink& next, bool has_rows) : next_(next), has_rows_(has_rows) {}

  void begin(std::vector<Column> columns) override { next_.begin(columns_ = std::move(columns)); }
  void add(Row row) override {
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (columns_.at(column).style == Style::duration && columns_[column].name.ends_with("_ns"))
        row[column] = {};
    }
    if (has_rows_) next_.add(std::move(row));
  }
  void finish() override { next_.finish(); }

 private:
  RowSink& next_;
  bool has_rows_;
  std::vector<Column> columns_;
};

// What else the session has by that name, or by one like it.
std::string hint_for(const Session& session, const std::string& text, std::span<const std::string> others) {
  for (const Name& name : session.names()) {
    if (name.text == text)
      return fmt::format(" That is the name of {} {}.", name.kind == NameKind::event_type ? "an" : "a",
                         kind_words.at(index_of(name.kind)));
  }
  for (const Counter& counter : session.counters()) {
    if (counter.is_listed() && counter.name == text) return " That is the name of a counter.";
  }
  for (const std::string& other : others) {
    if (turn_pattern_matches("turn: " + text, other)) return fmt::format(" Did you mean '{}'?", other);
  }
  return suggest_if_near(text, others);
}

// What --max-size keeps around the worst calls would make any statistic look worse than it was.
std::string thinned_statistic_notice(Session& session, std::optional<NameId> only, TimeRange range) {
  std::int64_t calls = 0;
  for (const TimeRange part : unthinned_parts(session, range)) {
    for (const auto& [id, stats] : scope_stats(session, part))
      calls += id == only.value_or(id) ? stats.detailed.count : 0;
  }
  if (calls > 0)
    return fmt::format(
        "--max-size has dropped calls, so this is only for the part that still has them all: {}",
        format_count_of(calls, "call"));
  return "--max-size has left no part of this range with all its calls, so there are no statistics by tag. "
         "The "
         "calls that it kept are the worst and their neighbours, and 'worst' still lists them by tag";
}

}  // namespace

void TableJob::add(Row row) {
  if (full()) return;
  ++rows;
  sink.add(std::move(row));
}

void TableJob::widen_range() {
  const TimeRange wide = widen(session, question.range);
  if (wide == question.range) return;
  question.range = wide;
  notices.push_back(fmt::format(
      "the range was widened to run from {:.9f} s to {:.9f} s, because there is no detail at its edges",
      to_seconds(wide.from), to_seconds(std::min(wide.to, session.progress().range().to))));
}

void TableJob::prepare_to_decode(std::optional<NameId> only, bool by_tag) {
  if (const TimeRange part = question.most_calls
                                 ? last_part_with(session, question.range, *question.most_calls)
                                 : question.range;
      part != question.range) {
    question.range = part;
    notices.push_back(
        fmt::format("the range has too many calls to go through, so this is for its last {}",
                    format_duration(static_cast<double>(part.within(session.progress().range()).length()))));
  }
  note_folded(only, "they have no thread, parent or tags, and are left out");
  if (!by_tag) return note_thinning();
  if (!session.has_detail(question.range))
    notices.push_back(thinned_statistic_notice(session, only, question.range));
}

void TableJob::note_folded(std::optional<NameId> only, std::string_view consequence) {
  if (const std::int64_t count = folded_in(session, only, question.range); count > 0)
    notices.push_back(fmt::format("a full ring folded {}; {}", format_count_of(count, "call"), consequence));
}

void TableJob::note_thinning() {
  if (is_thinned(session, question.range))
    notices.emplace_back("--max-size has dropped detail from this range, and what it dropped is left out");
}

std::optional<Name> TableJob::named(std::initializer_list<NameKind> wanted) const {
  if (!question.name) return std::nullopt;
  const std::string text = to_valid_utf8(*question.name);
  std::vector<std::string> others;
  std::vector<std::string_view> words;
  for (const NameKind kind : wanted) {
    if (question.name_kind.value_or(kind) != kind) continue;
    words.emplace_back(kind_words.at(index_of(kind)));
    for (const Name& name : session.names()) {
      if (name.kind != kind) continue;
      if (name.text == text) return name;
      others.push_back(name.text);
    }
  }
  // A pattern stands for the one pool, or else the one thread, that it matches.
  for (const NameKind kind : {NameKind::pool, NameKind::turn}) {
    std::vector<Name> matches;
    std::ranges::copy_if(session.names(), std::back_inserter(matches), [&](const Name& name) {
      return name.kind == kind && turn_pattern_matches(text, name.text) &&
             std::ranges::count(others, name.text) > 0;
    });
    if (matches.size() == 1) return matches.front();
    if (matches.size() > 1)
      throw Error("'{}' matches more than one {}, such as '{}' and '{}'; give one of them", text,
                  kind == NameKind::pool ? "pool" : "thread", matches[0].text, matches[1].text);
  }
  throw Error("the session has no {} named '{}'.{}", fmt::join(words, " or "), text,
              hint_for(session, text, others));
}

std::optional<CounterId> TableJob::named_counter(const Formulas& formulas) const {
  if (!question.name) return std::nullopt;
  const std::string text = to_valid_utf8(*question.name);
  std::vector<std::string> others;
  for (const std::vector<Counter>* group : {&session.counters(), &formulas.counters()}) {
    for (const Counter& counter : *group) {
      if (!counter.is_listed()) continue;
      if (counter.name == text) return counter.id;
      others.push_back(counter.name);
    }
  }
  throw Error("the session has no counter named '{}'.{}", text, hint_for(session, text, others));
}

std::vector<std::string> table_names() {
  std::vector<std::string> names;
  names.reserve(kinds.size());
  for (const TableKind& kind : kinds) names.emplace_back(kind.name);
  return names;
}

bool has_too_many_calls(Session& session, std::string_view table, const Question& question) {
  if (!question.most_calls || session.progress().calls <= *question.most_calls) return false;
  const CallFilter filter = question.filter();
  if (table != "tree" && !((table == "scopes" || !filter.tags.empty()) && filter.any())) return false;
  // Subtotals have no counts.
  const bool decodes_all = table == "scopes" && has_counted_scopes(session);
  return (decodes_all ? session.calls_near(question.range)
                      : calls_to_decode(session, question.range, filter)) > *question.most_calls &&
         last_part_with(session, question.range, *question.most_calls) != question.range;
}

Notices answer(Session& session, std::string_view table, const Question& question, RowSink& rows) {
  const auto* kind =
      std::find_if(kinds.begin(), kinds.end(), [&](const TableKind& other) { return other.name == table; });
  if (kind == kinds.end())
    throw Error("there is no table named '{}'; the tables are {}", table, fmt::join(table_names(), ", "));
  if (question.threads.any()) {
    if (!kind->by_thread) throw Error("the table '{}' cannot be filtered by thread or process", table);
    const Session::Snapshot snapshot(session);
    const auto passes = [&](const Thread& thread) { return question.threads.passes(thread); };
    if (std::none_of(session.threads().begin(), session.threads().end(), passes))
      throw Error("the session has no such thread or process; the table 'threads' lists them");
  }
  if (question.tail && !kind->by_tail)
    throw Error("the table '{}' does not take --tail; stacks, functions and waits do", table);
  if (question.exact && table != "tags")
    throw Error("the table '{}' does not take --exact; tags does", table);
  if (!question.tags.empty() && !kind->by_tag)
    throw Error("the table '{}' cannot be filtered by tag; scopes, histogram, worst and calls can", table);
  if (!question.formulas.empty()) {
    const Session::Snapshot snapshot(session);
    static_cast<void>(
        Formulas(session, question.formulas));  // A mistake is an error even in a table that has no formulas.
  }
  const bool is_timed = [&] {
    const Session::Snapshot snapshot(session);
    return Axis::of(session).is_time();
  }();
  WithoutDurations untimed(rows, !kind->is_all_durations);
  RowSink& sink = is_timed ? rows : untimed;
  Table whole;
  TableJob job{session, question, kind->is_paged ? sink : whole, {}};
  if (!question.tags.empty()) {
    const Session::Snapshot snapshot(session);
    settle_tag_conditions(job);
  }
  if (kind->is_paged) {
    kind->write(job);
  } else {
    {
      const Session::Snapshot snapshot(session);
      if (kind->has_subtotals && !has_too_many_calls(session, table, question))
        job.question.most_calls.reset();
      kind->write(job);
    }
    sink.begin(std::move(whole.columns));
    for (Row& row : whole.rows) sink.add(std::move(row));
  }
  sink.finish();
  if (question.tags.size() > 1 && job.rows == 0 && whole.rows.empty() && job.notices.empty() && !job.full())
    job.notices.emplace_back("no call passes the filter: with several --tag, all must hold for one call");
  return std::move(job.notices);
}

Table answer(Session& session, std::string_view table, const Question& question) {
  Table result;
  answer(session, table, question, result);
  return result;
}

}  // namespace cs::query
