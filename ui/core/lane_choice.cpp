#include "core/lane_choice.hpp"

namespace cs::ui {
namespace {

bool is_shown_at_first(const Counter& counter, std::size_t lanes, bool added_later) {
  constexpr std::size_t most = 7;
  // These three counters are recorded by default, but are seldom the first thing to look at.
  const bool is_minor =
      counter.name == "cpu-migrations" || counter.name == "cache-misses" || counter.name == "branch-misses";
  if (added_later && counter.origin != CounterOrigin::value) return counter.problem.empty();
  return counter.problem.empty() && lanes < most && (!is_minor || lanes < 2);
}

}  // namespace

LaneChoice::LaneChoice(const OutlineFeed& feed, const SubjectChoice& subjects) : outline_(feed.outline()) {
  connect(&feed, &OutlineFeed::changed, this, &LaneChoice::follow_outline);
  connect(&subjects, &SubjectChoice::chosen_by_user, this, [this, &subjects] {
    if (const std::optional<CounterId> id = subjects.counter(); id && outline_.counter(*id).problem.empty())
      show_counter(*id, true);
  });
  follow_outline();
}

void LaneChoice::follow_outline() {
  const std::set<CounterId> before = counters_;
  const bool added_later = !seen_.empty();
  for (const Counter& counter : outline_.counters) {
    // A formula has a problem until the counters that it turns on appear, so it counts as new only then.
    if (!counter.problem.empty() || !seen_.insert(counter.id).second) continue;
    const auto known = earlier_.has_lane.find(counter.name);
    if (known != earlier_.has_lane.end() ? known->second
                                         : is_shown_at_first(counter, counters_.size(), added_later))
      counters_.insert(counter.id);
    if (earlier_.by_instance.contains(counter.name)) by_instance_.insert(counter.id);
  }
  std::erase_if(counters_, [this](CounterId id) { return outline_.counter(id).name.empty(); });
  if (counters_ != before) Q_EMIT changed();
}

void LaneChoice::show_counter(CounterId counter, bool on) {
  if (on ? !counters_.insert(counter).second : counters_.erase(counter) == 0) return;
  if (!on) by_instance_.erase(counter);
  Q_EMIT changed();
}

void LaneChoice::show_instances(CounterId counter, bool on) {
  on ? void(by_instance_.insert(counter)) : void(by_instance_.erase(counter));
  counters_.insert(counter);
  Q_EMIT changed();
}

void LaneChoice::show_heat_map(bool on) {
  heat_map_ = on;
  Q_EMIT heat_map_changed();
}

LaneChoice::ByName LaneChoice::by_name() const {
  ByName choice{earlier_.has_lane, {}, heat_map_};
  for (const Counter& counter : outline_.counters) {
    if (seen_.contains(counter.id)) choice.has_lane[counter.name] = counters_.contains(counter.id);
    if (by_instance_.contains(counter.id)) choice.by_instance.insert(counter.name);
  }
  return choice;
}

void LaneChoice::take_over(ByName earlier) {
  earlier_ = std::move(earlier);
  counters_ = by_instance_ = seen_ = {};
  follow_outline();
  Q_EMIT changed();
  show_heat_map(earlier_.heat_map);
}

}  // namespace cs::ui
