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
      (open.nested.empty() || (call.nesting == Nesting::nests && end_ns <= open.nested.back().end_ns));
  if (!nests && !call.duration_ns) return builder_.add_unfinished({call.name, call.thread, call.start_ns});
  if (++open_calls_ > max_open_calls)
    throw Error("more than {} calls are open at one time, which is the limit", max_open_calls);
  if (nests) {
    open.track->begin(call.name, call.start_ns);
    open.nested.push_back({end_ns, call.tags});
  } else {
    open.unnested.push({end_ns, call.start_ns, call.name, call.tags});
    overlaps_ += call.nesting == Nesting::unnested ? 0 : 1;
  }
}

void CallNester::end_calls_until(OpenOnThread& open, Nanos time_ns) {
  for (;; --open_calls_) {
    const Nanos call_end_ns = open.nested.empty() ? never : open.nested.back().end_ns;
    const Nanos unnested_end_ns = open.unnested.empty() ? never : open.unnested.top().end_ns;
    if (std::min(call_end_ns, unnested_end_ns) > time_ns) return;
    TagsPlace tags{};
    if (call_end_ns <= unnested_end_ns) {
      open.track->end(call_end_ns);
      tags = open.nested.back().tags;
      open.nested.pop_back();
    } else {
      const Unnested& call = open.unnested.top();
      open.track->add_unnested(call.name, call.start_ns, call.end_ns, std::nullopt);
      tags = call.tags;
      open.unnested.pop();
    }
    if (tags != TagsPlace::none) tags_.give(tags, *open.track);
  }
}

// An idle thread gives up its track, so that a batch costs nothing for the threads that have come and gone.
void CallNester::end_calls_until(Nanos time_ns) {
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
