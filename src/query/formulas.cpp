#include "query/formulas.hpp"

#include "query/axis.hpp"
#include "store/schema.hpp"

#include <set>

namespace cs::query {
namespace {

// "cpu_core/cpu-cycles/u" and "cycles:u" are both "cycles".
std::string generic_name_of(std::string_view name) {
  static const std::map<std::string_view, std::string_view> aliases{
      {"cpu-cycles", "cycles"},
      {"branch-instructions", "branches"},
      {"faults", "page-faults"},
      {"cs", "context-switches"},
      {"migrations", "cpu-migrations"},
      {"idle-cycles-frontend", "stalled-cycles-frontend"},
      {"idle-cycles-backend", "stalled-cycles-backend"}};
  if (const std::size_t slash = name.find('/'); slash != std::string_view::npos)
    name.remove_prefix(slash + 1);
  name = name.substr(0, name.find_first_of("/:"));
  return std::string(aliases.contains(name) ? aliases.at(name) : name);
}

// Returns the listed counters. Each is there under its generic name too, if that name can mean no other
// counter. One that names no PMU comes before those that do, since it is their sum.
std::vector<Counter> named_counters(const Session& session, std::span<const Formula> more) {
  std::vector<Counter> counters;
  std::map<std::string, int> meanings;
  std::set<std::string> without_pmu;
  const auto names_pmu = [](const Counter& counter) { return counter.name.find('/') != std::string::npos; };
  for (const Counter& counter : session.counters()) {
    if (counter.is_listed() && !names_pmu(counters.emplace_back(counter)))
      without_pmu.insert(generic_name_of(counter.name));
  }
  std::vector<Counter> candidates = counters;
  std::erase_if(candidates, [&](const Counter& counter) {
    return names_pmu(counter) && without_pmu.contains(generic_name_of(counter.name));
  });
  for (const Counter& counter : candidates) ++meanings[generic_name_of(counter.name)];
  for (const auto& [number, formula] : session.formulas()) meanings.erase(formula.name);
  for (const Formula& formula : more) meanings.erase(formula.name);
  for (Counter& counter : candidates) {
    const std::string generic = generic_name_of(counter.name);
    if (counter.origin != CounterOrigin::value && meanings[generic] == 1 &&
        std::exchange(counter.name, generic) != generic)
      counters.push_back(std::move(counter));
  }
  return counters;
}

formula::FormulaSet make_set(const Session& session, const std::vector<Counter>& counters,
                             std::span<const Formula> more) {
  std::vector<Formula> formulas;
  for (const auto& [number, saved] : session.formulas()) formulas.push_back(saved);
  formulas.insert(formulas.end(), more.begin(), more.end());
  std::vector<std::string> names;
  names.reserve(counters.size());
  for (const Counter& counter : counters) names.push_back(counter.name);
  return {formulas, names};
}

std::optional<double> scaled_up(std::optional<Number> value, double share) {
  return value ? std::optional(static_cast<double>(*value) / share) : std::nullopt;
}

Nanos span_of(const SampleSummary& samples) { return samples.interval_ns + samples.missing_ns; }

// A thread becomes an instance of a counter when it first counts, so each counter has its own order. X[n] has
// to be one thread for all of them, so they are numbered as they first appeared in any.
std::vector<std::size_t> places_of(const Session& session, std::span<const CounterId> instances,
                                   bool are_threads) {
  std::map<std::string_view, std::size_t> order;
  for (const Counter& counter : session.counters()) {
    if (are_threads && counter.whole && !counter.scope && counter.origin != CounterOrigin::machine)
      order.try_emplace(counter.instance, order.size());
  }
  std::vector<std::size_t> places;
  for (const CounterId id : instances)
    places.push_back(order.try_emplace(session.counter(id).instance, order.size()).first->second);
  return places;
}

}  // namespace

Formulas::Formulas(Session& session, std::span<const Formula> more)
    : session_(session), stored_(named_counters(session, more)), set_(make_set(session, stored_, more)) {
  timed_ = Axis::of(session).is_time();
  const bool recorded = is_missing(session.info(store::info_key::imported_from));
  for (const Formula& extra : more) {
    if (const auto& problem = set_.problem(set_.find(extra.name).value()))
      throw formula::FormulaError(*problem);
  }
  constexpr std::uint32_t first_id = Series::id_limit / 2;
  constexpr std::uint32_t first_unsaved_id = Series::id_limit / 4 * 3;
  auto saved = session.formulas().begin();
  for (std::size_t place = 0; place < set_.size(); ++place) {
    const std::uint32_t id = saved != session.formulas().end()
                                 ? first_id + static_cast<std::uint32_t>((saved++)->first % (first_id / 2))
                                 : first_unsaved_id + static_cast<std::uint32_t>(place);
    Counter& counter = counters_.emplace_back(
        Counter{CounterId{id}, set_.formula(place).name, CounterKind::formula, CounterOrigin::formula});
    counter.note = set_.formula(place).text;
    if (const auto& problem = set_.problem(place)) counter.problem = problem->problem();
    std::vector<Input>& inputs = inputs_.emplace_back();
    for (const Counter& input : stored_) {
      const auto need = set_.needs(place).find(input.name);
      if (need == set_.needs(place).end()) continue;
      Input& added = inputs.emplace_back(Input{&input});
      if (need->second) {
        added.instances = instances_of(session, input.id);
        added.places =
            places_of(session, added.instances, recorded && input.origin != CounterOrigin::machine);
      }
      if (counter.problem.empty() && !input.problem.empty()) counter.problem = input.problem;
    }
    // The formula takes its intervals from its first input. A plotted value has no intervals, so those go
    // last.
    std::stable_partition(inputs.begin(), inputs.end(),
                          [](const Input& input) { return input.counter->origin != CounterOrigin::value; });
  }
}

const Counter* Formulas::find(CounterId id) const {
  const auto found = std::find_if(counters_.begin(), counters_.end(),
                                  [id](const Counter& counter) { return counter.id == id; });
  return found == counters_.end() ? nullptr : &*found;
}

std::vector<CounterId> Formulas::inputs(const Counter& formula) const {
  std::vector<CounterId> ids;
  for (const Input& input : inputs_[place_of(formula)]) {
    ids.push_back(input.counter->id);
    ids.insert(ids.end(), input.instances.begin(), input.instances.end());
  }
  return ids;
}

FormulaValue Formulas::evaluate(const Counter& formula, const Lookup& lookup,
                                std::optional<Nanos> duration_ns) const {
  FormulaValue result;
  std::map<std::string, formula::Operand> operands;
  const std::vector<Input>& inputs = inputs_[place_of(formula)];
  std::vector<SampleSummary> summaries;
  Nanos longest_ns = 0;
  for (const Input& input : inputs) {
    const SampleSummary& samples = summaries.emplace_back(lookup(input.counter->id));
    if (input.counter->kind == CounterKind::count) longest_ns = std::max(longest_ns, span_of(samples));
  }
  for (auto samples = summaries.begin(); const auto& [counter, instances, places] : inputs) {
    // A counter that was added later, or removed, counted for less time than the others, so it is scaled up.
    const bool is_short = counter->kind == CounterKind::count && samples->count > 0 &&
                          span_of(*samples) > 0 && span_of(*samples) < longest_ns - longest_ns / 100;
    const double share =
        is_short ? static_cast<double>(span_of(*samples)) / static_cast<double>(longest_ns) : 1;
    formula::Operand& operand = operands[counter->name] = {scaled_up(figure_of(*counter, *samples), share)};
    for (std::size_t index = 0;
         const InstanceFigure& instance : instance_figures(session_, *counter, *samples, instances, lookup)) {
      const std::size_t place = index < places.size() ? places[index++] : operand.instances.size();
      if (operand.instances.size() <= place) operand.instances.resize(place + 1, {false, std::nullopt});
      operand.instances[place] = {instance.present, scaled_up(instance.value, share)};
    }
    if (!duration_ns && span_of(*samples) > 0) duration_ns = is_short ? longest_ns : span_of(*samples);
    result.estimated |= is_short || is_estimate(*counter, *samples);
    if (const std::optional<double> coverage = samples++->coverage())
      result.coverage = std::min(result.coverage.value_or(1), *coverage * share);
  }
  result.value =
      set_.evaluate(place_of(formula), operands,
                    duration_ns && timed_ ? std::optional(to_seconds(*duration_ns)) : std::nullopt);
  result.estimated &= result.value.has_value();
  return result;
}

FormulaValue Formulas::over(const Counter& formula, TimeRange range) const {
  const std::vector<Input>& inputs = inputs_[place_of(formula)];
  const bool has_intervals = !inputs.empty() && inputs.front().counter->origin != CounterOrigin::value;
  return evaluate(
      formula, [&](CounterId id) { return samples_in(session_, id, range); },
      has_intervals
          ? std::nullopt
          : std::optional(std::max<Nanos>(range.within({0, session_.progress().end_ns}).length(), 0)));
}

std::optional<double> Formulas::mean_over(const Counter& formula, TimeRange range) const {
  const std::vector<Input>& inputs = inputs_[place_of(formula)];
  if (inputs.empty() || inputs.front().counter->origin == CounterOrigin::value)
    return over(formula, range).value;
  const SampleSummary first = samples_in(session_, inputs.front().counter->id, range);
  const std::int64_t intervals = std::max<std::int64_t>(first.count + first.missing, 1);
  const auto lookup = [&](CounterId id) {
    SampleSummary samples = samples_in(session_, id, range);
    if (session_.counter(id).kind != CounterKind::count) return samples;
    samples.sum = total_of(session_.counter(id), samples).value_or(0) / static_cast<Number>(intervals);
    samples.interval_ns += std::exchange(samples.missing_ns, 0);
    return samples;
  };
  return evaluate(formula, lookup, span_of(first) / intervals).value;
}

std::string Formulas::status(const Counter& formula, const FormulaValue& value, TimeRange range) const {
  if (value.value) return value.estimated ? "estimated" : "ok";
  for (const Input& input : inputs_[place_of(formula)]) {
    const SampleSummary samples = samples_in(session_, input.counter->id, range);
    if (samples.count == 0) return input.counter->name + ": " + status_of(*input.counter, samples);
  }
  return formula.problem.empty() ? "it divides by zero, overflows, or names an instance that has no value"
                                 : formula.problem;
}

std::vector<Sample> Formulas::intervals(const Counter& formula, TimeRange range, std::size_t limit) const {
  const std::vector<CounterId> ids = inputs(formula);
  std::vector<Sample> result;
  if (ids.empty()) return result;
  session_.for_each_sample(ids.front(), range, Session::Order::oldest_first, [&](const Sample& sample) {
    const bool wanted = result.size() < limit || (!result.empty() && sample.time_ns == result.back().time_ns);
    if (wanted) result.push_back(sample);
    return wanted;
  });
  if (result.empty()) return result;

  const TimeRange covered{result.front().time_ns - std::max<Nanos>(result.front().interval_ns - 1, 0),
                          result.back().time_ns + 1};
  std::map<CounterId, std::vector<Sample>> waiting;  // newest first
  for (const CounterId id : std::span(ids).subspan(1)) {
    session_.for_each_sample(id, covered, Session::Order::newest_first,
                             [&samples = waiting[id]](const Sample& sample) {
                               samples.push_back(sample);
                               return true;
                             });
  }
  for (Sample& interval : result) {
    std::map<CounterId, SampleSummary> summaries;
    summaries[ids.front()].add(interval);
    for (auto& [id, samples] : waiting) {
      for (; !samples.empty() && samples.back().time_ns <= interval.time_ns; samples.pop_back()) {
        if (interval.interval_ns == 0 || samples.back().time_ns > interval.time_ns - interval.interval_ns)
          summaries[id].add(samples.back());
      }
    }
    const FormulaValue value = evaluate(formula, [&](CounterId id) { return summaries[id]; });
    interval = {formula.id, interval.time_ns, interval.interval_ns, value.value,
                value.value ? value.coverage.value_or(1) : 0};
  }
  return result;
}

std::optional<std::vector<Sample>> Formulas::all_intervals(const Counter& formula, TimeRange range) const {
  constexpr std::int64_t most_rows = 40'000;
  std::int64_t rows = 0;
  for (const CounterId id : inputs(formula)) {
    const SampleSummary samples = samples_in(session_, id, range);
    rows += samples.count + samples.missing;
  }
  return rows > most_rows || is_thinned(session_, range)
             ? std::nullopt
             : std::optional(intervals(formula, range, most_rows));
}

}  // namespace cs::query
