// The tables about the distribution of one name's durations, and its slow end.

#include "query/tail_tables.hpp"
#include "base/units.hpp"

#include "query/caveats.hpp"
#include "query/culprit_words.hpp"
#include "query/stack_walk.hpp"
#include "query/table_writers.hpp"
#include "query/tail_places.hpp"
#include "query/words.hpp"
#include "store/schema.hpp"

#include <cmath>
#include <set>

namespace cs::query {
namespace {

// Durations are whole nanoseconds, so the edges are too.
Nanos edge_at(Histogram::Bin bin) {
  return static_cast<Nanos>(std::ceil(std::min(Histogram::low_edge(bin), static_cast<double>(end_of_time))));
}

std::optional<Name> any_named(const TableJob& job) {
  if (!job.question.tags.empty()) return job.named({NameKind::scope});
  return job.named({NameKind::scope, NameKind::event_type, NameKind::stall, NameKind::turn, NameKind::pool});
}

bool has_names_of(const Session& session, NameKind kind) {
  return std::ranges::count(session.names(), kind, &Name::kind) > 0;
}

// A program with no scopes has its turns. Stalls, which may well be idle, stand in only if it was not
// watched.
NameKind kind_to_explain(TableJob& job) {
  Session& session = job.session;
  if (has_names_of(session, NameKind::scope)) return NameKind::scope;
  if (!was_watched(session)) return NameKind::stall;
  if (!has_names_of(session, NameKind::turn)) {
    const std::string reason = plain_text(session.info(store::info_key::no_turns));
    job.notices.push_back(
        fmt::format("the session has no scopes, and no turns: {}; the tables 'waits' and 'functions' show "
                    "where the time went",
                    reason.empty() ? "no thread was seen to work between two idle waits" : reason));
  }
  return NameKind::turn;
}

Cell stack_cell(const Activity& activity) {
  return activity.stack ? cell_unless_empty(activity.stack->text()) : Cell();
}

Row culprit_cells(const Session& session, const Culprit& culprit) {
  const Activity& activity = culprit.activity;
  const Frame* function = activity.function();
  const Thread* holder = culprit.holders.empty() ? nullptr : &session.thread(culprit.holders.front().thread);
  return {function != nullptr ? Cell(function->function) : Cell(),
          function != nullptr ? cell_unless_empty(function->location()) : Cell(),
          stack_cell(activity),
          activity.awaited ? cell_unless_empty(activity.awaited->word()) : Cell(),
          activity.awaited ? cell_unless_empty(activity.awaited->object) : Cell(),
          holder != nullptr ? Cell(holder->tid) : Cell(),
          holder != nullptr ? cell_unless_empty(holder->name) : Cell(),
          holder != nullptr ? stack_cell(culprit.holders.front().activity) : Cell(),
          culprit.rival ? Cell(rival_words(session, *culprit.rival)) : Cell(),
          cell(activity.queued_ns),
          cell(culprit.coverage),
          cell_unless_empty(culprit.why_no_function)};
}

void tell_what_stacks_lack(TableJob& job, std::span<const Explanation> calls) {
  if (!was_watched(job.session)) return;
  std::vector<std::pair<const Stack*, Nanos>> stacks;
  const auto add = [&](const Activity& activity) {
    if (activity.stack) stacks.emplace_back(activity.stack.get(), activity.time_ns);
  };
  for (const Explanation& explained : calls) {
    add(explained.culprit.activity);
    for (const HolderActivity& holder : explained.culprit.holders) add(holder.activity);
  }
  std::ranges::move(symbol_hints(job.session, stacks), std::back_inserter(job.notices));
  const Cell unseen = job.session.info(store::info_key::unseen_waits);
  if (const auto* count = std::get_if<std::int64_t>(&unseen); count != nullptr && *count > 0)
    job.notices.push_back(fmt::format(
        "in the whole recording, {} of 5 ms or more went unseen; such a wait has no stack, and ends a turn",
        format_count_of(*count, "wait")));
  for (std::string reason : {why_no_samples(job.session), why_no_waits(job.session)}) {
    if (!reason.empty() && !calls.empty()) job.notices.push_back(std::move(reason));
  }
}

// An explanation can be of any length, so nothing after it would line up.
void put_tags_before_explanations(Table& worst, std::span<const Explanation> calls) {
  constexpr std::size_t widest_tags = 64;
  const std::size_t first = worst.find_column("explanation").value();
  const std::size_t last = worst.find_column("tags").value();
  std::swap(worst.columns[first], worst.columns[last]);
  for (std::size_t row = 0; row < calls.size(); ++row)
    worst.rows[row][last] = std::exchange(worst.rows[row][first], brief_cell(calls[row].tags, widest_tags));
}

// Begins the table, and visits each scope or turn that it is about, with the number of calls to decode for
// it.
void for_each_tail(TableJob& job, const std::vector<Column>& columns,
                   const std::function<void(NameId, const ScopeStats&, std::int64_t)>& visit) {
  const std::optional<Name> only = job.named({NameKind::scope, NameKind::turn, NameKind::pool});
  const NameKind kind = only                                     ? only->kind
                        : kind_to_explain(job) == NameKind::turn ? NameKind::turn
                                                                 : NameKind::scope;
  job.widen_range();
  job.note_thinning();
  if (const std::string reason = why_no_causes(job.session); !reason.empty()) job.notices.push_back(reason);
  if (job.question.range.from < probe_faults_until_ns(job.session))
    job.notices.emplace_back(
        "the recorder fell behind, so some page faults are the probe's own, for more memory");
  job.sink.begin(columns);
  const std::map<NameId, ScopeStats> scopes = scope_stats(job.session, job.question.range, kind);
  for (store::Pass pass(job.session, std::ssize(scopes)); const auto& [id, stats] : scopes) {
    if ((only && only->id != id) || job.full()) continue;
    visit(id, stats, 24'000'000 / (only ? 1 : std::ssize(scopes)));
    pass.advance(1);
  }
}

}  // namespace

Table histogram_table(const Histogram& histogram, Histogram::Bin bins_per_row) {
  std::map<Histogram::Bin, std::int64_t> counts;
  for (const Histogram::Entry& entry : histogram.entries())
    counts[entry.bin / bins_per_row * bins_per_row] += entry.count;
  Table table({{"low_ns", Style::duration, "From"},
               {"high_ns", Style::duration, "Below"},
               {"count", Style::amount, "Count"}});
  for (const auto& [bin, count] : counts) table.add({edge_at(bin), edge_at(bin + bins_per_row), count});
  return table;
}

void write_histogram(TableJob& job) {
  const std::optional<Name> name = any_named(job);
  if (!name) throw Error("the histogram needs a scope, an event type, a stall or turns; give it with --name");
  DurationSummary summary;
  if (job.question.tags.empty()) {
    job.widen_range();
    job.note_folded(name->id, "the histogram leaves them out");
    summary =
        durations_in(job.session, Series::of(store::measure_of(name->kind), name->id), job.question.range);
  } else {
    job.prepare_to_decode(name->id, true);
    summary = durations_where(job.session, name->id, job.question.range, job.question.filter());
  }
  Table table =
      histogram_table(summary.histogram, job.question.for_people ? Histogram::bins_per_doubling / 4 : 1);
  if (job.question.for_people) {
    constexpr double longest_bar = 40;
    const auto height = [](const Row& row) { return std::log1p(number_in(row[2]).value_or(0)); };
    double highest = 0;
    for (const Row& row : table.rows) highest = std::max(highest, height(row));
    table.columns.push_back({"bar", Style::text, "Log scale"});
    for (Row& row : table.rows)
      row.emplace_back(std::string(
          static_cast<std::size_t>(std::ceil(longest_bar * height(row) / std::max(highest, 0.1))), '#'));
  }
  job.sink.begin(table.columns);
  for (Row& row : table.rows) job.add(std::move(row));
}

Table worst_table(const Session& session, std::span<const Explanation> calls) {
  Table table({{"name", Style::text, "Name"},
               {"start_ns", Style::time, "Start"},
               {"duration_ns", Style::duration},
               {"thread", Style::exact, "Thread"},
               {"on_cpu_ns", Style::duration},
               {"preempted_ns", Style::duration},
               {"blocked_ns", Style::duration},
               {"page_faults", Style::amount},
               {"cause", Style::text},
               {"where", Style::text},
               {"pid", Style::exact},
               {"thread_name", Style::text, "Thread name"},
               {"migrations", Style::amount},
               {"why_unknown", Style::text},
               {"explanation", Style::text, "Duration and cause"},
               {"tags", Style::text, "Tags", true},
               {"function"},
               {"location"},
               {"stack"},
               {"wait"},
               {"object"},
               {"holder", Style::exact},
               {"holder_name"},
               {"holder_stack"},
               {"rival"},
               {"queued_ns", Style::duration},
               {"stack_coverage", Style::share},
               {"why_no_function"},
               {"span_queued_ns", Style::duration}});
  for (const Explanation& explained : calls) {
    const WorstCall& call = explained.call;
    const Breakdown& breakdown = explained.breakdown;
    const Name& name = session.name(call.name);
    const Thread* thread = call.folded ? nullptr : &session.thread(call.outlier.thread);
    table.add({name.text, thread != nullptr ? Cell(call.start_ns()) : Cell(), call.outlier.duration_ns,
               thread != nullptr ? Cell(thread->tid) : Cell(), cell(breakdown.on_cpu_ns),
               cell(breakdown.preempted_ns), cell(breakdown.blocked_ns), cell(breakdown.page_faults),
               cause_names.at(index_of(explained.cause)),
               explained.where ? Cell(session.name(*explained.where).text) : Cell(),
               thread != nullptr ? Cell(thread->pid) : Cell(),
               thread != nullptr ? cell_unless_empty(thread->name) : Cell(), cell(breakdown.migrations),
               cell_unless_empty(breakdown.why_unknown), explained.line, json_cell(explained.tags)});
    std::ranges::move(culprit_cells(session, explained.culprit), std::back_inserter(table.rows.back()));
    table.rows.back().push_back(cell(breakdown.span_queued_ns));
  }
  return table;
}

void write_worst(TableJob& job) {
  const std::optional<Name> only = any_named(job);
  const std::optional<NameId> id = only ? std::optional(only->id) : std::nullopt;
  const Measure measure = store::measure_of(only ? only->kind : kind_to_explain(job));
  const std::size_t limit = job.question.limit.value_or(job.question.for_people ? 20 : 100);
  const bool by_tag = !job.question.tags.empty();
  if (by_tag) {
    job.prepare_to_decode(id, false);
  } else {
    job.widen_range();
    job.note_folded(id, "only the worst of each fold is listed, with no start or thread");
    job.note_thinning();
  }

  tell_hung_scopes(hung_scopes(job.session, job.question.range), job.notices);
  Explainer explainer(job.session);
  std::vector<Explanation> calls;
  std::set<std::string> reasons;
  for (const WorstCall& call :
       by_tag ? worst_calls_where(job.session, id, job.question.range, job.question.filter(), limit)
              : worst_calls(job.session, measure, id, job.question.range, limit)) {
    calls.push_back(explainer.explain(call));
    calls.back().inside = {};
    calls.back().meanwhile = {};
    if (const std::string& reason = calls.back().breakdown.why_unknown;
        !reason.empty() && reasons.insert(reason).second)
      job.notices.push_back("a cause is unknown because " + reason);
  }
  tell_what_stacks_lack(job, calls);
  if (id && (measure == Measure::calls || is_of_turns(measure)) && job.question.for_people && !by_tag) {
    if (const Tail tail = explainer.tail(*id, job.question.range, 1'000'000); tail.examined > 0)
      job.notices.push_back("of the calls above p99: " + describe(tail));
  }
  Table table = worst_table(job.session, calls);
  if (job.question.for_people) put_tags_before_explanations(table, calls);
  table.write_to(job.sink);
}

void write_places(TableJob& job) {
  Explainer explainer(job.session);
  for_each_tail(job, place_columns(), [&](NameId id, const ScopeStats& /*stats*/, std::int64_t most_calls) {
    const TailPlaces places = places_of_tail(job.session, explainer, id, job.question.range, most_calls);
    for (const TailPlace& place : places.places) job.add(place_row(job.session, places, place));
    std::ranges::move(places.notices(job.session.name(id).text), std::back_inserter(job.notices));
  });
}

void write_causes(TableJob& job) {
  const std::vector<Column> columns{
      {"name", Style::text, "Name"},           {"cause", Style::text, "Cause"},
      {"share", Style::share, "Share"},        {"count", Style::amount, "Calls"},
      {"examined", Style::amount, "Examined"}, {"above_p99", Style::amount, "Above p99"}};
  Explainer explainer(job.session);
  for_each_tail(job, columns, [&](NameId id, const ScopeStats& stats, std::int64_t most_calls) {
    const Tail tail = explainer.tail(id, job.question.range, most_calls, stats.detailed);
    for (std::size_t cause = 0; cause < cause_names.size(); ++cause) {
      const std::int64_t count = tail.by_cause.at(cause);
      if (count > 0)
        job.add({job.session.name(id).text, cause_names.at(cause),
                 static_cast<double>(count) / static_cast<double>(tail.examined), count, tail.examined,
                 tail.calls});
    }
  });
}

}  // namespace cs::query
