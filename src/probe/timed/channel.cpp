// SPDX-License-Identifier: MIT
#include "channel.hpp"

#include "state.hpp"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <cerrno>
#include <cstring>

namespace cyclescope::timed {
namespace {

struct Recorder {
  sockaddr_un address;
  std::size_t address_bytes;
  std::uint64_t user;
  std::uint64_t token;
  bool is_stuck;  // it has kept the program waiting once, and is not asked again
} recorder;

// Analysing the largest programs takes several seconds.
constexpr timeval patience{30, 0};

const char* read_number(const char* text, std::uint64_t& number) {
  for (; *text >= '0' && *text <= '9'; ++text) number = number * 10 + static_cast<std::uint64_t>(*text - '0');
  return text;
}

}  // namespace

bool Channel::locate(const char* locator) {
  recorder.address.sun_family = AF_UNIX;
  std::size_t size = 1;
  for (; *locator != ':'; ++locator) {
    if (*locator == '\0' || size == sizeof recorder.address.sun_path) return false;
    recorder.address.sun_path[size++] = *locator;
  }
  recorder.address_bytes = offsetof(sockaddr_un, sun_path) + size;
  locator = read_number(locator + 1, recorder.user);
  return *locator == ':' && *read_number(locator + 1, recorder.token) == '\0';
}

std::uint64_t Channel::token() { return recorder.token; }

Channel::Channel() {
  if (recorder.is_stuck) return;
  fd_ = system_call(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    system_call(SYS_setsockopt, fd_, SOL_SOCKET, option, &patience, sizeof patience);
  // A plan is code, and anyone may take the socket's name once the recorder has gone.
  ucred peer{};
  socklen_t size = sizeof peer;
  if (const long result = system_call(SYS_connect, fd_, &recorder.address, recorder.address_bytes);
      result != 0 || system_call(SYS_getsockopt, fd_, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
      peer.uid != recorder.user)
    fail(result);
}

Channel::~Channel() { close(); }

void Channel::close() {
  if (fd_ >= 0) system_call(SYS_close, fd_);
  fd_ = -1;
}

bool Channel::fail(long result) {
  if (result == -EAGAIN) recorder.is_stuck = true;
  close();
  return false;
}

bool Channel::send(const void* bytes, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const long sent = system_call(SYS_sendto, fd_, address_of(bytes) + done, size - done, MSG_NOSIGNAL);
    if (sent == -EINTR) continue;
    if (sent <= 0) return fail(sent);
    done += static_cast<std::size_t>(sent);
  }
  return true;
}

bool Channel::receive(void* bytes, std::size_t size, int* descriptor) {
  for (std::size_t done = 0; done < size;) {
    iovec rest{static_cast<char*>(bytes) + done, size - done};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr message{nullptr, 0, &rest, 1, control.data(), descriptor == nullptr ? 0 : control.size(), 0};
    const long received = system_call(SYS_recvmsg, fd_, &message, MSG_CMSG_CLOEXEC);
    if (received == -EINTR) continue;
    if (received <= 0) return fail(received);
    if (const cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr && descriptor != nullptr)
      std::memcpy(descriptor, CMSG_DATA(header), sizeof *descriptor);
    done += static_cast<std::size_t>(received);
  }
  return true;
}

}  // namespace cyclescope::timed
