#include "import/call_nester.hpp"

namespace cs::importing {
namespace {

constexpr Nanos never = std::numeric_limits<Nanos>::max();

}  // namespace

void CallNester::add(const TimedCall& call) {
  if (index_of(call.thread) >= lanes_.size()) lanes_.resize(index_of(call.thread) + 1);
  Lane& lane = lanes_[index_of(call.thread)];
  if (lane.track == nullptr) {
    lane.track = &builder_.track(call.thread);
    busy_.push_back(call.thread);
  }
  end_calls_until(lane, call.start_ns);

  const Nanos end_ns = call.duration_ns ? call.start_ns + *call.duration_ns : never;
  const bool nests =
      call.nesting != Nesting::span &&
      (lane.ends_ns.empty() || (call.nesting == Nesting::nests && end_ns <= lane.ends_ns.back()));
  if (!nests && !call.duration_ns) return builder_.add_unfinished({call.name, call.thread, call.start_ns});
  if (++open_calls_ > max_open_calls)
    throw Error("more than {} calls are open at one time, which is the limit", max_open_calls);
  if (nests) {
    lane.track->begin(call.name, call.start_ns);
    lane.ends_ns.push_back(end_ns);
  } else {
    lane.spans.push({end_ns, call.start_ns, call.name});
    overlaps_ += call.nesting == Nesting::span ? 0 : 1;
  }
}

void CallNester::end_calls_until(Lane& lane, Nanos time_ns) {
  for (;; --open_calls_) {
    const Nanos call_end_ns = lane.ends_ns.empty() ? never : lane.ends_ns.back();
    const Nanos span_end_ns = lane.spans.empty() ? never : lane.spans.top().end_ns;
    if (std::min(call_end_ns, span_end_ns) > time_ns) return;
    if (call_end_ns <= span_end_ns) {
      lane.track->end(call_end_ns);
      lane.ends_ns.pop_back();
    } else {
      lane.track->add_unnested(lane.spans.top().name, lane.spans.top().start_ns, span_end_ns, std::nullopt);
      lane.spans.pop();
    }
  }
}

// An idle thread gives up its track, so that a batch costs nothing for the threads that have come and gone.
void CallNester::end_calls_until(Nanos time_ns) {
  std::erase_if(busy_, [&](ThreadId thread) {
    Lane& lane = lanes_[index_of(thread)];
    end_calls_until(lane, time_ns);
    if (!lane.ends_ns.empty() || !lane.spans.empty()) return false;
    builder_.end_thread(thread);
    lane.track = nullptr;
    return true;
  });
}

}  // namespace cs::importing
