#include "record/watch/look.hpp"

#include "record/watch/gil.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <climits>

namespace cs::record {
namespace {

using Idle = WaitSite::Idle;

// What a system call does, as far as that matters here. Those from `read` on take a descriptor first.
enum class Purpose : std::uint8_t {
  other,
  futex,
  sleep,
  await_signal,
  await_events,
  poll,
  select,
  await_child,
  use_path,
  use_path_at,
  sync_memory,
  read,
  write,
  sync,
  accept,
  use_socket,
  use_file,
};

Purpose purpose_of(std::string_view system_call) {
  static const std::unordered_map<std::string_view, Purpose> purposes = [] {
    std::unordered_map<std::string_view, Purpose> all;
    const auto add = [&all](Purpose purpose, std::initializer_list<std::string_view> names) {
      for (const std::string_view name : names) all[name] = purpose;
    };
    add(Purpose::futex, {"futex"});
    add(Purpose::sleep, {"nanosleep", "clock_nanosleep"});
    add(Purpose::await_signal, {"pause", "rt_sigsuspend", "rt_sigtimedwait"});
    add(Purpose::await_events, {"epoll_wait", "epoll_pwait", "epoll_pwait2"});
    add(Purpose::poll, {"poll", "ppoll"});
    add(Purpose::select, {"select", "pselect6"});
    add(Purpose::await_child, {"wait4", "waitid", "vfork"});
    add(Purpose::use_path,
        {"open", "creat", "stat", "lstat", "unlink", "rename", "mkdir", "truncate", "execve"});
    add(Purpose::use_path_at,
        {"openat", "openat2", "newfstatat", "statx", "unlinkat", "renameat", "renameat2", "mkdirat"});
    add(Purpose::sync_memory, {"sync", "msync"});
    add(Purpose::read, {"read", "readv", "pread64", "preadv", "preadv2", "getdents64", "readahead"});
    add(Purpose::write,
        {"write", "writev", "pwrite64", "pwritev", "pwritev2", "sendfile", "fallocate", "ftruncate"});
    add(Purpose::sync, {"fsync", "fdatasync", "sync_file_range", "syncfs"});
    add(Purpose::accept, {"accept", "accept4"});
    add(Purpose::use_socket, {"connect", "recvfrom", "recvmsg", "recvmmsg", "sendto", "sendmsg", "sendmmsg"});
    add(Purpose::use_file, {"flock", "fcntl", "ioctl", "splice", "copy_file_range"});
    return all;
  }();
  const auto known = purposes.find(system_call);
  return known == purposes.end() ? Purpose::other : known->second;
}

class Looker {
 public:
  Looker(pid_t tid, const kernel::BlockedAt& at, WatchedProcess& process, Nanos now_ns)
      : tid_(tid), process_(process), space_(process.space(tid, now_ns)), memory_(tid), look_{.at = at} {}

  Look run(Namer& namer) {
    const kernel::BlockedAt& at = look_.at;
    symbols::RawStack stack =
        symbols::unwind(space_, symbols::Registers::from_pc_and_sp(at.pc, at.sp), memory_);
    look_.site.key = stack.hash();
    if (at.system_call) {
      awaited().system_call = kernel::system_call_name(*at.system_call);
      const Purpose purpose = purpose_of(awaited().system_call);
      purpose == Purpose::futex  ? describe_futex(stack, namer)
      : purpose >= Purpose::read ? describe_descriptor(purpose)
                                 : describe_other(purpose);
    } else if (kernel::ThreadFiles(tid_, tid_).is_stopped()) {
      awaited().system_call = "stopped";
    } else {
      set(WaitKind::page_in, Idle::never);
    }
    look_.stack = namer.name(std::move(stack));
    return std::move(look_);
  }

 private:
  Awaited& awaited() { return look_.wait.awaited; }
  [[nodiscard]] std::uint64_t argument(std::size_t index) const { return look_.at.arguments.at(index); }

  void set(WaitKind kind, Idle idle) {
    look_.site.kind = awaited().kind = kind;
    look_.site.idle = idle;
  }

  void describe_futex(const symbols::RawStack& stack, Namer& namer) {
    Lock& lock =
        look_.lock.emplace(Lock::awaited_by(look_.at, symbols::c_library_functions(space_, stack, memory_)));
    look_.wait.has_timeout = argument(3) != 0;
    if (lock.kind == WaitKind::condition && is_of_gil(space_, lock.address)) {
      lock.kind = WaitKind::gil;
      return set(WaitKind::gil, Idle::never);
    }
    set(lock.kind,
        lock.kind == WaitKind::mutex || lock.kind == WaitKind::rwlock ? Idle::never : Idle::if_usual);
    if (lock.kind == WaitKind::join) return;
    awaited().object = fmt::format("{:#x}", lock.address);
    if (const std::optional<symbols::Address> variable = space_.variable_at(lock.address))
      look_.variable = namer.name(*variable);
  }

  void describe_descriptor(Purpose purpose) {
    using Kind = kernel::OpenFile::Kind;
    kernel::OpenFile file = process_.descriptors.describe(tid_, static_cast<int>(argument(0)));
    awaited().object = std::move(file.name);
    const bool moves_bytes = purpose == Purpose::read || purpose == Purpose::write;
    look_.may_block_again = purpose == Purpose::sync || purpose == Purpose::write ||
                            (purpose == Purpose::read && file.kind == Kind::stored);
    const Idle idle = purpose == Purpose::accept                              ? Idle::always
                      : purpose == Purpose::sync || file.kind == Kind::stored ? Idle::never
                                                                              : Idle::if_usual;
    set(purpose == Purpose::sync ? WaitKind::file_sync
        : purpose == Purpose::accept || purpose == Purpose::use_socket || file.kind == Kind::socket
            ? WaitKind::socket
        : file.kind == Kind::pipe                    ? WaitKind::pipe
        : !moves_bytes || file.kind == Kind::unknown ? WaitKind::system_call
        : purpose == Purpose::read                   ? WaitKind::file_read
                                                     : WaitKind::file_write,
        idle);
  }

  // To poll one socket or pipe is to read it with a timeout, and so may be a wait for an answer.
  void describe_poll() {
    set(WaitKind::poll, Idle::if_usual);
    const auto only = argument(1) == 1 ? memory_.value_at<pollfd>(argument(0)) : std::nullopt;
    if (!only) return;
    kernel::OpenFile file = process_.descriptors.describe(tid_, only->fd);
    awaited().object = std::move(file.name);
    if (file.kind == kernel::OpenFile::Kind::socket) look_.site.kind = WaitKind::socket;
    if (file.kind == kernel::OpenFile::Kind::pipe) look_.site.kind = WaitKind::pipe;
  }

  void describe_other(Purpose purpose) {
    switch (purpose) {
      case Purpose::sleep: return set(WaitKind::sleep, Idle::if_usual);
      case Purpose::await_signal: return set(WaitKind::system_call, Idle::always);
      case Purpose::await_events: return set(WaitKind::poll, Idle::always);
      case Purpose::await_child: return set(WaitKind::child, Idle::if_usual);
      case Purpose::sync_memory: return set(WaitKind::file_sync, Idle::never);
      case Purpose::select: return set(argument(0) == 0 ? WaitKind::sleep : WaitKind::poll, Idle::if_usual);
      case Purpose::poll: return describe_poll();
      case Purpose::use_path:
      case Purpose::use_path_at:
        awaited().object = text_at(argument(purpose == Purpose::use_path ? 0 : 1));
        return set(WaitKind::system_call, Idle::never);
      default: return set(WaitKind::system_call, Idle::if_usual);
    }
  }

  std::string text_at(std::uint64_t address) {
    std::string text;
    while (const char letter = text.size() < PATH_MAX ? memory_.value_at<char>(address++).value_or(0) : '\0')
      text += letter;
    return text;
  }

  pid_t tid_;
  WatchedProcess& process_;
  symbols::AddressSpace& space_;
  LiveMemory memory_;
  Look look_;
};

}  // namespace

Look look_at(pid_t tid, const kernel::BlockedAt& at, WatchedProcess& process, Namer& namer, Nanos now_ns) {
  return Looker(tid, at, process, now_ns).run(namer);
}

}  // namespace cs::record
