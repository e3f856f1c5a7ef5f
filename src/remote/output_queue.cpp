#include "remote/output_queue.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

namespace cs::remote {

void OutputQueue::add(Output output, std::string text) {
  if (fd_of(output) >= 0) pieces_.push_back({output, std::move(text)});
}

// The descriptors are shared with other processes, and so stay blocking. One that is ready takes PIPE_BUF
// bytes.
std::optional<Output> OutputQueue::write_some() {
  for (pollfd next = awaited(); poll(&next, 1, 0) > 0; next = awaited()) {
    const Output output = pieces_.front().output;
    const std::string_view rest = std::string_view(pieces_.front().text).substr(written_bytes_);
    const ssize_t count = write(next.fd, rest.data(), std::min<std::size_t>(rest.size(), PIPE_BUF));
    if (count < 0 && errno == EAGAIN) break;
    if (count < 0) {
      fds_.at(static_cast<std::size_t>(output)) = -1;
      std::erase_if(pieces_, [output](const Piece& piece) { return piece.output == output; });
      written_bytes_ = 0;
      return output;
    }
    written_bytes_ += static_cast<std::size_t>(count);
    if (count < std::ssize(rest)) continue;
    pieces_.pop_front();
    written_bytes_ = 0;
  }
  return std::nullopt;
}

}  // namespace cs::remote
