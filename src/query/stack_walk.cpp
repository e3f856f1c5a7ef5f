#include "query/stack_walk.hpp"

#include "base/units.hpp"
#include "query/call_search.hpp"
#include "query/claimed_time.hpp"
#include "query/digest.hpp"
#include "query/routes.hpp"
#include "query/turns.hpp"
#include "store/pass.hpp"
#include "store/schema.hpp"
#include "store/streams/stacks.hpp"

#include <chrono>

namespace cs::query {
namespace {

// It goes from the end of the range towards its start, so that it can stop when its time is up.
class StackWalk {
 public:
  StackWalk(Session& session, const ProfileQuestion& question, const StackVisitor& visitor)
      : session_(session), question_(question), visitor_(visitor), reader_(session) {}

  Profile run() {
    const TimeRange range = question_.range.within(session_.progress().range());
    const bool any = reader_.has_waits() || (visitor_.sample && reader_.has_samples());
    if (question_.call) {
      walk_call(*question_.call);
    } else if (any && (question_.inside || question_.tail)) {
      walk_calls();
    } else if (any) {
      walk_range(range);
    }
    if (stopped_at_ns_)
      tell(fmt::format("the range has too many stacks to go through, so this is for its last {}",
                       format_duration(static_cast<double>(range.to - *stopped_at_ns_))));
    if (any && !question_.call && is_thinned(session_, range))
      tell("--max-size has dropped stacks and waits from this range, and what it dropped is left out");
    if (estimated_)
      tell(
          "the times of waits are estimates, from looks a millisecond or more apart; with many active "
          "threads, some waits are missed");
    explain_what_is_missing();
    return std::move(result_);
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Stretches = std::map<ThreadId, std::vector<TimeRange>>;  // latest first, and with no overlaps

  void tell(std::string notice) { result_.notices.push_back(std::move(notice)); }

  void explain_what_is_missing() {
    const bool is_explained = !result_.notices.empty();
    const std::string no_samples = visitor_.sample ? why_no_samples(session_) : "";
    const std::string no_waits = why_no_waits(session_);
    if (!no_samples.empty()) tell(no_samples);
    if (!no_waits.empty() && no_waits != no_samples) tell(no_waits);
    const bool only_late = plain_text(session_.info(store::info_key::stacks)) == "late";
    if (visitor_.sample && no_samples.empty() && only_late && !question_.call)
      tell(
          "only late calls and turns were sampled, so most time on the CPU is missing; 'record -F' samples "
          "all of it");
    if (!found_ && !is_explained && no_waits.empty() && no_samples.empty())
      tell(visitor_.sample ? "no stack was taken in that time"
                           : "no wait in that time was long enough to be looked at");
  }

  // Notes that all from `time_ns` on has been visited, and says whether to stop there.
  bool stops_at(Nanos time_ns) {
    if (!stopped_at_ns_ && question_.effort_ns && time_ns > question_.range.from &&
        Clock::now() - started_ > std::chrono::nanoseconds(*question_.effort_ns))
      stopped_at_ns_ = time_ns;
    return stopped_at_ns_.has_value();
  }

  [[nodiscard]] bool passes(ThreadId thread) const {
    return question_.threads.passes(session_.thread(thread));
  }

  void offer(const StackSample& sample, Nanos time_ns) {
    if (time_ns <= 0 || !passes(sample.thread)) return;
    found_ = true;
    visitor_.sample(sample, time_ns);
  }
  void offer(const Wait& wait, Nanos time_ns) {
    if (time_ns <= 0 || (wait.idle && !question_.with_idle) || !passes(wait.thread)) return;
    found_ = true;
    estimated_ |= wait.estimated;
    visitor_.wait(wait, time_ns);
  }
  template <typename Record>
  void offer_within(const std::vector<Record>& records, TimeRange range) {
    for (const Record& record : records) offer(record, time_within(record, range));
  }

  void walk_stretch(ThreadId thread, TimeRange during) {
    if (visitor_.sample) offer_within(reader_.samples({during.from, during.to + 1}, thread), during);
    offer_within(reader_.waits(during, thread), during);
  }

  void walk_call(const WorstCall& call) {
    result_.whole_ns = call.outlier.duration_ns;
    const std::optional<FoundCall> found =
        session_.name(call.name).kind == NameKind::scope ? find_call(session_, call) : std::nullopt;
    if (call.folded) return tell("a full ring folded this call, so it is not known when and where it ran");
    const TimeRange during{std::max<Nanos>(call.start_ns(), 0), call.outlier.end_ns};
    const Route route = found ? routes_.of(found->call) : Route{{{call.outlier.thread, during}}};
    if (!route.is_known()) return tell("this call has no stacks, because " + route.why_unknown);
    if (!session_.has_detail(during)) tell("--max-size has dropped this call's detail");
    result_.whole_ns = call.outlier.duration_ns - route.queued_ns.value_or(0);
    if (route.queued_ns > call.outlier.duration_ns / 10)
      tell(fmt::format("it was queued for {}, which has no stack",
                       format_duration(static_cast<double>(route.queued_ns.value_or(0)))));
    for (const Stretch& stretch : route.stretches) walk_stretch(stretch.thread, stretch.during);
  }

  // A wait is held back until the walk has passed its start, since the walk may stop within it.
  void walk_range(TimeRange range) {
    if (range.empty()) return;
    const TimeRange last_moment{range.to - 1, range.to};
    std::vector<Wait> held = reader_.waits(last_moment);
    std::erase_if(held, [&](const Wait& wait) { return !wait.open && wait.during.to < range.to; });
    if (visitor_.sample) {
      for (const StackSample& sample : reader_.samples(last_moment)) {
        if (sample.time_ns >= range.to) offer(sample, time_within(sample, range));
      }
    }
    for (Nanos to_ns = reader_.last_end_before(range.to); to_ns > range.from;) {
      const TimeRange slice{std::max(store::Bucket::at(to_ns - 1, 1).range().from, range.from), to_ns};
      if (visitor_.sample) offer_within(reader_.samples_ending_in(slice), range);
      std::ranges::move(reader_.waits_ending_in(slice), std::back_inserter(held));
      std::erase_if(held, [&](const Wait& wait) {
        if (wait.during.from >= slice.from) offer(wait, time_within(wait, range));
        return wait.during.from >= slice.from;
      });
      to_ns = reader_.last_end_before(slice.from);
      if (to_ns > range.from && stops_at(slice.from)) range.from = slice.from;
    }
    offer_within(held, range);
  }

  void walk_calls() {
    std::optional<NameId> name = question_.inside;
    if (!name) name = leading_scope(session_, NameKind::scope);
    if (!name) name = leading_turns(session_);
    if (!name) return tell("the session has no scopes and no turns, and so no tail");
    series_ = Series::of(store::measure_of(session_.name(*name).kind), *name);
    result_.whole_ns = 0;
    if (question_.tail) {
      const DurationSummary all = durations_in(session_, series_, question_.range);
      bins_ = tail_of(all);
      if (bins_.count_in(all.histogram) == 0)
        return tell(fmt::format("'{}' has nothing above its p99 in the range", session_.name(*name).text));
      if (!question_.inside) tell(fmt::format("this is the tail of '{}'", session_.name(*name).text));
    }
    store::Cover cover = session_.cover(question_.range);
    const Nanos middle_ns = cover.buckets.empty() ? 0 : cover.buckets.front().range().from;
    std::ranges::reverse(cover.ends);
    std::ranges::reverse(cover.buckets);
    for (const TimeRange end : cover.ends) {
      if (end.from >= middle_ns) walk_calls_ending_in(end);
    }
    for (const store::Bucket bucket : cover.buckets) walk_calls_in(bucket);
    for (const TimeRange end : cover.ends) {
      if (end.from < middle_ns) walk_calls_ending_in(end);
    }
  }

  void walk_calls_in(store::Bucket bucket) {
    if (stopped_at_ns_ || bins_.count_in(session_.durations(bucket, series_).histogram) == 0) return;
    if (bucket.level == 0) return walk_calls_ending_in(bucket.range());
    for (int child = store::fan_out - 1; child >= 0; --child) walk_calls_in(bucket.child(child));
  }

  Stretches calls_ending_in(TimeRange range) {
    Stretches calls;
    const auto is_wanted = [&](Nanos duration_ns) { return !question_.tail || bins_.hold(duration_ns); };
    const auto add = [&](ThreadId thread, TimeRange during) {
      if (passes(thread)) calls[session_.one_id_of(thread)].push_back(during);
    };
    const NameId name{series_.id};
    if (series_.measure == Measure::calls) {
      std::vector<Call> spans;
      session_.for_each_call(range, [&](const Call& call) {
        if (call.name != name || !is_wanted(call.duration_ns)) return;
        if (call.span) return spans.push_back(call);
        if (!call.moved) add(call.thread, {call.start_ns, call.end_ns()});
      });
      for (const Call& span : spans) {
        const Route route = routes_.of(span);
        has_stretches_ |= route.queued_ns.has_value();
        for (const Stretch& stretch : route.queued_ns ? route.entered : route.stretches)
          add(stretch.thread, stretch.during);
      }
    } else {
      for_each_duration(session_, series_.measure, name, range, [&](NameId, const Outlier& turn) {
        if (is_wanted(turn.duration_ns)) add(turn.thread, {turn.end_ns - turn.duration_ns, turn.end_ns});
      });
    }
    for (auto& [thread, stretches] : calls) keep_new_time(thread, range.to, stretches);
    return calls;
  }

  // Time that is inside several calls, as in recursion, counts once. It leaves the latest first.
  void keep_new_time(ThreadId thread, Nanos until_ns, std::vector<TimeRange>& stretches) {
    Nanos& done_from_ns = done_from_ns_.try_emplace(thread, end_of_time).first->second;
    if (has_stretches_) {
      // A span that ended later may have had an earlier stretch, so what is done has gaps.
      ClaimedTime& done = done_in_spans_[thread];
      done.forget_after(until_ns);
      for (const TimeRange stretch : std::exchange(stretches, {}))
        done.claim(stretch.within({0, done_from_ns}), [&](TimeRange part) { stretches.push_back(part); });
    }
    std::ranges::reverse(stretches);
    if (!std::ranges::is_sorted(stretches, std::greater(), &TimeRange::to))
      std::ranges::sort(stretches, std::greater(), &TimeRange::to);
    if (has_stretches_) return;
    for (TimeRange& stretch : stretches) {
      stretch.to = std::min(stretch.to, done_from_ns);
      done_from_ns = std::min(done_from_ns, stretch.from);
    }
    std::erase_if(stretches, [](TimeRange stretch) { return stretch.empty(); });
  }

  template <typename Record>
  void offer_within(const std::vector<Record>& records, const Stretches& calls) {
    for (const Record& record : records) {
      const auto own = calls.find(record.thread);
      if (own == calls.end()) continue;
      const TimeRange extent = store::extent_of(record);
      Nanos time_ns = 0;
      for (auto call = std::ranges::partition_point(own->second,
                                                    [&](TimeRange each) { return each.from >= extent.to; });
           call != own->second.end() && call->to >= extent.from; ++call)
        time_ns += time_within(record, *call);
      offer(record, time_ns);
    }
  }

  void walk_calls_ending_in(TimeRange range) {
    if (has_walked_calls_ && stops_at(range.to)) return;
    has_walked_calls_ = true;
    pass_.reach(whole_.to - range.to);
    Stretches calls = calls_ending_in(range);
    // A long call is read by itself, so that the other threads' records are not read as far back.
    TimeRange all{range.to, range.to};
    for (auto& [thread, stretches] : calls) {
      for (const TimeRange stretch : stretches) add_time(*result_.whole_ns, stretch.length());
      if (!stretches.empty() && stretches.back().from < range.from - store::width_of(0)) {
        walk_stretch(thread, stretches.back());
        stretches.pop_back();
      }
      if (!stretches.empty()) all.from = std::min(all.from, stretches.back().from);
    }
    if (visitor_.sample) offer_within(reader_.samples(all), calls);
    offer_within(reader_.waits(all), calls);
  }

  Session& session_;
  const ProfileQuestion& question_;
  const StackVisitor& visitor_;
  store::StackReader reader_;
  TimeRange whole_ = question_.range.within(session_.progress().range());
  store::Pass pass_{session_, whole_.length()};
  Routes routes_{session_};
  Profile result_;
  Clock::time_point started_ = Clock::now();
  std::optional<Nanos> stopped_at_ns_;
  bool found_ = false;
  bool estimated_ = false;

  Series series_;
  Bins bins_;
  bool has_walked_calls_ = false;
  bool has_stretches_ = false;
  std::map<ThreadId, Nanos> done_from_ns_;
  std::map<ThreadId, ClaimedTime> done_in_spans_;
};

bool may_have_stacks(Session& session) {
  if (!is_missing(session.info(store::info_key::stacks))) return true;
  const store::StackReader reader(session);
  return reader.has_samples() || reader.has_waits();
}

std::string why_not_watched(Session& session, const char* key, std::string_view what) {
  if (const std::string reason = plain_text(session.info(key)); !reason.empty())
    return fmt::format("{}: {}", what, reason);
  return may_have_stacks(session) ? ""
                                  : "the session has no stacks or waits: it was imported, or recorded with "
                                    "--no-stacks or by an earlier release";
}

}  // namespace

Profile walk_stacks(Session& session, const ProfileQuestion& question, const StackVisitor& visitor) {
  const Session::Snapshot snapshot(session);
  return StackWalk(session, question, visitor).run();
}

bool is_in_kernel(const Stack& stack) {
  return stack.frames.size() == 1 && stack.frames.front()->function == kernel_name;
}

Nanos time_within(const StackSample& sample, TimeRange range) {
  if (sample.time_ns > range.to && !is_in_kernel(*sample.stack)) return 0;
  return std::max<Nanos>(store::extent_of(sample).within(range).length(), 0);
}

Nanos time_within(const Wait& wait, TimeRange range) {
  const Nanos inside_ns = std::max<Nanos>(wait.during.within(range).length(), 0);
  if (wait.awake_ns == 0) return inside_ns;
  return std::llround(static_cast<Number>(inside_ns) * static_cast<Number>(wait.blocked_ns()) /
                      static_cast<Number>(wait.during.length()));
}

bool was_watched(Session& session) {
  return may_have_stacks(session) || std::ranges::count(session.names(), NameKind::turn, &Name::kind) > 0;
}

std::string why_no_samples(Session& session) {
  return why_not_watched(session, store::info_key::no_stack_samples, "running threads were not sampled");
}

std::string why_no_waits(Session& session) {
  return why_not_watched(session, store::info_key::no_waits, "blocked threads were not looked at");
}

Notices symbol_hints(Session& session, std::span<const std::pair<const Stack*, Nanos>> stacks) {
  Nanos all_ns = 0;
  std::map<std::string_view, Nanos> lacking_ns;
  for (const auto& [stack, time_ns] : stacks) {
    add_time(all_ns, time_ns);
    const Frame* frame = stack->own_frame();
    if (frame == nullptr && !stack->frames.empty()) frame = stack->frames.back().get();
    if (frame != nullptr && (!frame->named || frame->line == 0)) add_time(lacking_ns[frame->module], time_ns);
  }
  Notices hints;
  for (const auto& [module, time_ns] : lacking_ns) {
    if (time_ns < all_ns / 20) continue;
    std::string hint =
        plain_text(session.info(fmt::format("{}{}", store::info_key::symbols_prefix, module).c_str()));
    if (hint.empty()) continue;
    hints.push_back(hint.find(module) == std::string::npos ? fmt::format("{}: {}", module, hint)
                                                           : std::move(hint));
  }
  return hints;
}

}  // namespace cs::query
