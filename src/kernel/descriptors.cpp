#include "kernel/descriptors.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <netdb.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <filesystem>

namespace cs::kernel {
namespace {

// Empty if the socket has no such address.
std::string socket_address(int socket, decltype(&getpeername) get) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  if (get(socket, address, &size) != 0) return {};
  if (storage.ss_family == AF_UNIX) {
    const char* path = static_cast<const char*>(reinterpret_cast<const sockaddr_un*>(&storage)->sun_path);
    std::string name(path, std::max<std::size_t>(size, sizeof(sa_family_t)) - sizeof(sa_family_t));
    if (name.starts_with('\0')) name.front() = '@';
    return name.substr(0, name.find('\0'));
  }
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0)
    return {};
  return storage.ss_family == AF_INET6 ? fmt::format("[{}]:{}", host.data(), port.data())
                                       : fmt::format("{}:{}", host.data(), port.data());
}

}  // namespace

// Looking for the socket in /proc/net takes hundreds of times as long as borrowing it. A socket that the
// program closes meanwhile stays open until we let go, so each is borrowed only once.
std::string Descriptors::address_of(int fd, const std::string& link) {
  if (const auto known = addresses_.find(link); known != addresses_.end()) return known->second;
  if (!process_) process_ = FileDescriptor(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
  const FileDescriptor socket(static_cast<int>(syscall(SYS_pidfd_getfd, process_.get(), fd, 0)));
  struct stat file {};
  if (fstat(socket.get(), &file) != 0 || link != fmt::format("socket:[{}]", file.st_ino)) return link;

  int listens = 0;
  socklen_t size = sizeof listens;
  getsockopt(socket.get(), SOL_SOCKET, SO_ACCEPTCONN, &listens, &size);
  std::string address = socket_address(socket.get(), listens != 0 ? getsockname : getpeername);
  if (address.empty()) address = link;
  constexpr std::size_t most_known = 1024;
  if (addresses_.size() == most_known) addresses_.clear();
  return addresses_[link] = std::move(address);
}

OpenFile Descriptors::describe(pid_t tid, int fd) {
  const std::string path = fmt::format("/proc/{}/fd/{}", tid, fd);
  std::error_code ignored;
  std::string link = std::filesystem::read_symlink(path, ignored);
  if (link.starts_with("socket:")) return {OpenFile::Kind::socket, address_of(fd, link)};
  if (link.starts_with("pipe:")) return {OpenFile::Kind::pipe, std::move(link)};
  // The file system that the thread waits for may be one that hangs, so it is asked only what it has cached.
  struct statx file {};
  if (!link.starts_with('/') || statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, STATX_TYPE, &file) != 0)
    return {OpenFile::Kind::unknown, std::move(link)};
  return {S_ISFIFO(file.stx_mode)  ? OpenFile::Kind::pipe
          : S_ISCHR(file.stx_mode) ? OpenFile::Kind::device
                                   : OpenFile::Kind::stored,
          std::move(link)};
}

}  // namespace cs::kernel
