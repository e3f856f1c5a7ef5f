#include "query/tables.hpp"

#include "model/text.hpp"
#include "query/table_writers.hpp"

namespace cs::query {
namespace {

struct TableKind {
  std::string_view name;
  void (*write)(TableJob&);
  bool streams = false;
};

constexpr std::array<TableKind, 10> kinds{{
    {"scopes", write_scopes},
    {"counters", write_counters},
    {"samples", write_samples, true},
    {"events", write_events, true},
    {"event-types", write_event_types},
    {"histogram", write_histogram},
    {"worst", write_worst},
    {"calls", write_calls, true},
    {"losses", write_losses},
    {"info", write_info},
}};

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

std::optional<Name> TableJob::named(std::initializer_list<NameKind> wanted) const {
  if (!question.name) return std::nullopt;
  const std::string text = to_valid_utf8(*question.name);
  std::vector<std::string> others;
  std::vector<std::string_view> words;
  for (const NameKind kind : wanted) {
    if (question.name_kind.value_or(kind) != kind) continue;
    words.emplace_back(kind == NameKind::scope ? "scope" : "event type");
    for (const Name& name : session.names()) {
      if (name.kind != kind) continue;
      if (name.text == text) return name;
      others.push_back(name.text);
    }
  }
  throw Error("the session has no {} named '{}'.{}", fmt::join(words, " or "), text, suggest(text, others));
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
  throw Error("the session has no counter named '{}'.{}", text, suggest(text, others));
}

std::vector<std::string> table_names() {
  std::vector<std::string> names;
  names.reserve(kinds.size());
  for (const TableKind& kind : kinds) names.emplace_back(kind.name);
  return names;
}

Notices answer(Session& session, std::string_view table, const Question& question, RowSink& sink) {
  const auto* kind =
      std::find_if(kinds.begin(), kinds.end(), [&](const TableKind& other) { return other.name == table; });
  if (kind == kinds.end())
    throw Error("there is no table named '{}'; the tables are {}", table, fmt::join(table_names(), ", "));
  if (!question.formulas.empty()) {
    const Session::Snapshot snapshot(session);
    static_cast<void>(
        Formulas(session, question.formulas));  // A mistake is an error even in a table that has no formulas.
  }
  Table whole;
  TableJob job{session, question, kind->streams ? sink : whole, {}};
  if (kind->streams) {
    kind->write(job);
  } else {
    {
      const Session::Snapshot snapshot(session);
      kind->write(job);
    }
    sink.begin(std::move(whole.columns));
    for (Row& row : whole.rows) sink.add(std::move(row));
  }
  sink.finish();
  return std::move(job.notices);
}

Table answer(Session& session, std::string_view table, const Question& question) {
  Table result;
  answer(session, table, question, result);
  return result;
}

}  // namespace cs::query
