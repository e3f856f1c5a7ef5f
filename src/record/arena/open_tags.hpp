// Holds the tags of calls that have not ended. A tag comes while its call is open, and is stored with its
// end.
#pragma once

#include "store/tag_writer.hpp"

namespace cs::record {

// What the rings of one arena share: the tags of calls that are on no thread's stack, and one limit on
// memory.
class OpenTags {
 public:
  using List = std::vector<store::KeyedTag>;

  explicit OpenTags(store::TagWriter& writer) : writer_(writer) {}

  [[nodiscard]] store::TagWriter& writer() const { return writer_; }

  // A list is filled with `set`, and emptied with one of the other three.
  void set(List& list, store::KeyedTag tag);
  void give(List& list, store::CallTrack& track);
  void lose(List& list);
  // The tags of a scope that has left its thread's stack wait here for its end.
  void park(List& list, NameId name, store::Ticks start);
  void give_parked(NameId name, store::Ticks start, store::CallTrack& track);

  // A span's start and serial.
  using SpanKey = std::pair<store::Ticks, std::uint32_t>;
  // Threads take turns with a span, so its tags may be read in any order. `index` is the order in which they
  // were set. `tag` is empty for one that has been counted as lost.
  void add_to_span(SpanKey span, std::uint32_t index, std::optional<store::KeyedTag> tag);
  [[nodiscard]] bool has_all_of_span(SpanKey span, std::uint32_t count) const;
  void give_span(SpanKey span, store::CallTrack& track);

  // Their calls will not be seen to end, which is counted already.
  void forget_all();

 private:
  struct OfSpan {
    List list;
    std::vector<std::pair<store::TagKey, std::uint32_t>> indexes;
    std::uint32_t seen = 0;
  };

  void release(List& list);
  template <typename Key, typename Held>
  void make_room(std::map<Key, Held>& waiting, auto list_of);

  store::TagWriter& writer_;
  std::size_t held_bytes_ = 0;
  std::map<std::pair<store::Ticks, NameId>, List> parked_;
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
