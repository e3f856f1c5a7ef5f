#include "symbols/guarded_mapping.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>

namespace cs::symbols {
namespace {

struct Guard {
  std::atomic<std::byte*> start;  // null while it is free
  std::atomic<std::size_t> size;
};
std::array<Guard, 1024> guards;
struct sigaction earlier_bus_action;
std::size_t guarded_page_size;

bool replace_lost_page(const void* address) {
  for (const Guard& guard : guards) {
    std::byte* const start = guard.start;
    const std::size_t offset =
        reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(start);
    if (start == nullptr || offset >= guard.size || start != guard.start) continue;
    // The later pages are lost too.
    const std::size_t page = offset - offset % guarded_page_size;
    return mmap(start + page, guard.size - page, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) != MAP_FAILED;
  }
  return false;
}

void on_bus_error(int signal, siginfo_t* info, void* /*context*/) {
  const int error = errno;
  const bool is_fault = info->si_code > 0;
  if (!is_fault || !replace_lost_page(info->si_addr)) {
    // A fault comes again by itself.
    sigaction(signal, &earlier_bus_action, nullptr);
    if (!is_fault) raise(signal);
  }
  errno = error;
}

void catch_bus_errors() {
  static std::once_flag once;
  std::call_once(once, [] {
    guarded_page_size = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    struct sigaction action {};
    action.sa_sigaction = on_bus_error;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGBUS, &action, &earlier_bus_action);
  });
  // A fault on a thread that blocks its signal ends the process.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGBUS);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

}  // namespace

GuardedMapping::GuardedMapping(const OpenFile& file) {
  catch_bus_errors();
  const std::size_t size = file.version().size;
  void* const start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file.fd(), 0);
  if (start == MAP_FAILED) return;
  for (; guard_ < guards.size(); ++guard_) {
    std::byte* none = nullptr;
    if (!guards[guard_].start.compare_exchange_strong(none, static_cast<std::byte*>(start))) continue;
    guards[guard_].size = size;
    bytes_ = {static_cast<std::byte*>(start), size};
    return;
  }
  munmap(start, size);
}

void GuardedMapping::release(std::size_t size) const {
  size = std::min(size, bytes_.size());
  madvise(bytes_.data(), size - size % guarded_page_size, MADV_DONTNEED);
}

GuardedMapping::~GuardedMapping() {
  if (bytes_.empty()) return;
  guards[guard_].size = 0;
  guards[guard_].start = nullptr;
  munmap(bytes_.data(), bytes_.size());
}

}  // namespace cs::symbols
