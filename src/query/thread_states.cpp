#include "query/thread_states.hpp"

#include "query/stack_walk.hpp"

namespace cs::query {
namespace {

// Turns one thread's schedules, in order, into `visit(const Entry& state, TimeRange during)`.
template <typename Visit>
class StateFollower {
 public:
  StateFollower(TimeRange range, Visit visit) : range_(range), visit_(std::move(visit)) {}

  void add(const store::Schedule& schedule) {
    if (!std::exchange(started_, true)) state_ = schedule.state;
    for (const store::Schedule::Entry& entry : schedule.entries) {
      if (entry.is_fault()) continue;
      end_at(entry.time_ns);
      state_ = entry;
    }
  }
  void finish() { end_at(range_.to); }
  [[nodiscard]] bool started() const { return started_; }

 private:
  void end_at(Nanos time_ns) {
    if (const TimeRange during = range_.within({state_.time_ns, time_ns}); !during.empty())
      visit_(state_, during);
  }

  TimeRange range_;
  Visit visit_;
  store::Schedule::Entry state_;
  bool started_ = false;
};

template <typename Visit>
void for_each_state(Session& session, ThreadId thread, TimeRange range, Visit visit) {
  if (!session.gaps(Gap::Kind::kernel_records, range).empty() || !session.has_detail(range)) return;
  StateFollower follower(range, std::move(visit));
  session.for_each_schedule(range, thread, [&](const store::Schedule& schedule) { follower.add(schedule); });
  // The next schedule knows the state before it. The one before tells it only if none was dropped since.
  for (const Session::Order order : {Session::Order::oldest_first, Session::Order::newest_first}) {
    const std::optional<store::Schedule> near =
        follower.started() ? std::nullopt : session.schedule_near(thread, range.from, order);
    if (near && (order == Session::Order::oldest_first || session.thinned().empty())) follower.add(*near);
  }
  follower.finish();
}

}  // namespace

void add_state_times(Session& session, ThreadId thread, TimeRange range, StateTimes& times) {
  for_each_state(session, thread, range, [&](const store::Schedule::Entry& state, TimeRange during) {
    if (state.kind == store::Schedule::Kind::running) add_time(times.on_cpu_ns, during.length());
    if (state.kind == store::Schedule::Kind::preempted) add_time(times.preempted_ns, during.length());
    if (state.kind == store::Schedule::Kind::blocked) add_time(times.blocked_ns, during.length());
  });
}

std::optional<Rival> rival_of(Session& session, ThreadId thread, TimeRange range) {
  constexpr std::int64_t most_bytes = 2 << 20;
  std::map<std::uint16_t, std::vector<TimeRange>> taken;  // from each CPU, in order
  Nanos preempted_ns = 0;
  TimeRange all{range.to, range.from};
  for_each_state(session, thread, range, [&](const store::Schedule::Entry& state, TimeRange during) {
    if (state.kind != store::Schedule::Kind::preempted) return;
    taken[state.cpu].push_back(during);
    add_time(preempted_ns, during.length());
    all = {std::min(all.from, during.from), during.to};
  });
  if (taken.empty() || session.schedule_bytes_in(all) > most_bytes) return std::nullopt;

  std::map<ThreadId, Nanos> ran_ns;
  Nanos all_ran_ns = 0;
  const auto counter_for = [&](ThreadId other) {
    return [&, other](const store::Schedule::Entry& state, TimeRange during) {
      const auto on_cpu = taken.find(state.cpu);
      if (state.kind != store::Schedule::Kind::running || on_cpu == taken.end()) return;
      for (auto each = std::ranges::partition_point(on_cpu->second,
                                                    [&](TimeRange one) { return one.to <= during.from; });
           each != on_cpu->second.end() && each->from < during.to; ++each) {
        add_time(ran_ns[other], each->within(during).length());
        add_time(all_ran_ns, each->within(during).length());
      }
    };
  };
  // A rival was switched in at about the time that the thread was switched out, so it has a schedule there.
  std::map<ThreadId, StateFollower<decltype(counter_for(thread))>> others;
  session.for_each_schedule(
      {std::max<Nanos>(all.from - 100 * microsecond, 0), all.to}, std::nullopt,
      [&](const store::Schedule& schedule) {
        if (const ThreadId other = session.one_id_of(session.thread(schedule.thread).id);
            other != session.one_id_of(thread))
          others.try_emplace(other, all, counter_for(other)).first->second.add(schedule);
      });
  for (auto& [other, follower] : others) follower.finish();
  if (2 * all_ran_ns <= preempted_ns) return Rival();
  const auto& [most, most_ns] =
      *std::ranges::max_element(ran_ns, {}, &std::pair<const ThreadId, Nanos>::second);
  return Rival{most, 2 * most_ns <= preempted_ns};
}

}  // namespace cs::query
