#include "store/streams/call_cutter.hpp"

namespace cs::store {
namespace {

class CallCopier {
 public:
  explicit CallCopier(Cut& cut) : cut_(cut) {}

  void copy(TimeRange part) {
    std::vector<Session::ChunkPlace> places = cut_.session.chunks_in(part);
    // A thread has two rings if it runs exec, and their chunks may have been written in either order.
    std::ranges::stable_sort(places, {}, [](const Session::ChunkPlace& place) { return place.during.from; });
    for (const Session::ChunkPlace& place : places) add_calls(place, part);
  }

  void finish() {
    for (auto& [thread, depths] : open_) leave(thread, 0);
  }

  // Notes the calls that began before the range, and returns the earliest start.
  Nanos find_begun_calls(Nanos origin_ns) {
    std::vector<Session::ChunkPlace> places = cut_.session.chunks_in({cut_.range.from, cut_.range.from + 1});
    for (const Session::ChunkPlace& place : cut_.session.chunks_reaching_back_to(cut_.range.from)) {
      if (place.during.from > cut_.range.from && place.during.from < cut_.range.to) places.push_back(place);
    }
    for (const Session::ChunkPlace& place : places) {
      cut_.session.walk(place, [&](const Call& call) {
        if (call.start_ns >= cut_.range.from || !cut_.range.contains(call.end_ns())) return;
        origin_ns = std::min(origin_ns, call.start_ns);
        if (!call.span && !call.moved) begun_[call.thread].try_emplace(call.depth, call);
      });
    }
    return origin_ns;
  }

 private:
  CallTrack& track_of(ThreadId thread) { return cut_.builder.track(cut_.session.one_id_of(thread)); }

  // Opens what was open when the range began, given the thread's first chunk in it. The calls that outlast
  // the range are opened too, so that the others keep their depths and parents.
  void open_stack(const Session::ChunkPlace& place) {
    std::vector<NameId> names = cut_.session.chunk(place.id)->open_names;
    const auto cut_to = [&](std::uint32_t depth) {
      names.resize(std::min<std::size_t>(names.size(), depth));
    };
    cut_.session.walk(
        place,
        [&](const Call& call) {
          if (call.end_ns() < cut_.range.from) cut_to(call.depth);
        },
        Ignore(),
        [&](NameId name, Nanos time_ns, std::uint32_t depth) {
          if (time_ns >= cut_.range.from || depth > names.size()) return;
          cut_to(depth);
          names.push_back(name);
        });
    const std::map<std::uint32_t, Call>& begun = begun_[place.thread];
    Nanos time_ns = cut_.origin_ns;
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

  // Forgets the calls from this depth on, which did not end in the range.
  void leave(ThreadId thread, std::uint32_t depth) {
    for (std::vector<std::uint32_t>& depths = open_[thread]; !depths.empty() && depths.back() >= depth;
         depths.pop_back())
      track_of(thread).drop();
  }

  void begin(ThreadId thread, NameId name, Nanos time_ns, std::uint32_t depth) {
    leave(thread, depth);
    open_[thread].push_back(depth);
    track_of(thread).begin(cut_.checked(name), time_ns - cut_.origin_ns);
  }

  void end(const Call& call) {
    CallTrack& track = track_of(call.thread);
    const Nanos start_ns = call.start_ns - cut_.origin_ns;
    const Nanos end_ns = call.end_ns() - cut_.origin_ns;
    if (call.span && (call.recursive || call.self_ns < call.duration_ns))
      return track.add_nested_span(cut_.checked(call.name), {start_ns, end_ns}, call.self_ns, call.recursive);
    if (!call.span && !call.moved) leave(call.thread, call.depth + 1);
    const CallTrack::Frame* frame = track.frames().empty() ? nullptr : &track.frames().back();
    if (call.span || call.moved || frame == nullptr || frame->name != call.name || frame->start != start_ns) {
      return track.add_unnested(cut_.checked(call.name), start_ns, end_ns,
                                call.span ? std::nullopt : std::optional(call.self_ns), call.moved);
    }
    open_[call.thread].pop_back();
    call.duration_ns - frame->in_children_ns == call.self_ns ? track.end(end_ns)
                                                             : track.exit(end_ns, call.self_ns);
  }

  void add_calls(const Session::ChunkPlace& place, TimeRange part) {
    if (open_.try_emplace(place.thread).second) open_stack(place);
    std::vector<CallCount> counts;
    std::uint32_t index = 0;
    const auto flush_counts = [&] {
      if (!counts.empty()) cut_.builder.add_counts(track_of(place.thread), std::exchange(counts, {}));
    };
    cut_.session.walk(
        place,
        [&](const Call& call) {
          flush_counts();
          const CallPlace call_place{place.id, index++};
          if (!part.contains(call.end_ns())) return;
          end(call);
          for (const Cutter& cutter : cut_.cutters) {
            if (cutter.copy_with_call) cutter.copy_with_call(call_place, track_of(place.thread));
          }
        },
        [&](const Sample& count) {
          if (part.contains(count.time_ns) && index_of(count.counter) < cut_.builder.counters().size())
            counts.push_back(CallCount::of(count));
        },
        [&](NameId name, Nanos time_ns, std::uint32_t depth) {
          flush_counts();
          if (part.contains(time_ns)) begin(place.thread, name, time_ns, depth);
        });
    flush_counts();
  }

  Cut& cut_;
  std::map<ThreadId, std::map<std::uint32_t, Call>> begun_;  // before the range, by depth
  // The depths that the frames of each track had in the session.
  std::map<ThreadId, std::vector<std::uint32_t>> open_;
};

}  // namespace

Cutter call_cutter(Cut& cut) {
  const auto copier = std::make_shared<CallCopier>(cut);
  return {.reach_back = [copier](Nanos origin_ns) { return copier->find_begun_calls(origin_ns); },
          .copy = [copier](TimeRange part) { copier->copy(part); },
          .finish = [copier] { copier->finish(); }};
}

}  // namespace cs::store
