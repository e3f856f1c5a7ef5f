#include "export/excerpt.hpp"

#include "model/losses.hpp"
#include "query/durations.hpp"
#include "store/library.hpp"
#include "store/session_builder.hpp"

#include <cmath>

namespace cs::exporting {
namespace {

using store::Session;

class Excerpt {
 public:
  // Needs a snapshot, as `add` does.
  Excerpt(Session& session, TimeRange range) : session_(session), range_(range), origin_ns_(range.from) {
    find_begun_calls();
    const TimeRange lead_in{origin_ns_, range.from};
    reach_back_to_begun_stalls();
    copy_definitions();
    // The calls that began earlier need the switches from before the range for their causes.
    constexpr std::int64_t most_lead_in_bytes = 1 << 20;
    if (lead_in.empty()) return;
    if (!session.has_detail(lead_in) || session.schedule_bytes_in(lead_in) > most_lead_in_bytes) {
      builder.add_gap({Gap::Kind::kernel_records, shifted(lead_in)});
    } else {
      add_schedules(lead_in);
    }
  }

  void add(TimeRange part) {
    for (const Session::ChunkPlace& place : session_.chunks_in(part)) add_calls(place, part);
    add_schedules(part);
    session_.for_each_event(part, Session::Order::oldest_first, [&](Event& event) {
      event.time_ns -= origin_ns_;
      event.type = known(event.type);
      builder.add_event(std::move(event));
      return true;
    });
    for (const CounterId counter : counters_) {
      session_.for_each_sample(counter, part, Session::Order::oldest_first, [&](Sample sample) {
        sample.time_ns -= origin_ns_;
        builder.add_sample(sample);
        return true;
      });
    }
  }

  void finish() {
    for (auto& [thread, depths] : open_) leave(thread, 0);
    for (Fold fold : session_.folds(range_)) {
      fold.name = known(fold.name);
      fold.during = shifted(fold.during);
      builder.add_fold(fold);
    }
    for (const Gap::Kind kind : {Gap::Kind::pause, Gap::Kind::kernel_records}) {
      for (const TimeRange gap : session_.gaps(kind, {origin_ns_, range_.to}))
        builder.add_gap({kind, shifted(gap)});
    }
    for (const Bookmark& bookmark : session_.bookmarks()) {
      if (range_.contains(bookmark.time_ns))
        builder.add_bookmark({bookmark.time_ns - origin_ns_, bookmark.note});
    }
    for (OpenCalls calls : session_.open_calls()) {
      if (calls.start_ns >= range_.to) continue;
      calls.start_ns = std::max<Nanos>(calls.start_ns - origin_ns_, 0);
      builder.add_unfinished(calls);
    }
    for (const Loss& loss : session_.losses()) {
      if (loss.kind != losses::folded_calls)
        builder.add_loss(loss.kind, loss.count,
                         "in the whole session that this was cut from: " + loss.detail);
    }
  }

  [[nodiscard]] Nanos origin_ns() const { return origin_ns_; }
  store::SessionBuilder builder;

 private:
  [[nodiscard]] TimeRange shifted(TimeRange range) const {
    range = range.within({origin_ns_, range_.to});
    return {range.from - origin_ns_, range.to - origin_ns_};
  }

  static std::uint64_t packed_count(const Sample& count) {
    return count.value ? static_cast<std::uint64_t>(*count.value) << 8U |
                             static_cast<std::uint64_t>(std::lround(count.coverage * 255))
                       : 0;
  }

  // The builder makes room for any id that it is given.
  [[nodiscard]] NameId known(NameId name) const { return session_.name(name).id; }

  void find_begun_calls() {
    std::vector<Session::ChunkPlace> places = session_.chunks_in({range_.from, range_.from + 1});
    for (const Session::ChunkPlace& place : session_.chunks_reaching_back_to(range_.from)) {
      if (place.during.from > range_.from && place.during.from < range_.to) places.push_back(place);
    }
    for (const Session::ChunkPlace& place : places) {
      session_.walk(place, [&](const Call& call) {
        if (call.start_ns >= range_.from || !range_.contains(call.end_ns())) return;
        origin_ns_ = std::min(origin_ns_, call.start_ns);
        if (!call.span && !call.moved) begun_[call.thread].try_emplace(call.depth, call);
      });
    }
  }

  void reach_back_to_begun_stalls() {
    const auto reach = [&](const store::Schedule& schedule) {
      for_each_stall(schedule,
                     [&](const store::Schedule::Entry& left, const store::Schedule::Entry& resumed) {
                       if (range_.contains(resumed.time_ns)) origin_ns_ = std::min(origin_ns_, left.time_ns);
                     });
    };
    session_.for_each_schedule({range_.from, range_.from + 1}, std::nullopt, reach);
    for (const Thread& thread : session_.threads()) {
      if (!thread.watched) continue;
      if (const auto next = session_.schedule_near(thread.id, range_.from, Session::Order::oldest_first))
        reach(*next);
    }
  }

  // Opens what was open when the range began, given the thread's first chunk in it. The calls that outlast
  // the range are opened too, so that the others keep their depths and parents.
  void open_stack(const Session::ChunkPlace& place) {
    std::vector<NameId> names = session_.chunk(place.id)->open_names;
    const auto cut_to = [&](std::uint32_t depth) {
      names.resize(std::min<std::size_t>(names.size(), depth));
    };
    session_.walk(
        place,
        [&](const Call& call) {
          if (call.end_ns() < range_.from) cut_to(call.depth);
        },
        store::Ignore(),
        [&](NameId name, Nanos time_ns, std::uint32_t depth) {
          if (time_ns >= range_.from || depth > names.size()) return;
          cut_to(depth);
          names.push_back(name);
        });
    const std::map<std::uint32_t, Call>& begun = begun_[place.thread];
    Nanos time_ns = origin_ns_;
    std::uint32_t depth = 0;
    for (; depth < names.size(); ++depth) {
      if (const auto call = begun.find(depth); call != begun.end() && call->second.name == names[depth])
        time_ns = std::max(time_ns, call->second.start_ns);
      begin(place.thread, names[depth], time_ns, depth);
    }
    // A chunk names only its outermost open calls.
    for (auto call = begun.lower_bound(depth); call != begun.end(); ++call) {
      time_ns = std::max(time_ns, call->second.start_ns);
      begin(place.thread, call->second.name, time_ns, call->first);
    }
  }

  void copy_definitions() {
    for (const auto& [key, value] : session_.info()) builder.set_info(key, value);
    builder.set_info("excerpt_from_ns", origin_ns_);
    for (const Name& name : session_.names()) builder.add_name(name);
    for (const Thread& thread : session_.threads())
      builder.add_thread(thread.pid, thread.tid, thread.name, thread.watched);
    for (const Counter& counter : session_.counters()) {
      builder.add_counter(counter);
      counters_.push_back(counter.id);
    }
    for (const auto& [number, formula] : session_.formulas()) builder.add_formula(formula);
    for (const std::string& budget : session_.budgets()) builder.add_budget(budget);
  }

  // Forgets the calls from this depth on, which did not end in the range.
  void leave(ThreadId thread, std::uint32_t depth) {
    for (std::vector<std::uint32_t>& depths = open_[thread]; !depths.empty() && depths.back() >= depth;
         depths.pop_back())
      builder.track(thread).drop();
  }

  void begin(ThreadId thread, NameId name, Nanos time_ns, std::uint32_t depth) {
    leave(thread, depth);
    open_[thread].push_back(depth);
    builder.track(thread).begin(known(name), time_ns - origin_ns_);
  }

  void end(const Call& call) {
    store::CallTrack& track = builder.track(call.thread);
    const Nanos start_ns = call.start_ns - origin_ns_;
    const Nanos end_ns = call.end_ns() - origin_ns_;
    if (!call.span && !call.moved) leave(call.thread, call.depth + 1);
    const store::CallTrack::Frame* frame = track.frames().empty() ? nullptr : &track.frames().back();
    if (call.span || call.moved || frame == nullptr || frame->name != call.name || frame->start != start_ns) {
      return track.add_unnested(known(call.name), start_ns, end_ns,
                                call.span ? std::nullopt : std::optional(call.self_ns), call.moved);
    }
    open_[call.thread].pop_back();
    call.duration_ns - frame->in_children_ns == call.self_ns ? track.end(end_ns)
                                                             : track.exit(end_ns, call.self_ns);
  }

  void add_calls(const Session::ChunkPlace& place, TimeRange part) {
    if (open_.try_emplace(place.thread).second) open_stack(place);
    std::vector<store::PackedCount> counts;
    const auto flush_counts = [&] {
      if (!counts.empty()) builder.add_counts(place.thread, std::exchange(counts, {}));
    };
    session_.walk(
        place,
        [&](const Call& call) {
          flush_counts();
          if (part.contains(call.end_ns())) end(call);
        },
        [&](const Sample& count) {
          if (part.contains(count.time_ns) && index_of(count.counter) < counters_.size())
            counts.emplace_back(count.counter, packed_count(count));
        },
        [&](NameId name, Nanos time_ns, std::uint32_t depth) {
          flush_counts();
          if (part.contains(time_ns)) begin(place.thread, name, time_ns, depth);
        });
    flush_counts();
  }

  void add_schedules(TimeRange part) {
    session_.for_each_schedule(part, std::nullopt,
                               [&](const store::Schedule& schedule) { add_schedule(schedule, part); });
  }

  void add_schedule(const store::Schedule& schedule, TimeRange part) {
    store::Schedule cut{schedule.thread, schedule.preempted_name, schedule.blocked_name, schedule.state};
    for (store::Schedule::Entry entry : schedule.entries) {
      if (entry.time_ns < part.from && !entry.is_fault()) cut.state = entry;
      if (!part.contains(entry.time_ns)) continue;
      entry.time_ns -= origin_ns_;
      cut.entries.push_back(entry);
    }
    // A stall that began earlier has no place for its start.
    cut.state = cut.state.time_ns >= origin_ns_
                    ? store::Schedule::Entry{cut.state.time_ns - origin_ns_, cut.state.kind, cut.state.cpu}
                    : store::Schedule::Entry();
    builder.add_schedule(cut);
  }

  Session& session_;
  TimeRange range_;
  Nanos origin_ns_;
  std::vector<CounterId> counters_;
  std::map<ThreadId, std::map<std::uint32_t, Call>> begun_;  // before the range, by depth
  std::map<ThreadId, std::vector<std::uint32_t>>
      open_;  // the depths that the tracks' frames had in the session
};

void require_detail(Session& session, TimeRange range) {
  if (!session.has_detail(range))
    throw Error(
        "--max-size has dropped detail from this range; choose a later one, or one around a worst call");
}

}  // namespace

std::vector<std::string> write_excerpt(Session& session, TimeRange range, const std::filesystem::path& output,
                                       store::IfExists if_exists,
                                       const std::function<bool(double)>& progress) {
  if (store::is_same_file(session.path(), output))
    throw Error("the excerpt would replace its own session; give it another name");
  std::optional<Excerpt> excerpt;
  std::vector<std::string> notices;
  {
    const Session::Snapshot snapshot(session);
    range = range.within(session.progress().range());
    if (range.empty()) throw Error("the range starts after the session has ended");
    if (const TimeRange wide = session.folds(range).empty() ? range : query::widen(session, range);
        wide != range) {
      range = wide.within(session.progress().range());
      notices.push_back(fmt::format(
          "the range was widened to run from {:.9f} s to {:.9f} s, because calls at its edges were folded",
          to_seconds(range.from), to_seconds(range.to)));
    }
    require_detail(session, range);
    excerpt.emplace(session, range);
  }
  store::SessionWriter writer(output, if_exists);
  for (Nanos from_ns = range.from; from_ns < range.to;) {
    const Session::Snapshot snapshot(session);
    require_detail(session, {from_ns, range.to});  // A live session may have lost it since.
    const int level = session.calls_near({from_ns, from_ns + store::width_of(2)}) > 1'000'000 ? 0 : 2;
    const Nanos to_ns = std::min(range.to, store::Bucket::at(from_ns, level).range().to);
    excerpt->add({from_ns, to_ns});
    writer.write(excerpt->builder.take_batch(to_ns - 1 - excerpt->origin_ns()));
    from_ns = session.next_detail_from(to_ns);
    if (progress && !progress(static_cast<double>(to_ns - range.from) / static_cast<double>(range.length())))
      throw Cancelled();
  }
  const Session::Snapshot snapshot(session);
  excerpt->finish();
  writer.write(excerpt->builder.take_last_batch(range.to - 1 - excerpt->origin_ns()));
  writer.finish();
  return notices;
}

}  // namespace cs::exporting
