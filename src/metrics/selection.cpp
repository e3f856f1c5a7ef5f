#include "metrics/selection.hpp"

#include "base/text.hpp"
#include "query/axis.hpp"

#include <unordered_set>

namespace cs::metrics {
namespace {

// Admits names of one kind. Two series with the same labels would make Prometheus refuse the whole scrape.
class Quota {
 public:
  explicit Quota(std::size_t most) : most_(most) {}

  bool admits(const std::string& name) {
    const bool fits =
        taken_.size() < most_ && name.size() <= max_name_bytes && taken_.insert(to_valid_utf8(name)).second;
    refused_ += fits ? 0 : 1;
    return fits;
  }
  [[nodiscard]] std::int64_t refused() const { return refused_; }

 private:
  std::size_t most_;
  std::unordered_set<std::string> taken_;
  std::int64_t refused_ = 0;
};

}  // namespace

Selection::Selection(store::Session& session, std::size_t max_names) {
  // Where the axis is only an order, durations stand for nothing.
  const std::size_t max_timed = query::Axis::of(session).is_time() ? max_names : 0;
  Quota of_scopes(max_timed);
  Quota of_pools(max_timed);
  Quota of_counters(max_names);
  for (const Name& name : session.names()) {
    if ((name.kind == NameKind::scope && of_scopes.admits(name.text)) ||
        (name.kind == NameKind::pool && of_pools.admits(name.text)))
      timed.push_back(name.id);
  }
  for (const Counter& counter : session.counters()) {
    if (counter.is_listed() && counter.kind != CounterKind::formula && of_counters.admits(counter.name))
      counters.push_back(counter.id);
  }
  scopes_left_out = of_scopes.refused();
  pools_left_out = of_pools.refused();
  counters_left_out = of_counters.refused();
}

TimeRange recent_range(const store::Session& session) {
  using store::Bucket;
  const store::Progress& progress = session.progress();
  const Nanos sealed_ns = Bucket::at(progress.sealed_ns).range().from;
  Nanos from_ns = Bucket::at(std::max<Nanos>(sealed_ns - 60 * second, 0), 2).range().from;
  for (Nanos before_ns = -1; std::exchange(before_ns, from_ns) != from_ns;) {
    for (const auto& [level, during] : session.thinned()) {
      if (during.contains(from_ns)) from_ns = Bucket::at(from_ns, level).range().from;
    }
  }
  return {from_ns, progress.state == store::SessionState::recording ? sealed_ns : end_of_time};
}

}  // namespace cs::metrics
