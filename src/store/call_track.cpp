#include "store/call_track.hpp"

#include "store/chunk_codec.hpp"

namespace cs::store {

PathTally::Cell& TrackOutput::root_for(BucketCalls& calls, ThreadId thread) const {
  if (index_of(thread) >= BucketCalls::thread_limit) return *calls.shared_root;
  PathTally::Cell*& root = calls.roots[thread];
  if (root == nullptr)
    root = calls.roots.size() <= most_own_roots ? &calls.paths.add_root() : calls.shared_root;
  return *root;
}

std::map<Bucket, BucketCalls> TrackOutput::take_buckets() {
  for (const auto& [bucket, calls] : buckets) {
    if (calls.paths.size() > BucketCalls::max_paths / 2 && calls.roots.size() > 1)
      most_own_roots = std::min(most_own_roots, calls.roots.size()) / 2;
  }
  return std::exchange(buckets, {});
}

void CallTrack::push(NameId name, Ticks time, Nanos now_ns) {
  if (depth_ + 1 == frames_.size()) frames_.resize(2 * frames_.size());
  const Frame& parent = frames_[std::min(depth_, path_depth)];
  PathTally::Cell& cell = tallied_->paths.child(*parent.cell, name);
  const bool is_open_deep = depth_ >= path_depth && deep_names_[name]++ > 0;
  frames_[++depth_] = {name, is_open_deep || is_recursive(cell, &parent), time, now_ns, 0, &cell};
}

void CallTrack::pop_frame() {
  const NameId name = frames_[depth_].name;
  if (depth_-- > path_depth && --deep_names_[name] == 0) deep_names_.erase(name);
}

Call CallTrack::pop(Nanos now_ns) {
  const Call call = call_of(frames_[depth_], now_ns);
  pop_frame();
  frames_[depth_].in_children_ns += call.duration_ns;
  return call;
}

void CallTrack::count(const Call& call) {
  ++calls_;
  last_ended_ = call;
  tally(tallied_->paths.child(*frames_[call.span ? 0 : std::min(depth_, path_depth)].cell, call.name), call);
}

Op CallTrack::end_at(Nanos now_ns) {
  const Call call = pop(now_ns);
  count(call);
  return call.recursive ? Op::end_recursive : Op::end;
}

Ticks CallTrack::prepare_for(Ticks time) {
  if (time < last_ticks_) {
    ++output_.clock_steps_back;
    time = last_ticks_;
  }
  if (time >= chunk_limit_ticks_ || chunk_.ops.size() == Chunk::max_ops) {
    close_chunk();
    open_chunk(time);
  }
  return time;
}

void CallTrack::open_chunk(Ticks time) {
  const ClockLine& clock = output_.clock;
  constexpr unsigned bits = ClockLine::fraction_bits;
  const Int128 origin =
      std::clamp(clock.fixed_ns_at(time), Int128{last_ns()} << bits, Int128{end_of_time - 1} << bits);
  chunk_id_ = ++output_.last_chunk_id;
  chunk_.thread = thread_;
  chunk_.origin_ns = earliest_ns_ = static_cast<Nanos>(origin >> bits);
  fixed_offset_ = chunk_.origin_fraction = static_cast<std::uint32_t>(origin);
  chunk_.fixed_ns_per_tick = clock.fixed_ns_per_tick;
  inherited_frames_ = chunk_.depth = static_cast<std::uint32_t>(depth_);
  chunk_.open_names.clear();
  for (const Frame& frame : frames().first(std::min(depth_, Chunk::max_open_names))) {
    chunk_.open_names.push_back(frame.name);
  }

  const Bucket bucket = Bucket::at(chunk_.origin_ns);
  const Int128 left = (Int128{bucket.range().to} << bits) - origin;
  const Int128 ticks_left = (left + clock.fixed_ns_per_tick - 1) / clock.fixed_ns_per_tick;
  last_ticks_ = time;
  chunk_limit_ticks_ = time + static_cast<Ticks>(std::min<Int128>(ticks_left, UINT32_MAX));

  tallied_ = &output_.buckets[bucket];
  frames_.front().cell = &output_.root_for(*tallied_, thread_);
  for (std::size_t depth = 1; depth <= std::min(depth_, path_depth); ++depth)
    frames_[depth].cell = &tallied_->paths.child(*frames_[depth - 1].cell, frames_[depth].name);
}

void CallTrack::close_chunk() {
  chunk_limit_ticks_ = closed;
  const bool was_full = chunk_.ops.size() == Chunk::max_ops;
  if (!chunk_.ops.empty()) hand_over_chunk();
  // A busy thread keeps its buffers. They shrink after a few chunks that were not full, so that hundreds of
  // threads do not each keep their largest.
  constexpr std::int64_t patience = 4;
  closes_since_full_ = was_full ? 0 : closes_since_full_ + 1;
  if (closes_since_full_ < patience) return;
  chunk_.ops.shrink_to_fit();
  chunk_.tick_deltas.shrink_to_fit();
}

void CallTrack::hand_over_chunk() {
  chunk_.details = details_.take();
  count_in_clock_steps(chunk_);
  if (calls_ >= ChunkPeaks::least_calls) tallied_->peaks[chunk_id_] = peaks_;
  peaks_ = {};
  output_.chunks.push_back({chunk_id_,
                            thread_,
                            {chunk_.origin_ns, last_ns() + 1},
                            earliest_ns_,
                            std::exchange(calls_, 0),
                            encode(chunk_)});
  chunk_.ops.clear();
  chunk_.tick_deltas.clear();
}

void CallTrack::spell_out(Op op, const Call& call) {
  chunk_.ops.push_back(index_of(op));
  details_.natural(index_of(call.name));
  details_.count(call.duration_ns);
  details_.count(call.self_ns);
  if (call.moved) {
    details_.natural(index_of(call.span ? Unnested::moved_span : Unnested::moved_scope));
  } else if (call.span && call.recursive) {
    details_.natural(index_of(Unnested::recursive_span));
  } else {
    details_.natural(call.recursive || call.span ? 1 : 0);
  }
  earliest_ns_ = std::min(earliest_ns_, call.start_ns);
  count(call);
}

void CallTrack::exit_at(Nanos now_ns, std::optional<Nanos> self_ns) {
  Call call = pop(now_ns);
  call.self_ns = std::clamp<Nanos>(self_ns.value_or(call.self_ns), 0, call.duration_ns);
  inherited_frames_ = std::min(inherited_frames_, depth_);
  spell_out(Op::exit, call);
}

void CallTrack::drop() {
  advance(last_ticks_);
  chunk_.ops.push_back(index_of(Op::drop));
  pop_frame();
  inherited_frames_ = std::min(inherited_frames_, depth_);
}

Nanos CallTrack::add_counts(std::span<const CallCount> counts) {
  const Nanos now_ns = advance(std::max(last_ticks_, output_.clock.origin - (Ticks{1} << 50)));
  chunk_.ops.push_back(index_of(Op::counts));
  details_.natural(counts.size());
  for (const auto& [counter, count] : counts) {
    details_.natural(index_of(counter));
    details_.natural(count.word());
  }
  return now_ns;
}

void CallTrack::add_unnested(NameId name, Ticks start, Ticks end, std::optional<Ticks> self, bool moved) {
  const ClockLine& clock = output_.clock;
  const Nanos now_ns = advance(end);
  const Nanos duration_ns = std::clamp<Nanos>(clock.ns_in(end - start), 0, now_ns);
  const Nanos self_ns = self ? std::clamp<Nanos>(clock.ns_in(*self), 0, duration_ns) : duration_ns;
  spell_out(Op::unnested, {name, thread_, now_ns - duration_ns, duration_ns, self_ns,
                           static_cast<std::uint32_t>(depth_), false, !self, moved});
}

void CallTrack::add_nested_span(NameId name, TimeRange during, Nanos self_ns, bool recursive) {
  const Nanos now_ns = advance(during.to);
  const Nanos duration_ns = std::min(during.length(), now_ns);
  spell_out(Op::unnested,
            {name, thread_, now_ns - duration_ns, duration_ns, std::clamp<Nanos>(self_ns, 0, duration_ns),
             static_cast<std::uint32_t>(depth_), recursive, true});
}

}  // namespace cs::store
