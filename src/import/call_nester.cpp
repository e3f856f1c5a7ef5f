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

  const Nanos end_ns = call.duration_ns ? call.start_ns + *call.duration_ns : never;
  const bool nests =
      call.nesting != Nesting::unnested &&
      (open.ends_ns.empty() || (call.nesting == Nesting::nests && end_ns <= open.ends_ns.back()));
  if (!nests && !call.duration_ns) return builder_.add_unfinished({call.name, call.thread, call.start_ns});
  if (++open_calls_ > max_open_calls)
    throw Error("more than {} calls are open at one time, which is the limit", max_open_calls);
  if (nests) {
    open.track->begin(call.name, call.start_ns);
    open.ends_ns.push_back(end_ns);
  } else {
    open.unnested.push({end_ns, call.start_ns, call.name});
    overlaps_ += call.nesting == Nesting::unnested ? 0 : 1;
  }
}

void CallNester::end_calls_until(OpenOnThread& open, Nanos time_ns) {
  for (;; --open_calls_) {
    const Nanos call_end_ns = open.ends_ns.empty() ? never : open.ends_ns.back();
    const Nanos unnested_end_ns = open.unnested.empty() ? never : open.unnested.top().end_ns;
    if (std::min(call_end_ns, unnested_end_ns) > time_ns) return;
    if (call_end_ns <= unnested_end_ns) {
      open.track->end(call_end_ns);
      open.ends_ns.pop_back();
    } else {
      open.track->add_unnested(open.unnested.top().name, open.unnested.top().start_ns, unnested_end_ns,
                               std::nullopt);
      open.unnested.pop();
    }
  }
}

// An idle thread gives up its track, so that a batch costs nothing for the threads that have come and gone.
void CallNester::end_calls_until(Nanos time_ns) {
  std::erase_if(busy_, [&](ThreadId thread) {
    OpenOnThread& open = threads_[index_of(thread)];
    end_calls_until(open, time_ns);
    if (!open.ends_ns.empty() || !open.unnested.empty()) return false;
    builder_.end_thread(thread);
    open.track = nullptr;
    return true;
  });
}

}  // namespace cs::importing
