#include "remote/channel.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace cs::remote {

Channel::Channel(int input_fd, int output_fd) : input_fd_(input_fd), output_fd_(output_fd) {
  for (const int fd : {input_fd, output_fd}) fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
}

void Channel::send(const Message& message) {
  writer_.add(message);
  has_new_ = true;
}

bool Channel::exchange(Nanos most_ns, std::span<const pollfd> others) {
  if (has_new_ && written_bytes_ == unwritten_.size()) {
    unwritten_ = writer_.take();
    written_bytes_ = 0;
    has_new_ = false;
  }
  std::vector<pollfd> fds{{input_fd_, POLLIN, 0}, {is_drained() ? -1 : output_fd_, POLLOUT, 0}};
  fds.insert(fds.end(), others.begin(), others.end());
  poll(fds.data(), fds.size(), static_cast<int>(most_ns / millisecond));
  const auto may_try_again = [] { return errno == EAGAIN || errno == EINTR; };
  if (fds[1].revents != 0) {
    const ssize_t count =
        write(output_fd_, unwritten_.data() + written_bytes_, unwritten_.size() - written_bytes_);
    if (count < 0 && !may_try_again()) return false;
    written_bytes_ += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  }
  if (fds[0].revents == 0) return true;
  const ssize_t count = read(input_fd_, buffer_.data(), buffer_.size());
  if (count <= 0) return count < 0 && may_try_again();
  reader_.add(ByteView(buffer_).first(static_cast<std::size_t>(count)));
  received_bytes_ += count;
  return true;
}

}  // namespace cs::remote
