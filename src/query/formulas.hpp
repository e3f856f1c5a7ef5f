// A session's formulas, worked out over a range, over each interval, or over a counted scope.
#pragma once

#include "formula/formula_set.hpp"
#include "query/counter_stats.hpp"

namespace cs::query {

struct FormulaValue {
  std::optional<double> value;
  std::optional<double> coverage;  // the least of its counters'
  bool estimated = false;
};

// A formula passes for a counter, with an id that no stored counter has.
constexpr bool is_formula(CounterId id) { return index_of(id) >= Series::id_limit / 2; }

class Formulas {
 public:
  // What a counter, or one of its instances, counted in the stretch that is being worked out.
  using Lookup = std::function<SampleSummary(CounterId)>;

  // The saved ones, and `more`. Throws FormulaError if one of `more` is wrong. A saved one that is wrong has
  // a problem.
  explicit Formulas(Session& session, std::span<const Formula> more = {});

  // Their notes are their texts.
  [[nodiscard]] const std::vector<Counter>& counters() const { return counters_; }
  // Null if there is none.
  [[nodiscard]] const Counter* find(CounterId id) const;

  // The stored counters that it reads, instances too. The first one's intervals are the formula's.
  [[nodiscard]] std::vector<CounterId> inputs(const Counter& formula) const;

  // Without `duration_ns`, the duration is that of the samples.
  [[nodiscard]] FormulaValue evaluate(const Counter& formula, const Lookup& lookup,
                                      std::optional<Nanos> duration_ns = std::nullopt) const;
  [[nodiscard]] FormulaValue over(const Counter& formula, TimeRange range) const;
  // Its value for the range's mean interval. A ratio has the same as over the range.
  [[nodiscard]] std::optional<double> mean_over(const Counter& formula, TimeRange range) const;
  [[nodiscard]] std::string status(const Counter& formula, const FormulaValue& value, TimeRange range) const;

  // Its value in each of the first `limit` intervals that end in the range.
  [[nodiscard]] std::vector<Sample> intervals(const Counter& formula, TimeRange range,
                                              std::size_t limit) const;
  // The same for all of them, or nothing if there are too many to work out one by one.
  [[nodiscard]] std::optional<std::vector<Sample>> all_intervals(const Counter& formula,
                                                                 TimeRange range) const;

 private:
  struct Input {
    const Counter* counter;
    std::vector<CounterId> instances{};
    std::vector<std::size_t> places{};  // the n of each one's X[n]
  };

  [[nodiscard]] std::size_t place_of(const Counter& formula) const {
    return static_cast<std::size_t>(&formula - counters_.data());
  }

  Session& session_;
  std::vector<Counter> stored_;  // a copy, since the session's change with each snapshot
  formula::FormulaSet set_;
  std::vector<Counter> counters_;
  std::vector<std::vector<Input>> inputs_;
  bool timed_ = true;  // if the axis is only an order, there is no duration
};

}  // namespace cs::query
