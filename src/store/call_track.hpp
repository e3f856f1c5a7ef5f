// Turns one thread's scope boundaries into chunks, and into calls for the summaries.
#pragma once

#include "store/batch.hpp"
#include "store/chunk.hpp"
#include "store/summariser.hpp"

#include <span>
#include <unordered_map>

namespace cs::store {

// Where all the tracks of a session put their work.
struct CallCollector {
  ClockLine clock;  // changes only while no track has a chunk open
  std::vector<ChunkRow> chunks;
  std::int64_t clock_steps_back = 0;

  Summariser& summariser_for(Bucket bucket) { return summarisers[bucket]; }
  std::map<Bucket, Summariser> summarisers;
};

// A value above a byte of coverage, as sample_of_call takes it.
using PackedCount = std::pair<CounterId, std::uint64_t>;

class CallTrack {
 public:
  struct Frame {
    NameId name{};
    bool recursive = false;
    Ticks start = 0;
    Nanos start_ns = 0;
    Nanos in_children_ns = 0;
  };

  CallTrack(ThreadId thread, CallCollector& collector) : thread_(thread), collector_(collector) {}

  // Times go forward: one that is earlier than the last is taken to be the last, and counted.

  void begin(NameId name, Ticks time) {
    const Nanos now_ns = advance(time);
    chunk_.steps.push_back(index_of(Step::begin) + index_of(name));
    const bool recursive = note_entry(name);
    frames_.push_back({name, recursive, time, now_ns, 0});
  }

  // Ends the innermost call, of which there must be one.
  [[gnu::always_inline]] void end(Ticks time) {
    const Nanos now_ns = advance(time);
    if (frames_.size() <= inherited_frames_) [[unlikely]] {
      return exit_at(now_ns, std::nullopt);
    }
    const Call call = pop(now_ns);
    chunk_.steps.push_back(index_of(call.recursive ? Step::end_recursive : Step::end));
    count(call);
  }

  // Ends the innermost call, whose own time is known better than its children on this track tell.
  void exit(Ticks time, Ticks self) { exit_at(advance(time), collector_.clock.ns_in(self)); }

  // Forgets the innermost call.
  void drop();

  // Adds a call that is not on the stack. With no `self`, it is a span.
  void add_loose(NameId name, Ticks start, Ticks end, std::optional<Ticks> self, bool moved = false);

  // What the call that has just ended counted. Returns the time that it ended.
  Nanos add_counts(std::span<const PackedCount> counts);

  void close_chunk();

  [[nodiscard]] std::span<const Frame> frames() const { return frames_; }
  [[nodiscard]] ThreadId thread() const { return thread_; }

 private:
  // Frames deeper than this are counted by name, so that finding recursion stays quick at any depth.
  static constexpr std::size_t scanned_frames = 16;

  // Starts a step at `time`, in a new chunk if need be, and returns that time.
  [[gnu::always_inline]] Nanos advance(Ticks time) {
    if (time < last_ticks_ || time >= chunk_limit_ticks_ || chunk_.steps.size() == Chunk::max_steps)
        [[unlikely]] {
      time = prepare_for(time);
    }
    const auto delta = static_cast<std::uint32_t>(time - last_ticks_);
    chunk_.tick_deltas.push_back(delta);
    last_ticks_ = time;
    fixed_offset_ += delta * chunk_.fixed_ns_per_tick;
    return last_ns();
  }

  [[nodiscard]] Nanos last_ns() const {
    return chunk_.origin_ns + static_cast<Nanos>(fixed_offset_ >> ClockLine::fraction_bits);
  }

  bool note_entry(NameId name) {
    bool found = frames_.size() >= scanned_frames && deep_names_[name]++ > 0;
    for (const Frame& frame : frames().first(std::min(frames_.size(), scanned_frames)))
      found |= frame.name == name;
    return found;
  }

  void pop_frame() {
    if (frames_.size() > scanned_frames && --deep_names_[frames_.back().name] == 0) [[unlikely]] {
      deep_names_.erase(frames_.back().name);
    }
    frames_.pop_back();
  }

  Call pop(Nanos now_ns) {
    const Frame frame = frames_.back();
    pop_frame();
    const Nanos duration_ns = now_ns - frame.start_ns;
    if (!frames_.empty()) frames_.back().in_children_ns += duration_ns;
    return {frame.name,
            thread_,
            frame.start_ns,
            duration_ns,
            duration_ns - frame.in_children_ns,
            static_cast<std::uint32_t>(frames_.size()),
            frame.recursive,
            false};
  }

  void count(const Call& call) {
    ++calls_;
    (*summariser_)[call.name].add(call);
  }

  Ticks prepare_for(Ticks time);
  void open_chunk(Ticks time);
  void exit_at(Nanos now_ns, std::optional<Nanos> self_ns);
  void spell_out(Step step, const Call& call);

  ThreadId thread_;
  CallCollector& collector_;
  std::vector<Frame> frames_;
  std::unordered_map<NameId, std::uint32_t> deep_names_;

  Chunk chunk_;
  ByteWriter details_;
  Summariser* summariser_ = nullptr;
  std::size_t inherited_frames_ = 0;  // those that began before this chunk
  std::int64_t calls_ = 0;
  Nanos earliest_ns_ = 0;
  Ticks last_ticks_ = std::numeric_limits<Ticks>::min();
  Ticks chunk_limit_ticks_ = std::numeric_limits<Ticks>::min();
  std::uint64_t fixed_offset_ = 0;
};

}  // namespace cs::store
