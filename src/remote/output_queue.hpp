// What a command on another machine has printed, on its way to our own outputs. Those may be slow or blocked,
// as under a pager, and the link must go on meanwhile.
#pragma once

#include <poll.h>

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>

namespace cs::remote {

enum class Output : std::uint8_t { standard, error };

class OutputQueue {
 public:
  OutputQueue(int standard_fd, int error_fd) : fds_{standard_fd, error_fd} {}

  void add(Output output, std::string text);
  [[nodiscard]] bool empty() const { return pieces_.empty(); }

  // Writes what it can without waiting. Returns an output whose reader has just been found to be gone.
  std::optional<Output> write_some();
  // It is ready when `write_some` can go on.
  [[nodiscard]] pollfd awaited() const { return {empty() ? -1 : fd_of(pieces_.front().output), POLLOUT, 0}; }

 private:
  struct Piece {
    Output output{};
    std::string text;
  };

  [[nodiscard]] int fd_of(Output output) const { return fds_.at(static_cast<std::size_t>(output)); }

  std::array<int, 2> fds_;  // -1 once closed
  std::deque<Piece> pieces_;
  std::size_t written_bytes_ = 0;  // of the first piece
};

}  // namespace cs::remote
