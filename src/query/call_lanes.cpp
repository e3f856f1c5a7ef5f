#include "query/call_lanes.hpp"

#include "query/span_bars.hpp"
#include "store/streams/courses.hpp"
#include "store/streams/stacks.hpp"
#include "store/streams/turns.hpp"

#include <set>

namespace cs::query {
namespace {

using store::Schedule;
// A thread's tid and pid, by which lanes are ordered. Threads to which the kernel gave the same numbers, at
// different times, share a lane.
using ThreadKey = std::pair<std::int64_t, std::int64_t>;

constexpr std::size_t max_span_rows = 4;
constexpr std::size_t max_stretch_rows = 3;
constexpr std::int64_t usual_lane_calls = 250'000;

ThreadKey key_of(const Thread& thread) { return {thread.tid, thread.pid}; }

class LaneBuilder {
 public:
  LaneBuilder(const Thread& thread, const View& view)
      : lane_{thread}, view_(view), column_ns_(static_cast<double>(view.range.length()) / view.columns) {}

  void add(const Call& call, bool open = false) {
    const CallBar bar{{call.start_ns, call.end_ns()}, call.name, call.thread, 1, open};
    if (bar.during.to < view_.range.from || bar.during.from >= view_.range.to) return;
    if (!call.span && !call.moved) {
      if (call.depth >= ThreadLane::max_depths) return void(++lane_.deeper);
      if (lane_.rows.size() <= call.depth) lane_.rows.resize(call.depth + 1);
      return add(lane_.rows[call.depth], bar);
    }
    spans_.push_back(bar);
  }

  void add(const Course& course, const Stretch& stretch) {
    if (stretch.during.to < view_.range.from || stretch.during.from >= view_.range.to) return;
    stretches_.push_back({.during = stretch.during,
                          .name = course.name,
                          .thread = stretch.thread,
                          .stretch_of = WorstCall{course.name, course.call}});
  }

  void add(const Turn& turn, bool open = false) {
    if (turn.start_ns < view_.range.to)
      add(lane_.turns, {{turn.start_ns, turn.end_ns()}, turn.name, turn.thread, 1, open});
  }

  void add(const Wait& wait) { lane_.waits.push_back(wait); }

  void add(const Session::ChunkPlace& place) {
    lane_.rows.resize(1);
    if (place.calls > 0) add(lane_.rows[0], {place.during, std::nullopt, place.thread, place.calls});
  }

  void add(const Schedule& schedule) {
    lane_.states.resize(static_cast<std::size_t>(view_.columns));
    if (!state_) state_ = schedule.state;
    for (const Schedule::Entry& entry : schedule.entries) {
      if (!entry.is_fault()) {
        enter(entry);
      } else if (view_.range.contains(entry.time_ns)) {
        ++lane_.states[std::min(static_cast<std::size_t>(column_at(entry.time_ns)), lane_.states.size() - 1)]
              .faults;
      }
    }
  }

  void add(Event event) {
    if (lane_.events.empty() ||
        static_cast<double>(event.time_ns - lane_.events.back().time_ns) >= column_ns_)
      lane_.events.push_back(std::move(event));
  }

  [[nodiscard]] bool has_states() const { return state_.has_value(); }

  ThreadLane finish(Nanos end_ns) {
    if (state_) enter({end_ns});
    std::erase_if(lane_.rows, [](const auto& row) { return row.empty(); });
    const std::vector<std::vector<CallBar>> spans = stack_bars(std::move(spans_), max_span_rows, column_ns_);
    const std::vector<std::vector<CallBar>> stretches =
        stack_bars(std::move(stretches_), max_stretch_rows, column_ns_);
    lane_.rows.insert(lane_.rows.end(), spans.begin(), spans.end());
    lane_.rows.insert(lane_.rows.begin(), stretches.begin(), stretches.end());
    lane_.span_rows = spans.size();
    lane_.stretch_rows = stretches.size();
    return std::move(lane_);
  }

 private:
  [[nodiscard]] double column_at(Nanos time_ns) const {
    return static_cast<double>(time_ns - view_.range.from) / column_ns_;
  }
  [[nodiscard]] bool is_narrow(TimeRange range) const {
    return static_cast<double>(range.length()) < 3 * column_ns_;
  }

  void add(std::vector<CallBar>& row, const CallBar& bar) const {
    const auto merges = [&](const CallBar& one) {
      return !one.open && (one.calls > 1 || is_narrow(one.during));
    };
    if (row.empty() || !merges(bar) || !merges(row.back()) ||
        static_cast<double>(bar.during.from - row.back().during.to) >= column_ns_)
      return row.push_back(bar);
    CallBar& last = row.back();
    last = {{std::min(last.during.from, bar.during.from), bar.during.to},
            last.name == bar.name ? last.name : std::nullopt,
            bar.thread,
            last.calls + bar.calls};
  }

  void enter(const Schedule::Entry& next) {
    const Schedule::Entry left = std::exchange(state_, next).value_or(next);
    const TimeRange whole{left.time_ns, next.time_ns};
    const TimeRange seen = whole.within(view_.range);
    if (seen.empty() || (left.kind != Schedule::Kind::running && !left.is_stall())) return;
    if (left.is_stall() && !is_narrow(seen))
      lane_.stalls.push_back({whole, left.kind == Schedule::Kind::blocked});
    const double from = column_at(seen.from);
    const double to = column_at(seen.to);
    for (auto column = static_cast<std::size_t>(from);
         static_cast<double>(column) < to && column < lane_.states.size(); ++column) {
      const auto share = static_cast<float>(std::min(to, static_cast<double>(column + 1)) -
                                            std::max(from, static_cast<double>(column)));
      StateColumn& state = lane_.states[column];
      state.known += share;
      if (left.is_stall()) (left.kind == Schedule::Kind::blocked ? state.blocked : state.preempted) += share;
    }
  }

  ThreadLane lane_;
  View view_;
  double column_ns_;
  std::vector<CallBar> spans_;
  std::vector<CallBar> stretches_;
  std::optional<Schedule::Entry> state_;
};

class Lanes {
 public:
  Lanes(Session& session, const View& view)
      : session_(session), view_(view), chunks_(session.chunks_in(view.range)) {
    for (const Session::ChunkPlace& place : session.chunks_reaching_back_to(view.range.to))
      chunks_.push_back(place);
  }

  // Keeps the waits that are wide enough to point at. Returns false if the view is too long to read them.
  bool read_waits() {
    store::StackReader reader(session_);
    if (!reader.has_waits()) return true;
    if (view_.range.length() > 2 * second * view_.effort) return false;
    waits_ = reader.waits(view_.range);
    std::erase_if(waits_, [this](const Wait& wait) {
      return wait.during.within(view_.range).length() < 3 * view_.range.length() / view_.columns;
    });
    std::ranges::sort(waits_, {}, [](const Wait& wait) { return wait.during.from; });
    return true;
  }

  // Returns false if there are too many to decode.
  bool read_courses() {
    return store::CourseReader(session_).for_each_overlapping(
        view_.range, usual_lane_calls / 10 * view_.effort,
        [this](const Course& course) { courses_.push_back(course); });
  }

  // Sets the result's counts of the threads that get no lane.
  void choose(std::size_t most, std::optional<ThreadId> wanted, const LaneVisit& visit, CallLanes& result) {
    std::vector<ThreadId> all = active_threads(most, wanted);
    const std::size_t at_first = std::min(all.size(), most);
    const auto key = [this](ThreadId thread) { return key_of(session_.thread(thread)); };
    std::ranges::sort(std::span(all).first(at_first), {}, key);
    std::set<ThreadKey> listed;
    for (const ThreadId thread : all) listed.insert(key(thread));
    for (const Thread& thread : session_.threads()) {
      if (thread.watched && listed.insert(key_of(thread)).second) all.push_back(thread.id);
    }
    result.scrolled = std::min(visit.scrolled, all.size() - at_first);
    const std::size_t end = at_first + result.scrolled;
    result.passed = end - std::min(end, most);
    for (std::size_t place = result.passed; place < end; ++place) give_lane(all[place], order_.size());
    if (wanted && builder_of(*wanted) == nullptr) give_lane(*wanted, 0);
    if (wanted) add_threads_of_span_on(*wanted);
    add_holders(wanted);
    if (visit.thread) give_lane(*visit.thread, wanted ? place_of(*wanted) + 1 : 0);
    const auto has_no_lane = [this](ThreadId thread) { return builder_of(thread) == nullptr; };
    result.left_out =
        static_cast<std::size_t>(std::ranges::count_if(std::span(all).subspan(end), has_no_lane));
  }

  // Returns false if there were too many to decode.
  bool add_turns() {
    if (store::turns_near(session_, view_.range) > usual_lane_calls * view_.effort) return false;
    std::pair<std::optional<ThreadId>, LaneBuilder*> latest;
    store::for_each_turn_overlapping(session_, view_.range, {}, [&](const Turn& turn) {
      if (latest.first != turn.thread) latest = {turn.thread, builder_of(turn.thread)};
      if (latest.second != nullptr) latest.second->add(turn);
    });
    for (const OpenCalls& open : session_.open_calls()) {
      LaneBuilder* lane = session_.name(open.name).kind == NameKind::turn ? builder_of(open.thread) : nullptr;
      if (lane != nullptr)
        lane->add(Turn{open.name, {}, open.thread, open.start_ns, session_.progress().end_ns - open.start_ns},
                  true);
    }
    return true;
  }

  void add_stretches() {
    for (const Course& course : courses_) {
      for (const Stretch& stretch : course.stretches) {
        if (LaneBuilder* lane = builder_of(stretch.thread)) lane->add(course, stretch);
      }
    }
  }

  // The widest spans get arrows, as long as those are few enough to follow.
  std::vector<SpanArrow> arrows_between(std::span<const ThreadLane> lanes) {
    constexpr std::size_t most_arrows = 60;
    constexpr Nanos least_columns = 8;
    std::ranges::sort(courses_, std::greater(), [this](const Course& course) { return width_of(course); });
    std::size_t spans = 0;
    for (std::size_t arrows = 0;
         spans < courses_.size() && arrows < most_arrows &&
         width_of(courses_[spans]) >= least_columns * view_.range.length() / view_.columns;
         ++spans)
      arrows += courses_[spans].stretches.size();
    return span_arrows(lanes, std::span(courses_).first(spans), [this](ThreadId thread) {
      return builder_of(thread) != nullptr ? std::optional(place_of(thread)) : std::nullopt;
    });
  }

  void add_waits() {
    for (const Wait& wait : waits_) {
      if (LaneBuilder* lane = builder_of(wait.thread)) lane->add(wait);
    }
  }

  // Returns false if there were too many calls to decode, so that each chunk became one bar.
  bool add_calls() {
    std::erase_if(chunks_,
                  [this](const Session::ChunkPlace& place) { return builder_of(place.thread) == nullptr; });
    std::int64_t calls = 0;
    for (const Session::ChunkPlace& place : chunks_) calls += place.calls;
    const bool one_by_one = calls <= usual_lane_calls * view_.effort;
    for (const Session::ChunkPlace& place : chunks_) {
      LaneBuilder& lane = *builder_of(place.thread);
      one_by_one ? session_.walk(place, [&](const Call& call) { lane.add(call); }) : lane.add(place);
    }
    for (const OpenCalls& open : one_by_one ? session_.open_calls() : std::vector<OpenCalls>()) {
      LaneBuilder* lane =
          session_.name(open.name).kind == NameKind::scope ? builder_of(open.thread) : nullptr;
      // Once its thread has ended, a call's depth is no longer known, so it gets a row like a span.
      if (lane != nullptr)
        lane->add(Call{open.name, open.thread, open.start_ns, session_.progress().end_ns - open.start_ns, 0,
                       open.depth, false, !open.running},
                  true);
    }
    return one_by_one;
  }

  void add_states() {
    for (const Thread& thread : session_.threads()) {
      LaneBuilder* lane =
          thread.watched && session_.one_id_of(thread.id) == thread.id ? builder_of(thread.id) : nullptr;
      if (lane == nullptr) continue;
      session_.for_each_schedule(view_.range, thread.id,
                                 [&](const Schedule& schedule) { lane->add(schedule); });
      const std::optional<Schedule> next =
          session_.schedule_near(thread.id, view_.range.to, Session::Order::oldest_first);
      const std::optional<Schedule> near =
          next || lane->has_states()
              ? next
              : session_.schedule_near(thread.id, view_.range.from, Session::Order::newest_first);
      if (near) lane->add(*near);
    }
  }

  // Only a limited number of events is read in each column, so that a crowded start does not hide the rest.
  void add_events() {
    const std::int64_t most = std::max(20'000L * view_.effort / view_.columns, 1L);
    const Nanos column_ns = std::max<Nanos>(view_.range.length() / view_.columns, 1);
    for (TimeRange left = view_.range; !left.empty();) {
      Nanos column_end_ns = 0;
      std::int64_t seen = 0;
      session_.for_each_event(std::exchange(left, {0, 0}), Session::Order::oldest_first, [&](Event& event) {
        if (event.time_ns >= column_end_ns) {
          column_end_ns = event.time_ns + column_ns;
          seen = 0;
        }
        if (LaneBuilder* lane = builder_of(event.thread)) lane->add(std::move(event));
        if (++seen == most) left = {column_end_ns, view_.range.to};
        return seen < most;
      });
    }
  }

  std::vector<ThreadLane> finish() {
    std::vector<ThreadLane> lanes;
    const bool whole = session_.has_detail(view_.range);
    for (const ThreadKey& key : order_) {
      lanes.push_back(builders_.at(key).finish(session_.progress().end_ns));
      // Where thinning has dropped the context switches, a thread would seem to stay in its last state.
      if (!whole) drop_unknown_states(lanes.back());
    }
    return lanes;
  }

 private:
  // The busiest first, preferring those with calls to those with only context switches or waits.
  std::vector<ThreadId> active_threads(std::size_t most, std::optional<ThreadId> wanted) {
    std::map<ThreadKey, std::pair<std::pair<std::int64_t, std::int64_t>, ThreadId>> activity;
    const auto note = [&](ThreadId thread, std::int64_t calls, std::int64_t entries) {
      auto& weight =
          activity.try_emplace(key_of(session_.thread(thread)), std::pair{0, 0}, thread).first->second.first;
      weight = {weight.first + calls, weight.second + entries};
    };
    if (wanted) note(*wanted, end_of_time, 0);
    for (const Session::ChunkPlace& place : chunks_) note(place.thread, 1 + place.calls, 0);
    for (const OpenCalls& calls : session_.open_calls()) {
      if (calls.start_ns < view_.range.to && session_.name(calls.name).kind == NameKind::scope)
        note(calls.thread, 1, 0);
    }
    session_.for_each_schedule(view_.range, std::nullopt, [&](const Schedule& schedule) {
      note(schedule.thread, 0, std::ssize(schedule.entries));
    });
    for (const Wait& wait : waits_) {
      if (!wait.idle) note(wait.thread, 0, 1);
    }
    // Idle threads get lanes too. Otherwise a program with no scopes would have none in a view that lies
    // between two context switches.
    for (const Thread& thread : session_.threads()) {
      if (activity.empty() || (thread.watched && chunks_.empty() && session_.threads().size() <= most))
        note(thread.id, 0, 0);
    }
    std::multimap<std::pair<std::int64_t, std::int64_t>, ThreadId, std::greater<>> busiest;
    for (const auto& [key, entry] : activity) busiest.insert(entry);
    std::vector<ThreadId> threads;
    threads.reserve(busiest.size());
    for (const auto& [weight, thread] : busiest) threads.push_back(thread);
    return threads;
  }

  [[nodiscard]] Nanos width_of(const Course& course) const {
    return course.during().within(view_.range).length();
  }

  // The span that the user has opened is likely to be the widest that ended on its thread.
  void add_threads_of_span_on(ThreadId wanted) {
    const auto widest = std::ranges::max_element(courses_, {}, [&](const Course& course) {
      return course.call.thread == wanted ? width_of(course) : -1;
    });
    if (widest == courses_.end() || widest->call.thread != wanted) return;
    constexpr std::size_t most_threads = 6;
    const std::size_t most_lanes = order_.size() + most_threads;
    if (widest->first_thread) give_lane(*widest->first_thread, place_of(wanted));
    for (const Stretch& stretch : widest->stretches) {
      if (order_.size() < most_lanes) give_lane(stretch.thread, place_of(wanted));
    }
  }

  void give_lane(ThreadId id, std::size_t place) {
    const Thread& thread = session_.thread(id);
    if (builders_.try_emplace(key_of(thread), thread, view_).second)
      order_.insert(order_.begin() + static_cast<std::ptrdiff_t>(place), key_of(thread));
  }

  [[nodiscard]] std::size_t place_of(ThreadId thread) const {
    return static_cast<std::size_t>(std::ranges::find(order_, key_of(session_.thread(thread))) -
                                    order_.begin());
  }

  // The chain of holders from `wanted` stands right after it, so that it is in sight. Any other holder is put
  // after its waiter only if it has no lane yet.
  void add_holders(std::optional<ThreadId> wanted) {
    constexpr std::size_t most_holders = 6;
    std::vector<ThreadId> chain;
    if (wanted) chain.push_back(*wanted);
    for (std::size_t link = 0; link < chain.size(); ++link) {
      for (const Wait& wait : waits_) {
        if (wait.thread != chain[link] || !wait.holder || chain.size() > most_holders) continue;
        const ThreadKey key = key_of(session_.thread(wait.holder->thread));
        if (std::ranges::any_of(chain,
                                [&](ThreadId thread) { return key_of(session_.thread(thread)) == key; }))
          continue;
        std::erase(order_, key);
        builders_.erase(key);
        give_lane(wait.holder->thread, place_of(chain.back()) + 1);
        chain.push_back(wait.holder->thread);
      }
    }
    const std::size_t most_lanes = order_.size() + most_holders;
    for (const Wait& wait : waits_) {
      if (wait.holder && !wait.idle && order_.size() < most_lanes && builder_of(wait.thread) != nullptr)
        give_lane(wait.holder->thread, place_of(wait.thread) + 1);
    }
  }

  void drop_unknown_states(ThreadLane& lane) {
    const double column_ns = static_cast<double>(view_.range.length()) / view_.columns;
    for (std::size_t column = 0; column < lane.states.size(); ++column) {
      const Nanos time_ns = view_.range.from + static_cast<Nanos>(static_cast<double>(column) * column_ns);
      if (!session_.has_detail({time_ns, time_ns + 1})) lane.states[column] = {};
    }
    std::erase_if(lane.stalls, [&](const StallBar& stall) { return !session_.has_detail(stall.during); });
  }

  LaneBuilder* builder_of(ThreadId thread) {
    const auto found = builders_.find(key_of(session_.thread(thread)));
    return found == builders_.end() ? nullptr : &found->second;
  }

  Session& session_;
  View view_;
  std::vector<Session::ChunkPlace> chunks_;
  std::vector<Wait> waits_;
  std::vector<Course> courses_;
  std::map<ThreadKey, LaneBuilder> builders_;
  std::vector<ThreadKey> order_;  // from the top
};

}  // namespace

CallLanes call_lanes(Session& session, const View& view, std::size_t most_threads,
                     std::optional<ThreadId> wanted, const LaneVisit& visit) {
  if (view.range.empty()) return {};
  CallLanes result{view.range};
  Lanes lanes(session, view);
  result.coarse = !lanes.read_waits();
  result.coarse |= !lanes.read_courses();
  lanes.choose(most_threads, wanted, visit, result);
  result.coarse |= !lanes.add_calls();
  result.coarse |= !lanes.add_turns();
  lanes.add_stretches();
  lanes.add_waits();
  lanes.add_states();
  lanes.add_events();
  result.lanes = lanes.finish();
  colour_spans(result.lanes);
  result.arrows = lanes.arrows_between(result.lanes);
  return result;
}

std::vector<OpenCalls> hanging_calls(Session& session) {
  constexpr Nanos shortest_ns = 300 * millisecond;
  const store::Progress& progress = session.progress();
  if (progress.state != store::SessionState::recording) return {};
  std::optional<std::set<ThreadId>> busy;
  std::map<NameId, std::optional<Nanos>> p99_of;
  std::map<ThreadId, OpenCalls> innermost;
  for (const OpenCalls& calls : session.open_calls()) {
    const Nanos age_ns = progress.end_ns - calls.start_ns;
    if (!calls.running || age_ns < shortest_ns || session.name(calls.name).kind != NameKind::scope) continue;
    if (!busy) {
      busy.emplace();
      for (const Session::ChunkPlace& place :
           session.chunks_in({std::max<Nanos>(progress.end_ns - second, 0), end_of_time}))
        busy->insert(place.thread);
    }
    const auto [p99, added] = p99_of.try_emplace(calls.name);
    if (added)
      p99->second = durations_in(session, Series::of(Measure::calls, calls.name),
                                 {0, store::Bucket::at(progress.sealed_ns).range().from})
                        .percentile(Percentile::p99);
    // A scope with no finished call may be one around the whole program, so it counts only if its thread has
    // gone quiet.
    if (p99->second ? age_ns < 5 * *p99->second : busy->contains(calls.thread)) continue;
    OpenCalls& kept = innermost.try_emplace(calls.thread, calls).first->second;
    if (calls.start_ns > kept.start_ns) kept = calls;
  }
  std::vector<OpenCalls> all;
  all.reserve(innermost.size());
  for (const auto& [thread, calls] : innermost) all.push_back(calls);
  std::sort(all.begin(), all.end(),
            [](const OpenCalls& a, const OpenCalls& b) { return a.start_ns < b.start_ns; });
  return all;
}

}  // namespace cs::query
