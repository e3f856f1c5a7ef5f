#include "query/inspection.hpp"

#include "base/units.hpp"
#include "query/counter_stats.hpp"
#include "query/culprit_words.hpp"
#include "query/formulas.hpp"
#include "query/waits.hpp"

namespace cs::query {
namespace {

constexpr std::size_t most_rows_of_a_kind = 200;

void add_row(Table& parts, std::string name, const std::string& unit, const Cell& calls,
             std::optional<double> value, std::optional<double> typical, bool estimated = false,
             std::int64_t depth = 0, Nanos excess_ns = 0) {
  const auto whole = [](std::optional<double> number) { return cell(std::optional<Number>(number)); };
  parts.add({std::move(name), calls, whole(value), whole(typical),
             value && typical ? whole(*value - *typical) : Cell(), unit, estimated ? "estimated" : "ok",
             depth, excess_ns});
}

void add_note(Table& parts, std::string name, std::string value = {}) {
  parts.add({std::move(name), "", std::move(value), "", "", "", "ok", std::int64_t{0}, std::int64_t{0}});
}

void add_scopes(const Session& session, Inspection& result) {
  const Explanation& explained = result.explanation;
  Table& parts = result.parts;
  const auto add = [&](NameId name, std::uint32_t depth, std::int64_t calls, Nanos total_ns,
                       std::optional<Nanos> typical_ns, bool holds_excess) {
    const bool is_where = holds_excess && explained.where == name;
    if (is_where) result.excess_row = parts.rows.size();
    add_row(parts, session.name(name).text + (is_where ? "  ◀ the excess" : ""), "ns", calls, total_ns,
            typical_ns, false, depth, std::max<Nanos>(total_ns - typical_ns.value_or(0), 0));
  };
  add(explained.call.name, 0, 1, explained.call.outlier.duration_ns, explained.median_ns, false);
  if (const std::optional<Nanos> queued_ns = explained.breakdown.span_queued_ns) {
    const bool is_cause = explained.cause == Cause::queued;
    const std::optional<Nanos> typical_ns = explained.typical.span_queued_ns;
    if (is_cause) result.excess_row = parts.rows.size();
    add_row(parts, is_cause ? "(queued)  ◀ the excess" : "(queued)", "ns", "", *queued_ns, typical_ns, false,
            1, std::max<Nanos>(*queued_ns - typical_ns.value_or(0), 0));
  }
  const std::size_t first_inner = parts.rows.size();
  for (const InnerScope& inner : explained.inside) {
    if (parts.rows.size() < most_rows_of_a_kind || inner.holds_excess)
      add(inner.name, inner.depth + 1, inner.calls, inner.total_ns, inner.typical_ns, inner.holds_excess);
  }
  if (const std::size_t left_out = first_inner + explained.inside.size() - parts.rows.size(); left_out > 0)
    add_note(parts, fmt::format("… and {} more scopes", left_out));
}

// They have no typical time and no excess, since they are not known to be the span's.
void add_meanwhile(const Session& session, const Explanation& explained, Table& parts) {
  for (const Meanwhile& meanwhile : explained.meanwhile) {
    add_note(parts, fmt::format("Meanwhile on {}, {}", thread_words(session.thread(meanwhile.thread)),
                                explained.cause == Cause::queued                    ? "which took it up"
                                : meanwhile.thread == explained.call.outlier.thread ? "where it ended"
                                                                                    : "where it began"));
    const std::size_t listed = std::min(meanwhile.calls.size(), most_rows_of_a_kind);
    for (const InnerScope& scope : std::span(meanwhile.calls).first(listed))
      add_row(parts, session.name(scope.name).text, "ns", scope.calls, scope.total_ns, std::nullopt, false,
              scope.depth + 1);
    if (listed < meanwhile.calls.size())
      add_note(parts, fmt::format("… and {} more scopes", meanwhile.calls.size() - listed));
  }
}

void add_counts(Session& session, const Explanation& explained, Table& parts) {
  if (explained.counts.empty()) return;
  std::map<CounterId, SampleSummary> all = counted_calls_in(session, {});
  std::map<CounterId, SampleSummary> own;
  std::map<CounterId, SampleSummary> typical;
  for (const Sample& count : explained.counts) {
    const Counter& counter = session.counter(count.counter);
    if (!counter.whole || !count.value) continue;
    const std::optional<double> median = all[counter.id].percentile(Percentile::p50);
    own[*counter.whole].add(count);
    typical[*counter.whole].add({counter.id, 0, count.interval_ns, median});
    add_row(parts, counter.name, counter.unit, "", static_cast<double>(*count.value), median,
            count.coverage < 1);
  }
  const Formulas formulas(session);
  for (const Counter& formula : formulas.counters()) {
    const FormulaValue value = formulas.evaluate(
        formula, [&](CounterId id) { return own[id]; }, explained.call.outlier.duration_ns);
    if (value.value)
      add_row(parts, formula.name, "", "", value.value,
              formulas
                  .evaluate(
                      formula, [&](CounterId id) { return typical[id]; }, explained.median_ns)
                  .value,
              value.estimated);
  }
}

void add_events(Session& session, const WorstCall& call, Table& parts) {
  const std::size_t limit = parts.rows.size() + most_rows_of_a_kind;
  session.for_each_event({std::max<Nanos>(call.start_ns(), 0), call.outlier.end_ns + 1},
                         Session::Order::oldest_first, [&](const Event& event) {
                           if (parts.rows.size() == limit) {
                             add_note(parts, "… and more events, which the log has");
                             return false;
                           }
                           add_note(
                               parts,
                               fmt::format("◆ {}: {} ({})", session.name(event.type).text, event.text,
                                           session.thread(event.thread).name),
                               "at " + format_duration(static_cast<double>(event.time_ns - call.start_ns())));
                           return true;
                         });
}

std::string activity_words(const Activity& activity) {
  const std::string time =
      (activity.estimated ? "about " : "") + format_duration(static_cast<double>(activity.time_ns));
  if (!activity.awaited) return time + " on a CPU, with this stack";
  const std::string times =
      activity.waits.size() > 1 ? fmt::format(", in {} waits", activity.waits.size()) : "";
  return activity.awaited->kind == WaitKind::sleep
             ? fmt::format("{} asleep{}", time, times)
             : fmt::format("{} waiting for {}{}", time, awaited_words(*activity.awaited), times);
}

// For a span, that need not be the thread that it ended on.
ThreadId thread_of_culprit(const Explanation& explained) {
  const std::vector<Stretch>& stretches = explained.route.stretches;
  const std::vector<Wait>& waits = explained.culprit.activity.waits;
  if (!explained.route.queued_ns || stretches.empty()) return explained.call.outlier.thread;
  const auto length_of_part = [](const auto& part) { return part.during.length(); };
  if (!waits.empty()) return std::ranges::max_element(waits, {}, length_of_part)->thread;
  if (explained.cause == Cause::preempted) return explained.breakdown.most_preempted.thread;
  return std::ranges::max_element(stretches, {}, length_of_part)->thread;
}

std::vector<ChainLink> chain_of(const Explanation& explained) {
  const Culprit& culprit = explained.culprit;
  const Activity* waiter = &culprit.activity;
  std::vector<ChainLink> chain{{thread_of_culprit(explained), "",
                                waiter->stack ? activity_words(*waiter) : explained.brief, waiter->stack}};
  for (const HolderActivity& holder : culprit.holders) {
    const bool joins = waiter->awaited && waiter->awaited->kind == WaitKind::join;
    waiter = &holder.activity;
    chain.push_back({holder.thread, joins ? "joins" : "held by",
                     waiter->stack ? activity_words(*waiter) : holder_words(holder), waiter->stack});
  }
  if (const std::optional<ThreadId> rival = culprit.rival ? culprit.rival->thread : std::nullopt)
    chain.push_back({*rival, "preempted by", "had the CPU meanwhile", nullptr});
  if (chain.size() == 1 && !chain.front().stack) chain.clear();
  return chain;
}

}  // namespace

Table chain_table(std::span<const ChainLink> chain, std::span<const Thread> threads) {
  Table table(
      {{"thread"}, {"thread_name"}, {"relation"}, {"doing"}, {"function"}, {"module"}, {"file"}, {"line"}});
  for (const ChainLink& link : chain) {
    const auto thread = std::ranges::find(threads, link.thread, &Thread::id);
    const auto add = [&](const Frame& frame) {
      table.add({thread == threads.end() ? Cell() : Cell(thread->tid),
                 thread == threads.end() ? Cell() : cell_unless_empty(thread->name),
                 cell_unless_empty(link.relation), cell_unless_empty(link.doing),
                 cell_unless_empty(frame.function), cell_unless_empty(frame.module),
                 cell_unless_empty(frame.file), frame.line > 0 ? Cell(std::int64_t{frame.line}) : Cell()});
    };
    if (!link.stack) {
      add({});
      continue;
    }
    for (std::size_t depth = link.stack->frames.size(); depth > 0; --depth)
      add(*link.stack->frames[depth - 1]);
    if (link.stack->cut_short) add({.function = cut_short_name});
  }
  return table;
}

Inspection inspect(Session& session, const WorstCall& call, std::shared_ptr<Suspects> suspects) {
  const bool is_a_turn =
      session.name(call.name).kind == NameKind::turn || session.name(call.name).kind == NameKind::pool;
  Inspection result{Explainer(session, std::move(suspects)).explain(call),
                    Table({{"name", Style::text, "Scopes, counters and events"},
                           {"calls", Style::amount, "Calls"},
                           {"value", Style::row_unit, is_a_turn ? "This turn" : "This call"},
                           {"typical", Style::row_unit, "Typical"},
                           {"excess", Style::row_unit, "Excess"},
                           {"unit"},
                           {"status"},
                           {"depth"},
                           {"excess_ns"}})};
  result.chain = chain_of(result.explanation);
  add_scopes(session, result);
  add_meanwhile(session, result.explanation, result.parts);
  add_counts(session, result.explanation, result.parts);
  if (!call.folded) add_events(session, call, result.parts);
  return result;
}

}  // namespace cs::query
