#include "query/outline.hpp"

#include "query/call_lanes.hpp"
#include "query/formulas.hpp"
#include "query/turns.hpp"
#include "store/schema.hpp"
#include "store/streams/tags.hpp"

namespace cs::query {
namespace {

template <typename Item, typename Id>
const Item& at_or_empty(const std::vector<Item>& items, Id id) {
  static const Item empty{};
  return index_of(id) < items.size() ? items[index_of(id)] : empty;
}

}  // namespace

std::optional<Subject> Outline::find(Subject::Kind kind, std::string_view name) const {
  for (const Counter& known : counters) {
    if (kind == Subject::Kind::counter && known.name == name) return Subject::of(known);
  }
  for (const Name& known : definitions->names) {
    if (subject_kind_of(known.kind) == kind && known.text == name) return Subject::of(known);
  }
  return std::nullopt;
}

bool Outline::has(NameKind kind) const {
  return std::any_of(definitions->names.begin(), definitions->names.end(),
                     [kind](const Name& name) { return name.kind == kind; });
}

const Counter& Outline::counter(CounterId id) const {
  return at_or_empty(counters, std::find_if(counters.begin(), counters.end(), [id](const Counter& known) {
                                 return known.id == id;
                               }) - counters.begin());
}

const Name& Outline::name(NameId id) const { return at_or_empty(definitions->names, id); }
const Thread& Outline::thread(ThreadId id) const { return at_or_empty(definitions->threads, id); }

std::span<const std::string> Outline::tag_keys_of(const Subject& subject) const {
  const auto found = subject.kind == Subject::Kind::scope ? tag_keys.find(subject.name_id()) : tag_keys.end();
  if (found == tag_keys.end()) return {};
  return found->second;
}

std::size_t Outline::rank_of(CounterId id) const {
  return static_cast<std::size_t>(std::count_if(counters.begin(), counters.end(), [id](const Counter& known) {
    return known.id < id && known.problem.empty();
  }));
}

std::vector<formula::Budget> Outline::budgets_of(const Subject& subject) const {
  std::vector<formula::Budget> found;
  std::copy_if(budgets.begin(), budgets.end(), std::back_inserter(found), [&](const formula::Budget& budget) {
    if (subject.is_timed()) {
      if (!budget.scope || !budget.is_time || !budget.statistic) return false;
      return subject.is_of_turns() ? turn_pattern_matches(*budget.scope, subject.name)
                                   : subject.kind == Subject::Kind::scope && budget.scope == subject.name;
    }
    // A count's budget limits its total, so it cannot be drawn on a plot of its rate.
    return !budget.scope && budget.figure == subject.name &&
           counter(subject.counter_id()).kind != CounterKind::count;
  });
  return found;
}

Outline read_outline(Session& session, const std::shared_ptr<const Definitions>& known) {
  Outline outline{digest_of(session), known};
  if (known->version != session.definitions_version()) {
    Definitions fresh{session.definitions_version(), session.names(), session.threads()};
    for (const Counter& counter : session.counters()) {
      if (counter.whole && !counter.scope) fresh.with_instances.insert(*counter.whole);
    }
    outline.definitions = std::make_shared<Definitions>(std::move(fresh));
  }
  std::copy_if(session.counters().begin(), session.counters().end(), std::back_inserter(outline.counters),
               [](const Counter& counter) { return counter.is_listed(); });
  const Formulas formulas(session);
  outline.counters.insert(outline.counters.end(), formulas.counters().begin(), formulas.counters().end());
  outline.bookmarks = session.bookmarks();
  for (const std::string& text : session.budgets()) outline.budgets.push_back(formula::parse_budget(text));
  outline.pauses = session.gaps(Gap::Kind::pause);
  for (const store::Thinned& part : session.thinned()) {
    if (part.level == 0) outline.thinned.push_back(part.during);
  }
  outline.tag_keys = store::tag_keys(session);
  outline.hanging = hanging_calls(session);
  outline.deadlocks = deadlocks(session);
  if (const Cell stacks = session.info(store::info_key::stacks); !is_missing(stacks))
    outline.sampling = stacks == Cell("late") ? Sampling::late : Sampling::always;
  outline.whole_machine = session.info(store::info_key::target) == Cell("machine");
  outline.launched = session.info(store::info_key::target) == Cell("launched");
  for (Counter& counter : outline.counters) {
    if (counter.kind == CounterKind::count && !outline.digest.axis.is_time())
      counter.kind = CounterKind::gauge;
  }
  return outline;
}

}  // namespace cs::query
