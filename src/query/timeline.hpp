// Series to plot against time, at a cost that follows the pixels and not the calls.
#pragma once

#include "query/formulas.hpp"

namespace cs::query {

// The durations from Histogram::low_edge(first_bin) on, in a quarter of a doubling.
struct HeatCell {
  static constexpr Histogram::Bin bins = Histogram::bins_per_doubling / 4;
  Histogram::Bin first_bin = 0;
  float count = 0;
};

// The calls, turns, stalls or event costs that ended in one column.
struct DurationPoint {
  TimeRange during;
  std::int64_t count = 0;
  std::optional<Nanos> p50_ns;  // empty if they were all folded
  std::optional<Nanos> p99_ns;
  Outlier worst;
  bool folded = false;  // some were
  std::vector<HeatCell> heat;
};

// The samples that ended in one column. A count is given for each second, and a gauge as it is.
struct ValuePoint {
  TimeRange during;  // what the samples cover; a plotted value covers no time
  std::optional<double> mean;
  double min = 0;
  double max = 0;
  double coverage = 1;
  bool estimated = false;
};

struct EventPoint {
  TimeRange during;
  Nanos time_ns = 0;  // of an event of the rarest type, as near as is known
  NameId rarest_type{};
  std::string text;  // of that event, if it is known
  std::int64_t count = 0;
};

// Points are in order of time. Columns with nothing in them have none.
template <typename Point>
struct Curve {
  std::vector<Point> points;
  Nanos column_ns = 1;
  bool coarse = false;  // a greater effort would give narrower columns
};

struct View {
  TimeRange range;
  int columns = 800;  // at most; it gets over half as many
  int effort = 1;     // how many times the usual detail may be read
};

// Columns lie on a grid of powers of two, so a moving view keeps them, and only new ones are worked out.
class Timelines {
 public:
  explicit Timelines(Session& session) : session_(session) {}

  Curve<DurationPoint> durations(Series series, const View& view);
  // Of a counter or a saved formula. With the samples on either side of the range, so that a line reaches the
  // edges.
  Curve<ValuePoint> values(CounterId id, const View& view);
  Curve<EventPoint> events(const View& view);

 private:
  template <typename Point>
  using Cache = std::map<std::pair<Series, Nanos>, std::map<Nanos, std::optional<Point>>>;

  template <typename Point, typename Fill>
  Curve<Point> curve(Cache<Point>& cache, Series series, TimeRange range, Nanos column_ns, Fill fill,
                     int first_level = 0);
  template <typename Point, typename Fill>
  void add_columns(std::map<Nanos, std::optional<Point>>& known, TimeRange range, Nanos column_ns, Fill fill,
                   std::vector<Point>& points);

  void forget_columns_of_new_turns();

  Session& session_;
  std::int64_t latest_turn_row_ = 0;
  Cache<DurationPoint> durations_;
  Cache<ValuePoint> values_;
  Cache<EventPoint> events_;
  std::map<std::int64_t, Formula> saved_formulas_;  // as they were when `values_` was filled
};

ValuePoint point_of(const Counter& counter, const SampleSummary& samples, TimeRange during);
ValuePoint point_of(const Counter& counter, const Sample& sample);
ValuePoint point_of(const FormulaValue& value, TimeRange during);

}  // namespace cs::query
