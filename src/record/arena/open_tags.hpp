// Holds the tags of calls that have not ended. A tag comes while its call is open, and is stored with its
// end.
#pragma once

#include "store/tag_writer.hpp"

namespace cs::record {

// What the rings of one arena share: the tags of spans, and one limit on
// memory.
class OpenTags {
 public:
  using List = std::vector<store::KeyedTag>;

  explicit OpenTags(store::TagWriter& writer) : writer_(writer) {}

  [[nodiscard]] store::TagWriter& writer() const { return writer_; }

  // A list is filled with `set`, and emptied with `give`, `lose` or `release`.
  void set(List& list, store::KeyedTag tag);
  void give(List& list, store::CallTrack& track);
  // Counts them as lost: all, or only the one with this key.
  void lose(List& list, std::optional<store::TagKey> only = {});
  void release(List& list);

  // A span's start and serial.
  using SpanKey = std::pair<store::Ticks, std::uint32_t>;
  // Threads take turns with a span, so its tags may be read in any order. `index` is the order in which they
  // were set. `tag` is empty for one that has been counted as lost.
  void add_to_span(SpanKey span, std::uint32_t index, std::optional<store::KeyedTag> tag);
  [[nodiscard]] bool has_all_of_span(SpanKey span, std::uint32_t count) const;
  // With fewer than `count`, any of them might be out of date, so all are lost.
  void give_span(SpanKey span, std::uint32_t count, store::CallTrack& track);

  // Their calls will not be seen to end, which is counted already.
  void forget_all();

 private:
  struct OfSpan {
    List list;
    std::vector<std::pair<store::TagKey, std::uint32_t>> indexes;
    std::uint32_t seen = 0;
  };

  store::TagWriter& writer_;
  std::size_t held_bytes_ = 0;
  std::map<SpanKey, OfSpan> spans_;
};

// The tags of the calls on one thread's stack.
class StackTags {
 public:
  explicit StackTags(OpenTags& all) : all_(all) {}

  // How many calls deep the innermost tagged call is, or 0.
  [[nodiscard]] std::size_t depth() const { return used_ == 0 ? 0 : calls_[used_ - 1].depth; }

  // `depth` is that of the innermost call, counted from 1.
  void set(std::size_t depth, store::KeyedTag tag) {
    if (this->depth() != depth) {
      if (used_ == calls_.size()) calls_.emplace_back();
      calls_[used_++].depth = depth;
    }
    all_.set(calls_[used_ - 1].list, std::move(tag));
  }
  // The call at `depth` has left the stack. Returns its tags, which the caller empties, or null.
  OpenTags::List* leave(std::size_t depth) {
    return this->depth() == depth && used_ > 0 ? &calls_[--used_].list : nullptr;
  }
  void lose_everywhere(std::optional<store::TagKey> only) {
    for (TaggedCall& call : std::span(calls_).first(used_)) all_.lose(call.list, only);
  }

 private:
  struct TaggedCall {
    std::size_t depth = 0;
    OpenTags::List list;
  };

  OpenTags& all_;
  std::vector<TaggedCall> calls_;  // those from `used_` on are kept for their memory
  std::size_t used_ = 0;
};

}  // namespace cs::record
