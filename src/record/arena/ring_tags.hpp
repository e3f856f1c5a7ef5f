// Reads the tags in one thread's ring, and follows its calls to give each its own.
#pragma once

#include "record/arena/ring_context.hpp"

namespace cs::record {

// The functions that read throw Garbage.
class RingTags {
 public:
  using Payload = std::span<const std::uint64_t>;

  RingTags(RingContext& context, store::CallTrack& track)
      : context_(context), track_(track), stack_(context.tags) {}

  // How many calls deep the innermost tagged call is, or 0. Its end must come through `note_end`.
  [[nodiscard]] std::size_t depth() const { return stack_.depth(); }

  void read_tag(std::uint64_t word, Payload payload);
  void read_refused_tag(std::uint64_t word);
  void read_span_tag(std::uint64_t word, Payload payload);
  // Reads the tags of spans between two positions, before the rest of the records there are read.
  void look_ahead(std::uint32_t position, std::uint32_t end);
  // Unless tags that were looked at are still to be read, the next look starts from where the reading
  // stopped.
  void note_stopped_reading() {
    if (span_tags_ahead_ == 0) looked_until_.reset();
  }

  // The innermost call has just ended.
  void note_end() {
    if (OpenTags::List* tags = stack_.leave(track_.frames().size() + 1)) context_.tags.give(*tags, track_);
  }
  // These come just before the innermost call leaves the stack without ending. It was folded, or goes on
  // unnested, or its ring has ended. In the last case its tags are a loss only if it ends after all, so this
  // returns how many.
  void note_folded();
  void note_unnested();
  std::size_t note_left_open();
  // A span has just ended.
  void note_span_end(Ticks start, layout::SpanTags tags);

 private:
  std::optional<store::KeyedTag> decode(std::uint64_t word, Payload value);
  void take_span_tag(std::uint64_t word, Payload payload);
  bool scopes_overlap();

  RingContext& context_;
  store::CallTrack& track_;
  StackTags stack_;
  std::vector<std::pair<NameId, Ticks>> unnested_;  // scopes that left the stack while open, the latest last
  std::size_t span_tags_ahead_ = 0;                 // that have been read already
  std::optional<std::uint32_t> looked_until_;
};

}  // namespace cs::record
