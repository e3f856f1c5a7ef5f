#include "import/call_nester.hpp"

namespace cs::importing {
namespace {

constexpr Nanos never = std::numeric_limits<Nanos>::max();

}  // namespace

void CallNester::add(const TimedCall& call) {
  if (index_of(call.thread) >= threads_.size()) threads_.resize(index_of(call.thread) + 1);
  OpenOnThread& open = threads_[index_of(call.thread)];
  if (open.track == nullptr) {
    open.track = &builder_.track(call.thread);
    busy_.push_back(call.thread);
  }
  end_calls_until(open, call.start_ns);

  const TimeRange stated{call.start_ns, call.duration_ns ? call.start_ns + *call.duration_ns : never};
  const std::optional<TimeRange> placed = place_on_stack(open, call, stated);
  if (!placed && !call.duration_ns) return builder_.add_unfinished({call.name, call.thread, call.start_ns});
  if (++open_calls_ > max_open_calls)
    throw Error("more than {} calls are open at one time, which is the limit", max_open_calls);
  if (placed) {
    open.track->begin(call.name, open.now_ns = placed->from);
    open.nested.push_back({placed->to, stated, call.tags});
    fitted_ += *placed == stated ? 0 : 1;
  } else {
    open.unnested.push({stated.to, stated.from, call.name, call.tags, call.is_span() ? call.inner_ns : 0,
                        call.nesting == Nesting::recursive});
    overlaps_ += call.is_span() ? 0 : 1;
  }
}

// A call that overlaps another only through rounding is moved, to lie inside it or after it. It keeps its
// duration wherever there is room for that.
std::optional<TimeRange> CallNester::place_on_stack(OpenOnThread& open, const TimedCall& call,
                                                    TimeRange stated) {
  if (call.is_span()) return std::nullopt;
  if (call.nesting == Nesting::flat) return open.nested.empty() ? std::optional(stated) : std::nullopt;
  while (!open.nested.empty() && stated.to > open.nested.back().stated.to) {
    const Nested other = open.nested.back();
    const Nanos inside_ns = other.stated.to - stated.from;
    const Nanos outside_ns = stated.to - other.stated.to;
    // For a call that lasts only a few units, an overlap of one is as likely to be real.
    const Nanos allowed_ns = std::min(rounding_ns_, std::min(stated.length(), other.stated.length()) / 4);
    if (std::min(inside_ns, outside_ns) > allowed_ns) return std::nullopt;
    if (outside_ns <= inside_ns) break;
    end_calls_until(open, other.end_ns);
  }
  const Nanos earliest_ns = std::max(open.now_ns, settled_ns_);
  if (!call.duration_ns) return TimeRange{std::max(earliest_ns, stated.from), never};
  const Nanos latest_ns =
      std::min(open.nested.empty() ? never : open.nested.back().end_ns, stated.to + rounding_ns_);
  const Nanos from_ns = std::max(earliest_ns, std::min(stated.from, latest_ns - stated.length()));
  return TimeRange{from_ns, std::max(from_ns, std::min(from_ns + stated.length(), latest_ns))};
}

void CallNester::end_calls_until(OpenOnThread& open, Nanos time_ns) {
  for (;; --open_calls_) {
    const Nanos call_end_ns = open.nested.empty() ? never : open.nested.back().end_ns;
    const Nanos unnested_end_ns = open.unnested.empty() ? never : open.unnested.top().end_ns;
    if (std::min(call_end_ns, unnested_end_ns) > time_ns) return;
    TagsPlace tags{};
    if (call_end_ns <= unnested_end_ns) {
      open.track->end(open.now_ns = call_end_ns);
      tags = open.nested.back().tags;
      open.nested.pop_back();
    } else {
      const Unnested& call = open.unnested.top();
      const Nanos duration_ns = call.end_ns - call.start_ns;
      open.now_ns = std::max(open.now_ns, call.end_ns);
      open.track->add_nested_span(call.name, {open.now_ns - duration_ns, open.now_ns},
                                  duration_ns - call.inner_ns, call.recursive);
      tags = call.tags;
      open.unnested.pop();
    }
    if (tags != TagsPlace::none) tags_.give(tags, *open.track);
  }
}

// An idle thread gives up its track, so that a batch costs nothing for the threads that have come and gone.
void CallNester::end_calls_until(Nanos time_ns) {
  settled_ns_ = time_ns;
  std::erase_if(busy_, [&](ThreadId thread) {
    OpenOnThread& open = threads_[index_of(thread)];
    end_calls_until(open, time_ns);
    if (!open.nested.empty() || !open.unnested.empty()) return false;
    builder_.end_thread(thread);
    open.track = nullptr;
    return true;
  });
}

}  // namespace cs::importing
