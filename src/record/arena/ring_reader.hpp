// Reads one thread's ring into the session. The ring is untrusted: what makes no sense throws Garbage.
#pragma once

#include "record/arena/ring_tags.hpp"
#include "record/open_work.hpp"

namespace cs::record {

class RingReader {
 public:
  // Scopes nested deeper than this are not followed.
  static constexpr std::size_t max_depth = 1U << 17U;

  RingReader(RingContext& context, const layout::Slot& slot, ThreadId thread, std::uint32_t first_block);

  [[nodiscard]] const store::CallTrack& track() const { return track_; }
  OpenWork open_work();

  // Reads all that the thread has published, or up to an event or value that the sorter has no room for.
  void drain();
  // The time of that event or value, if it stopped at one.
  [[nodiscard]] std::optional<Nanos> unread_from_ns() const { return unread_from_ns_; }
  // Reads the tags of spans in all that it has published, unless this is the ring that `asker` is part of.
  void look_ahead(const RingTags& asker);

  // Gives the ring's last block back, and hands its open calls over as unnested ones.
  void finish();

 private:
  void read_block(std::uint32_t end);
  std::uint32_t read_plain(std::span<const std::uint64_t> words);
  void read_extended(std::uint64_t word, std::span<const std::uint64_t> payload);
  bool must_wait(std::uint64_t word, std::span<const std::uint64_t> payload);
  [[nodiscard]] bool is_on_another_clock(std::uint64_t start) const;
  void read_exit(NameId name, Ticks start, Ticks end, Ticks self);
  void add_unnested(NameId name, Ticks start, Ticks end, std::optional<Ticks> self);
  void read_span_begin(NameId name, Ticks start);
  void read_enter(OpenCourses::Key span, Nanos time_ns);
  void read_leave(OpenCourses::Key span, Nanos time_ns);
  void read_unmatched_end() const;
  void drop_folded(Ticks from);
  void abandon_innermost(bool ring_has_ended = false);

  // A begin or an end holds only the low bits of its time. The rest come from this, which is later than them
  // all.
  struct Horizon {
    Ticks ticks = 0;
    std::uint64_t raw = 0;

    [[nodiscard]] Ticks time_of(std::uint64_t word) const {
      constexpr std::uint64_t mask = (std::uint64_t{1} << CYCLESCOPE_TIME_BITS_) - 1;
      return ticks - static_cast<Ticks>((raw - (word >> layout::time_shift)) & mask);
    }
  };
  Ticks widen(std::uint64_t word) { return not_after_now(horizon_.time_of(word)); }
  Ticks not_after_now(Ticks time) {
    if (time <= latest_) [[likely]] {
      return time;
    }
    ++times_ahead_;
    return now_;
  }
  Ticks believable(Ticks stated);
  Nanos ns_of(Ticks stated);

  RingContext& context_;
  const layout::Slot& slot_;
  store::CallTrack& track_;
  RingTags tags_{context_, track_};
  std::vector<OpenStretch> stretches_;
  std::uint32_t position_;
  bool lost_its_stack_ = false;
  std::size_t allowed_words_ = 0;  // of events and values, before the sorter is asked again
  Nanos latest_event_ns_ = -1;
  std::optional<Nanos> unread_from_ns_;

  Ticks now_ = 0;
  Ticks latest_ = 0;  // allows for clocks that differ a little between CPUs
  Horizon horizon_;
  std::int64_t times_ahead_ = 0;
};

}  // namespace cs::record
