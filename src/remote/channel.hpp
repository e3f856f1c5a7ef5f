// Messages to and from the other machine, over two descriptors. Sending never blocks.
#pragma once

#include "base/time.hpp"
#include "remote/frames.hpp"

#include <poll.h>

namespace cs::remote {

class Channel {
 public:
  // It makes the descriptors non-blocking, and does not own them.
  Channel(int input_fd, int output_fd);

  void send(const Message& message);
  // Whether all that was sent has been handed to the kernel.
  [[nodiscard]] bool is_drained() const { return !has_new_ && written_bytes_ == unwritten_.size(); }

  // Writes and reads what it can. It waits for either to be possible, for any of `others`, or for
  // `most_ns`. Returns false once the other side has gone.
  bool exchange(Nanos most_ns, std::span<const pollfd> others = {});
  // The next of the messages that `exchange` has read. Throws Malformed.
  std::optional<Message> next() { return reader_.next(); }

  [[nodiscard]] std::int64_t received_bytes() const { return received_bytes_; }

 private:
  int input_fd_;
  int output_fd_;
  FrameWriter writer_;
  FrameReader reader_;
  bool has_new_ = false;
  Bytes unwritten_;
  std::size_t written_bytes_ = 0;
  Bytes buffer_ = Bytes(1 << 16);
  std::int64_t received_bytes_ = 0;
};

}  // namespace cs::remote
