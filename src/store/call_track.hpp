// Turns one thread's scope boundaries into chunks, and into calls for the summaries.
#pragma once

#include "store/chunk.hpp"
#include "store/rows.hpp"
#include "store/summariser.hpp"

#include <array>
#include <map>
#include <span>
#include <unordered_map>

namespace cs::store {

// Where all the tracks of a session put their work.
struct TrackOutput {
  ClockLine clock;  // changes only while no track has a chunk open
  std::vector<ChunkRow> chunks;
  std::int64_t last_chunk_id = 0;  // readers cache chunks by id, so none is used twice
  std::int64_t clock_steps_back = 0;

  Summariser& summariser_for(Bucket bucket) { return summarisers[bucket]; }
  std::map<Bucket, Summariser> summarisers;
};

class CallTrack {
 public:
  struct Frame {
    NameId name{};
    // A bit for the name of this frame and of each one below it, as a quick test for recursion. Names share
    // bits.
    std::uint16_t open_bits = 0;
    bool recursive = false;
    Ticks start = 0;
    Nanos start_ns = 0;
    Nanos in_children_ns = 0;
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
    if (frames_.size() <= inherited_frames_) [[unlikely]] {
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
    // The members are copied to locals, which the compiler can keep in registers.
    const Ticks limit = std::min(chunk_limit_ticks_, latest);
    const std::size_t floor = std::max(inherited_frames_, held);
    const Nanos origin_ns = chunk_.origin_ns;
    const std::uint64_t rate = chunk_.fixed_ns_per_tick;
    Ticks last = last_ticks_;
    std::uint64_t offset = fixed_offset_;
    std::size_t taken = 0;
    for (Boundary next; taken < count && read(taken, next) && next.time >= last && next.time < limit;
         ++taken) {
      const auto delta = static_cast<std::uint32_t>(next.time - last);
      const std::uint64_t next_offset = offset + delta * rate;
      const Nanos now_ns = origin_ns + static_cast<Nanos>(next_offset >> ClockLine::fraction_bits);
      if (next.begins) {
        ops[taken] = index_of(Op::begin) + index_of(next.name);
        push(next.name, next.time, now_ns);
      } else if (frames_.size() > floor && frames_.back().name == next.name) {
        ops[taken] = index_of(end_at(now_ns));
      } else {
        break;
      }
      deltas[taken] = delta;
      last = next.time;
      offset = next_offset;
    }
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
  [[nodiscard]] Outlier last_outlier() const { return {last_duration_ns_, last_ns(), thread_}; }
  [[nodiscard]] NameId last_name() const { return last_name_; }
  [[nodiscard]] Nanos last_duration_ns() const { return last_duration_ns_; }
  [[nodiscard]] std::span<const Frame> frames() const { return frames_; }
  [[nodiscard]] ThreadId thread() const { return thread_; }

  // When a call last began or ended.
  [[nodiscard]] Nanos last_ns() const {
    return chunk_.origin_ns + static_cast<Nanos>(fixed_offset_ >> ClockLine::fraction_bits);
  }

 private:
  // Frames deeper than this are counted by name, so that finding recursion stays quick at any depth.
  static constexpr std::size_t scanned_frames = 16;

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

  [[gnu::always_inline]] void push(NameId name, Ticks time, Nanos now_ns) {
    const unsigned bit = 1U << index_of(name) % 16;
    const unsigned below = frames_.empty() ? 0 : frames_.back().open_bits;
    const bool recursive = ((below & bit) != 0 || frames_.size() >= scanned_frames) && note_entry(name);
    Frame& frame = frames_.emplace_back();
    frame.name = name;
    frame.open_bits = static_cast<std::uint16_t>(below | bit);
    frame.recursive = recursive;
    frame.start = time;
    frame.start_ns = now_ns;
  }

  [[gnu::always_inline]] void pop_frame() {
    if (frames_.size() > scanned_frames) [[unlikely]] {
      note_deep_exit();
    }
    frames_.pop_back();
  }

  [[gnu::always_inline]] Call pop(Nanos now_ns) {
    const Frame& frame = frames_.back();
    const Nanos duration_ns = now_ns - frame.start_ns;
    const Call call{frame.name,
                    thread_,
                    frame.start_ns,
                    duration_ns,
                    duration_ns - frame.in_children_ns,
                    static_cast<std::uint32_t>(frames_.size() - 1),
                    frame.recursive};
    pop_frame();
    if (!frames_.empty()) frames_.back().in_children_ns += duration_ns;
    return call;
  }

  [[gnu::always_inline]] void count(const Call& call) {
    ++calls_;
    last_name_ = call.name;
    last_duration_ns_ = call.duration_ns;
    (*summariser_)[call.name].add(call);
  }

  [[gnu::always_inline]] Op end_at(Nanos now_ns) {
    const Call call = pop(now_ns);
    count(call);
    return call.recursive ? Op::end_recursive : Op::end;
  }

  // Returns whether a call of this name is open already.
  bool note_entry(NameId name);
  void note_deep_exit();
  Ticks prepare_for(Ticks time);
  void open_chunk(Ticks time);
  void hand_over_chunk();
  void exit_at(Nanos now_ns, std::optional<Nanos> self_ns);
  void spell_out(Op op, const Call& call);

  ThreadId thread_;
  TrackOutput& output_;
  std::vector<Frame> frames_;
  std::unordered_map<NameId, std::uint32_t> deep_names_;

  Chunk chunk_;
  std::int64_t chunk_id_ = 0;
  ByteWriter details_;
  Summariser* summariser_ = nullptr;
  std::size_t inherited_frames_ = 0;  // how many frames began before this chunk
  std::int64_t calls_ = 0;
  std::int64_t closes_since_full_ = 0;
  Nanos earliest_ns_ = 0;
  NameId last_name_{};
  Nanos last_duration_ns_ = 0;
  Ticks last_ticks_ = std::numeric_limits<Ticks>::min();
  Ticks chunk_limit_ticks_ = std::numeric_limits<Ticks>::min();
  std::uint64_t fixed_offset_ = 0;
};

}  // namespace cs::store
