// Turns one thread's scope boundaries into chunks, and into calls for the summaries.
#pragma once

#include "store/chunk.hpp"
#include "store/chunk_peaks.hpp"
#include "store/path_totals.hpp"
#include "store/rows.hpp"

#include <array>
#include <map>
#include <span>
#include <unordered_map>

namespace cs::store {

// The calls that have ended in one bucket since the previous batch.
struct BucketCalls {
  static constexpr std::size_t max_paths =
      2048;  // those of each thread that has a root of its own counted apart
  static constexpr std::uint32_t thread_limit = 1024;  // no thread with a higher id gets one

  PathTally paths{max_paths};
  PathTally::Cell* shared_root = &paths.add_root();
  std::map<ThreadId, PathTally::Cell*> roots;  // of the threads below that limit
  PeaksByChunk peaks;
};

// Where all the tracks of a session put their work.
struct TrackOutput {
  ClockLine clock;  // changes only while no track has a chunk open
  std::vector<ChunkRow> chunks;
  std::int64_t last_chunk_id = 0;  // readers cache chunks by id, so none is used twice
  std::int64_t clock_steps_back = 0;
  std::map<Bucket, BucketCalls> buckets;
  std::size_t most_own_roots = 64;

  PathTally::Cell& root_for(BucketCalls& calls, ThreadId thread) const;
  // For when no track has a chunk open. If paths were running short, fewer threads get roots from then on.
  std::map<Bucket, BucketCalls> take_buckets();
};

class CallTrack {
 public:
  struct Frame {
    NameId name{};
    bool recursive = false;
    Ticks start = 0;
    Nanos start_ns = 0;
    Nanos in_children_ns = 0;
    PathTally::Cell* cell = nullptr;  // good only within a path's depth, and while a chunk is open
  };

  CallTrack(ThreadId thread, TrackOutput& output) : thread_(thread), output_(output) {}

  // Times must go forward. One that is earlier than the one before is taken to equal it, and is counted as a
  // loss.

  void begin(NameId name, Ticks time) { begin(name, time, time); }

  // The call begins at `time`. Its frame keeps `stated`, the start that the probe gave, even if that lies in
  // the future, since a later record may identify the call by it.
  void begin(NameId name, Ticks time, Ticks stated) {
    const Nanos now_ns = advance(time);
    chunk_.ops.push_back(index_of(Op::begin) + index_of(name));
    push(name, stated, now_ns);
  }

  // Ends the innermost call, of which there must be one.
  void end(Ticks time) {
    const Nanos now_ns = advance(time);
    if (depth_ <= inherited_frames_) [[unlikely]] {
      return exit_at(now_ns, std::nullopt);
    }
    chunk_.ops.push_back(index_of(end_at(now_ns)));
  }

  struct Boundary {
    bool begins = false;
    NameId name{};
    Ticks time = 0;
  };

  // Does what `begin` and `end` do, but faster, for up to `count` boundaries. `read(index, Boundary&)`
  // returns false to stop. It also stops at a time from `latest` on, at the end of one of the outermost
  // `held` calls, or at any boundary that needs more care. Returns how many it took.
  template <typename Read>
  [[gnu::flatten]] std::size_t add_plain(std::size_t count, Ticks latest, std::size_t held, Read read) {
    constexpr std::size_t most = 512;
    std::array<std::uint32_t, most> ops;
    std::array<std::uint32_t, most> deltas;
    count = std::min({count, most, Chunk::max_ops - chunk_.ops.size()});
    if (depth_ >= path_depth || chunk_limit_ticks_ == closed) return 0;
    // The members are copied to locals, which the compiler can keep in registers.
    const Ticks limit = std::min(chunk_limit_ticks_, latest);
    Frame* top = frames_.data() + depth_;
    const Frame* floor = frames_.data() + std::min(std::max(inherited_frames_, held), depth_);
    const Frame* ceiling = frames_.data() + std::min(frames_.size() - 1, path_depth);
    PathTally& paths = tallied_->paths;
    const std::uint64_t rate = chunk_.fixed_ns_per_tick;
    Ticks last = last_ticks_;
    std::uint64_t offset = fixed_offset_;
    std::size_t taken = 0;
    for (Boundary next; taken < count && read(taken, next) && next.time >= last && next.time < limit;
         ++taken) {
      const auto delta = static_cast<std::uint32_t>(next.time - last);
      const std::uint64_t next_offset = offset + delta * rate;
      const Nanos now_ns = chunk_.ns_at(next_offset);
      if (next.begins) {
        if (top == ceiling) break;
        PathTally::Cell& cell = paths.child(*top->cell, next.name);
        top[1] = {next.name, is_recursive(cell, top), next.time, now_ns, 0, &cell};
        ++top;
        ops[taken] = index_of(Op::begin) + index_of(next.name);
      } else {
        if (top == floor || top->name != next.name) break;
        const Call call = call_of(*top, now_ns);
        tally(*top->cell, call);
        ops[taken] = index_of(call.recursive ? Op::end_recursive : Op::end);
        (--top)->in_children_ns += call.duration_ns;
      }
      deltas[taken] = delta;
      last = next.time;
      offset = next_offset;
    }
    if (taken == 0) return 0;
    const auto depth = static_cast<std::size_t>(top - frames_.data());
    calls_ += static_cast<std::int64_t>(taken + std::exchange(depth_, depth) - depth) / 2;
    if (ops[taken - 1] < index_of(Op::begin)) last_ended_ = call_of(top[1], chunk_.ns_at(offset));
    last_ticks_ = last;
    fixed_offset_ = offset;
    chunk_.ops.insert(chunk_.ops.end(), ops.data(), ops.data() + taken);
    chunk_.tick_deltas.insert(chunk_.tick_deltas.end(), deltas.data(), deltas.data() + taken);
    return taken;
  }

  // Ends the innermost call with a self time that the probe worked out, since some of its children may not be
  // on this track.
  void exit(Ticks time, Ticks self) { exit_at(advance(time), output_.clock.ns_in(self)); }

  // Forgets the innermost call.
  void drop();

  // Adds an unnested call. With no `self`, it is a span's.
  void add_unnested(NameId name, Ticks start, Ticks end, std::optional<Ticks> self, bool moved = false);
  // Adds a span's call that has others inside it, or is inside another. Only imported traces have these.
  void add_nested_span(NameId name, TimeRange during, Nanos self_ns, bool recursive);

  // Adds the counts of the call that has just ended. Returns the time at which it ended.
  Nanos add_counts(std::span<const CallCount> counts);

  void close_chunk();

  // These describe the call that has just ended, and hold only until anything else is added.
  [[nodiscard]] CallPlace last_call() const { return {chunk_id_, static_cast<std::uint32_t>(calls_ - 1)}; }
  [[nodiscard]] const Call& last_ended() const { return last_ended_; }  // all but its depth
  [[nodiscard]] Outlier last_outlier() const { return {last_ended_.duration_ns, last_ns(), thread_}; }
  [[nodiscard]] NameId last_name() const { return last_ended_.name; }
  [[nodiscard]] Nanos last_duration_ns() const { return last_ended_.duration_ns; }

  [[nodiscard]] std::span<const Frame> frames() const { return {frames_.data() + 1, depth_}; }
  [[nodiscard]] ThreadId thread() const { return thread_; }

  // When a call last began or ended.
  [[nodiscard]] Nanos last_ns() const { return chunk_.ns_at(fixed_offset_); }

 private:
  // Frames deeper than this are counted by name, so that finding recursion stays quick at any depth.
  static constexpr std::size_t path_depth = PathTotals::max_depth;
  static_assert(path_depth == Chunk::max_open_names);
  static constexpr Ticks closed = std::numeric_limits<Ticks>::min();

  // Starts an op at `time`, in a new chunk if need be, and returns that time.
  [[gnu::always_inline]] Nanos advance(Ticks time) {
    if (time < last_ticks_ || time >= chunk_limit_ticks_ || chunk_.ops.size() == Chunk::max_ops)
        [[unlikely]] {
      time = prepare_for(time);
    }
    const auto delta = static_cast<std::uint32_t>(time - last_ticks_);
    chunk_.tick_deltas.push_back(delta);
    last_ticks_ = time;
    fixed_offset_ += delta * chunk_.fixed_ns_per_tick;
    return last_ns();
  }

  // Whether a call of the cell's name is open in the frames up to `top`, which is within a path's depth.
  [[gnu::always_inline]] bool is_recursive(const PathTally::Cell& cell, const Frame* top) const {
    if (cell.recursion != PathTally::Recursion::unknown) [[likely]] {
      return cell.recursion == PathTally::Recursion::yes;
    }
    while (top != frames_.data() && top->name != cell.name) --top;
    return top != frames_.data();
  }

  [[nodiscard, gnu::always_inline]] Call call_of(const Frame& frame, Nanos now_ns) const {
    const Nanos duration_ns = now_ns - frame.start_ns;
    return {frame.name, thread_,        frame.start_ns, duration_ns, duration_ns - frame.in_children_ns,
            0,          frame.recursive};
  }

  [[gnu::always_inline]] void tally(PathTally::Cell& cell, const Call& call) {
    cell.calls.add(call);
    peaks_.add(call.name, call.duration_ns);
  }

  void push(NameId name, Ticks time, Nanos now_ns);
  void pop_frame();
  Call pop(Nanos now_ns);
  // For a call that is on the stack no longer, or never was.
  void count(const Call& call);
  Op end_at(Nanos now_ns);
  Ticks prepare_for(Ticks time);
  void open_chunk(Ticks time);
  void hand_over_chunk();
  void exit_at(Nanos now_ns, std::optional<Nanos> self_ns);
  void spell_out(Op op, const Call& call);

  ThreadId thread_;
  TrackOutput& output_;
  // The first stands for the thread, and the next `depth_` for its open calls.
  std::vector<Frame> frames_ = std::vector<Frame>(1);
  std::size_t depth_ = 0;
  std::unordered_map<NameId, std::uint32_t> deep_names_;

  Chunk chunk_;
  std::int64_t chunk_id_ = 0;
  ByteWriter details_;
  BucketCalls* tallied_ = nullptr;
  ChunkPeaks peaks_;
  std::size_t inherited_frames_ = 0;  // how many frames began before this chunk
  std::int64_t calls_ = 0;
  std::int64_t closes_since_full_ = 0;
  Nanos earliest_ns_ = 0;
  Call last_ended_;
  Ticks last_ticks_ = std::numeric_limits<Ticks>::min();
  Ticks chunk_limit_ticks_ = closed;
  std::uint64_t fixed_offset_ = 0;
};

}  // namespace cs::store
