// The form of stack samples and waits in a session. Each blob has its own dictionary of texts, frames and
// stacks, so it can be dropped or copied by itself.
#pragma once

#include "model/waits.hpp"
#include "store/bytes.hpp"

namespace cs::store {

// A deeper stack keeps its innermost frames, and is cut short. A longer text keeps its start.
inline constexpr std::size_t most_frames = 1024;
inline constexpr std::size_t longest_stack_text = 2048;

// The time that a record stands for.
inline TimeRange extent_of(const StackSample& sample) {
  return {std::max<Nanos>(sample.time_ns - sample.weight_ns, 0), sample.time_ns};
}
inline TimeRange extent_of(const Wait& wait) { return wait.during; }

// These encode as many as fit in one blob, which is at least one, and leave the others in `rest`. No time may
// be negative.
Bytes encode_some(std::span<const StackSample>& rest);
Bytes encode_some(std::span<const Wait>& rest);

// Makes equal frames and equal stacks of different blobs one object, so that readers can compare pointers.
class StackPool {
 public:
  FrameRef frame(Frame frame);
  // Its frames are this pool's.
  StackRef stack(Stack stack);

 private:
  std::unordered_multimap<std::size_t, FrameRef> frames_;
  std::unordered_multimap<std::size_t, StackRef> stacks_;
};

// They throw Malformed.
std::vector<StackSample> decode_stack_samples(ByteView blob, StackPool& pool);
std::vector<Wait> decode_waits(ByteView blob, StackPool& pool);

}  // namespace cs::store
