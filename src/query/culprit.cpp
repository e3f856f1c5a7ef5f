#include "query/culprit.hpp"

#include "query/stack_walk.hpp"

namespace cs::query {
namespace {

constexpr const char* too_few_stacks = "too few stacks were taken";
constexpr const char* no_wait_was_seen =
    "its waits were not looked at: they were short, or the recorder was busy or had no CPU";
constexpr const char* no_one_place = "no one place holds most of the excess";

template <typename Record>
Nanos time_within_all(const Record& record, std::span<const Stretch> stretches) {
  Nanos time_ns = 0;
  for_each_touching(stretches, record.thread, store::extent_of(record),
                    [&](const Stretch& each) { add_time(time_ns, time_within(record, each.during)); });
  return time_ns;
}

// Works out all else from the activity's waits.
void sum_up_waits(Activity& activity, std::span<const Stretch> stretches) {
  std::ranges::sort(activity.waits, {}, [](const Wait& wait) { return wait.during.from; });
  std::map<const Stack*, Nanos> at_stack_ns;
  std::map<std::string_view, Nanos> for_object_ns;
  Nanos most_ns = -1;
  std::string_view object;
  for (const Wait& wait : activity.waits) {
    const Nanos time_ns = time_within_all(wait, stretches);
    Nanos& stack_ns = at_stack_ns[wait.stack.get()];
    Nanos& object_ns = for_object_ns[wait.awaited.object];
    add_time(stack_ns, time_ns);
    add_time(object_ns, time_ns);
    if (stack_ns > most_ns) {
      most_ns = stack_ns;
      activity.stack = wait.stack;
      activity.awaited = wait.awaited;
    }
    if (2 * object_ns > activity.time_ns) object = wait.awaited.object;
    activity.estimated |= wait.estimated;
    if (!wait.queued_ns) continue;
    const TimeRange queued{wait.during.to - *wait.queued_ns, wait.during.to};
    Nanos queued_ns = activity.queued_ns.value_or(0);
    for_each_touching(stretches, wait.thread, queued,
                      [&](const Stretch& each) { add_time(queued_ns, each.during.within(queued).length()); });
    activity.queued_ns = std::min(queued_ns, activity.time_ns);
  }
  if (activity.awaited) activity.awaited->object = object;
}

double share_of_excess(Nanos covered_ns, Nanos excess_ns) {
  return std::clamp(static_cast<double>(covered_ns) / static_cast<double>(excess_ns), 0.0, 1.0);
}

const char* why_stack_has_no_function(const Stack& stack) {
  return is_in_kernel(stack) ? "the time was spent in the kernel"
         : stack.cut_short   ? "its stack is cut short"
                             : "its stack is all in the runtime libraries";
}

}  // namespace

Culprits::Culprits(Session& session)
    : session_(session),
      reader_(session),
      watched_(was_watched(session)),
      no_samples_(why_no_samples(session)),
      no_waits_(why_no_waits(session)) {}

std::map<Culprits::Place, Activity> Culprits::waits_by_place(const Stretches& stretches) {
  std::vector<Wait> waits;
  for (const auto& [thread, extent] : extents_by_thread(stretches))
    std::ranges::move(reader_.waits(extent, thread), std::back_inserter(waits));
  std::map<Place, Activity> places;
  for (Wait& wait : waits) {
    const Nanos time_ns = time_within_all(wait, stretches);
    // The estimated end of a wait that lies outside may reach in.
    if (time_ns == 0 || (wait.estimated && time_ns < 2 * millisecond && time_ns < wait.during.length()))
      continue;
    const Frame* own = wait.stack->own_frame();
    Activity& activity = places[{wait.awaited.word(), own, own != nullptr ? nullptr : wait.stack.get()}];
    add_time(activity.time_ns, time_ns);
    activity.waits.push_back(std::move(wait));
  }
  return places;
}

const Culprits::TypicalWaits& Culprits::typical_waits(NameId name, std::span<const FoundCall> calls) {
  const auto [entry, added] = typical_waits_.try_emplace(name);
  TypicalWaits& typical = entry->second;
  if (!added) return typical;
  std::map<Place, std::vector<Nanos>> times;
  for (const FoundCall& found : calls) {
    for (const auto& [place, activity] : waits_by_place(routes_.of(found.call).stretches))
      times[place].push_back(activity.time_ns);
  }
  for (auto& [place, times_ns] : times) {
    times_ns.resize(calls.size());
    std::ranges::sort(times_ns);
    add_time(typical.total_ns, typical.at[place] = times_ns[calls.size() / 2]);
  }
  return typical;
}

Culprit Culprits::of_blocked(const PartOfCall& part, std::span<const FoundCall> typical, bool follow) {
  const Stretches during = routes_.of(part.call).stretches;
  std::map<Place, Activity> places = waits_by_place(during);
  if (places.empty() || part.excess_ns() <= 0)
    return {.why_no_function = no_waits_.empty() ? no_wait_was_seen : no_waits_};

  const TypicalWaits none;
  const TypicalWaits& usual = part.typical_ns > 0 ? typical_waits(part.call.name, typical) : none;
  Nanos seen_ns = 0;
  for (const auto& [place, activity] : places) add_time(seen_ns, activity.time_ns);
  seen_ns = std::min(seen_ns, part.time_ns);
  // What goes unseen in a typical call, beyond what goes unseen in this one, may be at any of these places.
  const Nanos unplaced_ns = std::max<Nanos>((part.typical_ns - usual.total_ns) - (part.time_ns - seen_ns), 0);
  Culprit culprit{.coverage = share_of_excess(seen_ns - usual.total_ns - unplaced_ns, part.excess_ns())};
  Activity* best = nullptr;
  Nanos most_ns = 0;
  for (auto& [place, activity] : places) {
    const auto there = usual.at.find(place);
    const Nanos own_ns = std::min(activity.time_ns, part.time_ns) - unplaced_ns -
                         (there == usual.at.end() ? 0 : there->second);
    if (own_ns > most_ns) best = &activity;
    most_ns = std::max(most_ns, own_ns);
  }
  if (best == nullptr || 2 * most_ns <= part.excess_ns()) {
    culprit.why_no_function = culprit.coverage <= 0.5 ? too_few_stacks : no_one_place;
    return culprit;
  }
  Activity& activity = culprit.activity = std::move(*best);
  sum_up_waits(activity, during);
  activity.time_ns = std::min(activity.time_ns, part.time_ns);
  if (activity.function() == nullptr) culprit.why_no_function = why_stack_has_no_function(*activity.stack);
  if (follow) follow_holders(during, culprit);
  return culprit;
}

// A sample that stands for much of the excess would be enough to blame wherever it happened to fall.
SampledTime Culprits::samples_within(const Stretches& stretches, Nanos excess_ns) {
  SampledTime sampled;
  for (const auto& [thread, extent] : extents_by_thread(stretches)) {
    for (const StackSample& sample : reader_.samples({extent.from, extent.to + 1}, thread)) {
      const Nanos time_ns = time_within_all(sample, stretches);
      if (time_ns > 0 && (time_ns <= excess_ns / 3 || is_in_kernel(*sample.stack)))
        sampled.add(sample.stack, time_ns);
    }
  }
  return sampled;
}

// Samples of only the ends of typical calls would make all that comes earlier look like excess.
const SampledTime& Culprits::typical_samples(NameId name, Nanos median_ns) {
  constexpr std::size_t most_calls = 300;
  constexpr std::int64_t least_samples = 20;
  constexpr std::int64_t enough_samples = 5000;
  const auto [entry, added] = typical_samples_.try_emplace(name);
  if (!added) return entry->second;
  const Histogram::Bin middle = Histogram::bin_of(static_cast<double>(median_ns));
  const Series series = Series::of(store::measure_of(session_.name(name).kind), name);
  // The start of a session may be its warming up.
  for (const Nanos from_ns : {session_.progress().end_ns / 2, Nanos{0}}) {
    SampledTime sampled;
    Nanos early_ns = 0;
    Nanos on_cpu_ns = 0;
    const auto add = [&](const Stretch& stretch) {
      const TimeRange during = stretch.during;
      StateTimes times;
      add_state_times(session_, stretch.thread, during, times);
      add_time(on_cpu_ns, during.length() - times.blocked_ns - times.preempted_ns);
      for (const StackSample& sample : reader_.samples({during.from, during.to + 1}, stretch.thread)) {
        // Clipping would make less of the samples at a call's start.
        const Nanos inside_ns = time_within(sample, during);
        if (inside_ns == 0) continue;
        const Nanos time_ns =
            is_in_kernel(*sample.stack) ? inside_ns : std::min(sample.weight_ns, during.length());
        sampled.add(sample.stack, time_ns);
        if (sample.time_ns <= during.from + during.length() / 4) add_time(early_ns, time_ns);
      }
    };
    std::size_t stretches = 0;
    for (const FoundCall& found :
         pick_calls(session_, series, {store::Bucket::at(from_ns).range().from, end_of_time},
                    {middle - 8, middle + 8}, {most_calls})) {
      if (sampled.samples >= enough_samples || stretches >= 4 * most_calls) break;
      const Route route = routes_.of(found.call);
      std::ranges::for_each(route.stretches, add);
      stretches += route.stretches.size();
    }
    const bool is_throughout = early_ns >= sampled.total_ns / 8 || sampled.total_ns >= on_cpu_ns / 10 * 9;
    if (sampled.samples >= least_samples && is_throughout) return entry->second = std::move(sampled);
  }
  return entry->second;
}

Activity Culprits::running_activity(const SampledTime& sampled, const TypicalRun& typical, Nanos excess_ns,
                                    std::string& why_none) const {
  const Nanos stray_ns = sampled.total_ns / std::max<Nanos>(sampled.samples, 1) * 5 / 2;
  ExcessPlace place = find_excess(sampled, typical, excess_ns, stray_ns);
  // Every stack has the same outermost frames, so a place in the runtime libraries alone says nothing.
  if (place.stack && (place.stack->own_frame() != nullptr || is_in_kernel(*place.stack))) {
    if (is_in_kernel(*place.stack)) why_none = why_stack_has_no_function(*place.stack);
    return {.stack = std::move(place.stack), .time_ns = place.time_ns};
  }
  why_none = !no_samples_.empty() && sampled.samples == 0                                 ? no_samples_
             : place.too_close || 2 * (sampled.total_ns - typical.on_cpu_ns) <= excess_ns ? too_few_stacks
             : place.stack && place.stack->cut_short ? why_stack_has_no_function(*place.stack)
                                                     : no_one_place;
  return {};
}

Culprit Culprits::of_running(const PartOfCall& part, Nanos median_ns) {
  if (part.excess_ns() <= 0) return {.why_no_function = "it spent no longer on the CPU than usual"};
  const SampledTime sampled = samples_within(routes_.of(part.call).stretches, part.excess_ns());
  TypicalRun typical{part.typical_ns};
  if (2 * sampled.total_ns > part.excess_ns() && part.typical_ns > part.excess_ns() / 20)
    typical.sampled = typical_samples(part.call.name, median_ns);
  Culprit culprit;
  culprit.activity = running_activity(sampled, typical, part.excess_ns(), culprit.why_no_function);
  if (sampled.samples == 0) return culprit;
  // What is named is more than half, even if some of the typical part went unseen.
  culprit.coverage = std::max(share_of_excess(sampled.total_ns - part.typical_ns, part.excess_ns()),
                              culprit.activity.stack ? 0.5 : 0);
  return culprit;
}

// A holder may write and then sync, say, so that no one wait or state has most of its time, but one function
// has.
void Culprits::find_common_place(HolderActivity& holder, const Stretches& held) {
  SampledTime all = samples_within(held, holder.held_ns);
  for (const Wait& wait : reader_.waits({held.front().during.from, held.back().during.to}, holder.thread)) {
    Nanos time_ns = 0;
    for_each_touching(held, holder.thread, wait.during, [&](const Stretch& each) {
      add_time(time_ns, each.during.within(wait.during).length());
    });
    if (time_ns > 0) all.add(wait.stack, time_ns);
  }
  ExcessPlace place = find_excess(all, {}, holder.held_ns);
  if (!place.stack || place.stack->own_frame() == nullptr) return;
  holder.activity = {.stack = std::move(place.stack), .time_ns = place.time_ns};
  holder.state = HolderActivity::State::unknown;
  holder.why_no_stack.clear();
}

void Culprits::look_at(HolderActivity& holder, const Stretches& held) {
  using State = HolderActivity::State;
  StateTimes times;
  for (const Stretch& stretch : held) add_state_times(session_, holder.thread, stretch.during, times);
  const Nanos most_ns = std::max({times.on_cpu_ns, times.preempted_ns, times.blocked_ns});
  if (2 * (times.on_cpu_ns + times.preempted_ns + times.blocked_ns) > holder.held_ns) {
    holder.state = most_ns == times.blocked_ns  ? State::blocked
                   : most_ns == times.on_cpu_ns ? State::on_cpu
                                                : State::preempted;
  }
  if (holder.state == State::preempted) return;
  const Nanos part_ns = holder.state == State::unknown ? holder.held_ns : most_ns;
  if (holder.state != State::on_cpu) {
    std::map<Place, Activity> places = waits_by_place(held);
    for (auto& [place, activity] : places) {
      if (2 * activity.time_ns <= part_ns) continue;
      sum_up_waits(holder.activity = std::move(activity), held);
      holder.state = State::blocked;
      return;
    }
    holder.why_no_stack = places.empty() ? no_wait_was_seen : "no one place holds most of its time";
    if (holder.state == State::blocked) return;
  }
  std::string why_none;
  holder.activity = running_activity(samples_within(held, part_ns), {}, part_ns, why_none);
  if (holder.activity.stack) holder.state = State::on_cpu;
  holder.why_no_stack = holder.activity.stack      ? ""
                        : why_none == no_one_place ? "no one place holds most of its time"
                                                   : why_none;
}

void Culprits::follow_holders(Stretches stretches, Culprit& culprit) {
  constexpr std::size_t longest_chain = 8;
  const std::map<ThreadId, TimeRange> own_threads = extents_by_thread(stretches);
  // Of a span's threads, another may well hold the lock that this one waits for.
  const auto is_only_thread = [&](ThreadId thread) {
    return own_threads.size() == 1 && own_threads.contains(thread);
  };
  while (culprit.holders.size() < longest_chain) {
    const Activity& waiting = culprit.holders.empty() ? culprit.activity : culprit.holders.back().activity;
    std::map<ThreadId, std::pair<Nanos, Stretches>> held_by;
    for (const Wait& wait : waiting.waits) {
      if (!wait.holder) continue;
      std::pair<Nanos, Stretches>& held = held_by[wait.holder->thread];
      for_each_touching(stretches, wait.thread, wait.holder->during, [&](const Stretch& each) {
        const Nanos from_ns = held.second.empty() ? 0 : held.second.back().during.to;
        const TimeRange part = each.during.within(wait.holder->during).within({from_ns, end_of_time});
        if (part.empty()) return;
        held.first += part.length();
        held.second.push_back({wait.holder->thread, part});
      });
    }
    const auto most =
        std::ranges::max_element(held_by, {}, [](const auto& entry) { return entry.second.first; });
    const Nanos asleep_ns = std::max<Nanos>(waiting.time_ns - waiting.queued_ns.value_or(0), 0);
    if (most == held_by.end() || 2 * most->second.first <= asleep_ns) return;
    HolderActivity holder{most->first, most->second.first};
    holder.closes_cycle = is_only_thread(holder.thread) ||
                          std::ranges::count(culprit.holders, holder.thread, &HolderActivity::thread) > 0;
    stretches = std::move(most->second.second);
    if (!holder.closes_cycle) look_at(holder, stretches);
    if (!holder.closes_cycle && holder.activity.function() == nullptr && !holder.activity.awaited &&
        holder.state != HolderActivity::State::preempted)
      find_common_place(holder, stretches);
    culprit.holders.push_back(std::move(holder));
  }
}

}  // namespace cs::query
