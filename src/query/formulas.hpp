// A session's formulas, worked out over a range, over each interval, or over a counted scope.
#pragma once

#include "formula/formula_set.hpp"
#include "query/counter_stats.hpp"

namespace cs::query {

struct FormulaValue {
  std::optional<double> value;
  std::optional<double> coverage;  // the least coverage of its counters
  bool estimated = false;
};

// A formula is presented as a counter, with an id that no stored counter has.
constexpr bool is_formula(CounterId id) { return index_of(id) >= Series::id_limit / 2; }

class Formulas {
 public:
  // What a counter, or one of its instances, counted in the stretch that is being worked out.
  using Lookup = std::function<SampleSummary(CounterId)>;

  // Takes the session's saved formulas, and `more`. Throws FormulaError if one of `more` is wrong. A saved
  // formula that is wrong gets a `problem` instead.
  explicit Formulas(Session& session, std::span<const Formula> more = {});

  // The formulas as counters, each with its text as its note.
  [[nodiscard]] const std::vector<Counter>& counters() const { return counters_; }
  // Returns null if no formula has this id.
  [[nodiscard]] const Counter* find(CounterId id) const;

  // The stored counters that a formula reads, with their instances. The formula takes its intervals from the
  // first.
  [[nodiscard]] std::vector<CounterId> inputs(const Counter& formula) const;

  // Without `duration_ns`, the duration is that of the samples.
  [[nodiscard]] FormulaValue evaluate(const Counter& formula, const Lookup& lookup,
                                      std::optional<Nanos> duration_ns = std::nullopt) const;
  [[nodiscard]] FormulaValue over(const Counter& formula, TimeRange range) const;
  // A formula's value for the range's mean interval. For a ratio, that is the same as its value over the
  // range.
  [[nodiscard]] std::optional<double> mean_over(const Counter& formula, TimeRange range) const;
  [[nodiscard]] std::string status(const Counter& formula, const FormulaValue& value, TimeRange range) const;

  // A formula's value in each of the first `limit` intervals that end in the range.
  [[nodiscard]] std::vector<Sample> intervals(const Counter& formula, TimeRange range,
                                              std::size_t limit) const;
  // A formula's value in every interval of the range, or nothing if the range is thinned, or has too many to
  // work out one by one.
  [[nodiscard]] std::optional<std::vector<Sample>> all_intervals(const Counter& formula,
                                                                 TimeRange range) const;

 private:
  struct Input {
    const Counter* counter;
    std::vector<CounterId> instances{};
    std::vector<std::size_t> places{};  // for each instance, the n by which X[n] names it
  };

  [[nodiscard]] std::size_t place_of(const Counter& formula) const {
    return static_cast<std::size_t>(&formula - counters_.data());
  }

  Session& session_;
  std::vector<Counter> stored_;  // a copy, since the session's counters change with each snapshot
  formula::FormulaSet set_;
  std::vector<Counter> counters_;
  std::vector<std::vector<Input>> inputs_;
  bool timed_ = true;  // false if the axis is only an order, which gives no duration
};

}  // namespace cs::query
