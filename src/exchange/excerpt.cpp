#include "exchange/excerpt.hpp"

#include "query/durations.hpp"
#include "store/session_builder.hpp"

#include <cmath>

namespace cs::exchange {
namespace {

using store::Session;

class Excerpt {
 public:
  // Needs a snapshot, as `add` does.
  Excerpt(Session& session, TimeRange range) : session_(session), range_(range), origin_ns_(range.from) {
    std::vector<Call> begun;
    std::vector<Session::ChunkPlace> places = session.chunks_in({range.from, range.from + 1});
    for (const Session::ChunkPlace& place : session.chunks_reaching_back_to(range.from)) {
      if (place.during.from > range.from && place.during.from < range.to) places.push_back(place);
    }
    for (const Session::ChunkPlace& place : places) {
      session.walk(place, [&](const Call& call) {
        if (call.start_ns < range.from && range.contains(call.end_ns())) begun.push_back(call);
      });
    }
    for (const Call& call : begun) origin_ns_ = std::min(origin_ns_, call.start_ns);
    copy_definitions();
    std::sort(begun.begin(), begun.end(), [](const Call& a, const Call& b) {
      return std::tie(a.start_ns, a.depth) < std::tie(b.start_ns, b.depth);
    });
    for (const Call& call : begun) {
      if (!call.span && !call.moved) begin(call.thread, call.name, call.start_ns, call.depth);
    }
    // Those calls need the switches from before the range for their causes.
    const TimeRange lead_in{origin_ns_, range.from};
    if (!session.has_detail(lead_in)) builder.add_gap({Gap::Kind::kernel_records, shifted(lead_in)});
    session.for_each_schedule(lead_in, std::nullopt,
                              [&](const store::Schedule& schedule) { add_schedule(schedule, lead_in); });
  }

  void add(TimeRange part) {
    for (const Session::ChunkPlace& place : session_.chunks_in(part)) add_calls(place, part);
    session_.for_each_schedule(part, std::nullopt,
                               [&](const store::Schedule& schedule) { add_schedule(schedule, part); });
    session_.for_each_event(part, Session::Order::oldest_first, [&](const Event& event) {
      builder.add_event(event.time_ns - origin_ns_, event.type, event.thread, event.text);
      return true;
    });
    for (const CounterId counter : sampled_) {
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
      if (!range_.contains(calls.start_ns)) continue;
      calls.start_ns -= origin_ns_;
      builder.add_unfinished(calls);
    }
    for (const Loss& loss : session_.losses()) {
      if (loss.kind != "folded-calls")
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

  void copy_definitions() {
    for (const auto& [key, value] : session_.info()) builder.set_info(key, value);
    builder.set_info("excerpt_from_ns", origin_ns_);
    for (const Name& name : session_.names()) builder.add_name(name);
    for (const Thread& thread : session_.threads())
      builder.add_thread(thread.pid, thread.tid, thread.name, thread.watched);
    for (const Counter& counter : session_.counters()) {
      builder.add_counter(counter);
      if (!counter.scope) sampled_.push_back(counter.id);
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
    builder.track(thread).begin(name, time_ns - origin_ns_);
  }

  void end(const Call& call) {
    store::CallTrack& track = builder.track(call.thread);
    const Nanos start_ns = call.start_ns - origin_ns_;
    const Nanos end_ns = call.end_ns() - origin_ns_;
    if (!call.span && !call.moved) leave(call.thread, call.depth + 1);
    const store::CallTrack::Frame* frame = track.frames().empty() ? nullptr : &track.frames().back();
    if (call.span || call.moved || frame == nullptr || frame->name != call.name || frame->start != start_ns) {
      return track.add_loose(call.name, start_ns, end_ns,
                             call.span ? std::nullopt : std::optional(call.self_ns), call.moved);
    }
    open_[call.thread].pop_back();
    call.duration_ns - frame->in_children_ns == call.self_ns ? track.end(end_ns)
                                                             : track.exit(end_ns, call.self_ns);
  }

  void add_calls(const Session::ChunkPlace& place, TimeRange part) {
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
          if (part.contains(count.time_ns) && index_of(count.counter) < session_.counters().size())
            counts.emplace_back(count.counter, packed_count(count));
        },
        [&](NameId name, Nanos time_ns, std::uint32_t depth) {
          flush_counts();
          if (part.contains(time_ns)) begin(place.thread, name, time_ns, depth);
        });
    flush_counts();
  }

  void add_schedule(const store::Schedule& schedule, TimeRange part) {
    store::Schedule cut{schedule.thread, schedule.preempted_name, schedule.blocked_name, schedule.state};
    for (store::Schedule::Step step : schedule.steps) {
      if (step.time_ns < part.from && !step.is_fault()) cut.state = step;
      if (!part.contains(step.time_ns)) continue;
      step.time_ns -= origin_ns_;
      cut.steps.push_back(step);
    }
    // A stall that began earlier has no place for its start.
    cut.state = cut.state.time_ns >= origin_ns_
                    ? store::Schedule::Step{cut.state.time_ns - origin_ns_, cut.state.mark, cut.state.cpu}
                    : store::Schedule::Step();
    builder.add_schedule(cut);
  }

  Session& session_;
  TimeRange range_;
  Nanos origin_ns_;
  std::vector<CounterId> sampled_;
  std::map<ThreadId, std::vector<std::uint32_t>>
      open_;  // the depths that the tracks' frames had in the session
};

}  // namespace

void write_excerpt(Session& session, TimeRange range, const std::filesystem::path& output,
                   store::IfExists if_exists, const std::function<bool(double)>& progress) {
  if (std::error_code ignored; std::filesystem::equivalent(session.path(), output, ignored))
    throw Error("the excerpt would replace its own session; give it another name");
  std::optional<Excerpt> excerpt;
  {
    const Session::Snapshot snapshot(session);
    range = range.within(session.progress().range());
    if (range.empty()) throw Error("the range starts after the session has ended");
    if (!session.has_detail(range))
      throw Error(
          "--max-size has dropped detail from this range; choose a later one, or one around a worst call");
    if (!session.folds(range).empty()) range = query::widen(session, range);
    excerpt.emplace(session, range);
  }
  store::SessionWriter writer(output, if_exists);
  for (Nanos from_ns = range.from; from_ns < range.to;) {
    const Session::Snapshot snapshot(session);
    const Nanos to_ns =
        std::min(range.to,
                 store::Bucket::at(
                     from_ns, session.calls_near({from_ns, from_ns + store::width_of(2)}) > 1'000'000 ? 0 : 2)
                     .range()
                     .to);
    excerpt->add({std::exchange(from_ns, to_ns), to_ns});
    writer.write(excerpt->builder.take_batch(to_ns - 1 - excerpt->origin_ns()));
    if (progress && !progress(static_cast<double>(to_ns - range.from) / static_cast<double>(range.length())))
      throw Cancelled();
  }
  const Session::Snapshot snapshot(session);
  excerpt->finish();
  writer.write(excerpt->builder.take_last_batch(range.to - 1 - excerpt->origin_ns()));
  writer.finish();
}

}  // namespace cs::exchange
