// A preloaded library that makes this machine look like another.
//
// A file or folder under $STAND_IN_ROOT takes the place of the machine's own. $STAND_IN_KERNEL is one of:
//   intel    A hybrid CPU. CPU 0 is of the type cpu_core, and CPU 1 of cpu_atom, which has no cache events.
//   starved  The same, but the events of cpu_atom never get a register.
//   arm      The same with the PMUs 8 and 9. They take no generic events, and must be told to exclude guests.
//   debian   Every perf event is refused.
//
// A hardware event becomes a count of the page faults on its type's CPU. The real kernel then keeps it
// enabled throughout and running only there, as it does on a hybrid CPU.
#undef _FORTIFY_SOURCE

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <string>

namespace {

constexpr int registers = 4;

struct Descriptor {
  int leader = 0;   // 0 unless it is a hardware event
  int members = 0;  // of the group that it leads
  bool counts_all_of_cpu_1 = false;
  bool is_starved = false;
};
std::array<Descriptor, 1 << 16> descriptors;

Descriptor& descriptor(long fd) {
  return descriptors.at(fd > 0 && fd < long{descriptors.size()} ? static_cast<std::size_t>(fd) : 0);
}

template <typename Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string redirected(const char* path) {
  const std::string other = setting("STAND_IN_ROOT") + path;
  const bool is_the_kernels = std::string(path).find("/proc/") == 0 || std::string(path).find("/sys/") == 0;
  return is_the_kernels && access(other.c_str(), F_OK) == 0 ? other : path;
}

bool file_is(const char* path, const std::string& text) {
  std::array<char, 64> buffer{};
  const int fd = open(path, O_RDONLY | O_CLOEXEC);
  const bool was_read = pread(fd, buffer.data(), buffer.size() - 1, 0) > 0;
  close(fd);
  return was_read && buffer.data() == text;
}

long refuse(int error) {
  errno = error;
  return -1;
}

long open_event(perf_event_attr attributes, int tid, int cpu, int leader, long flags) {
  const std::string kernel = setting("STAND_IN_KERNEL");
  if (kernel == "debian") return refuse(EACCES);
  const bool is_hardware = attributes.type != PERF_TYPE_SOFTWARE && !kernel.empty();
  if (is_hardware) {
    const bool is_generic = attributes.type == PERF_TYPE_HARDWARE || attributes.type == PERF_TYPE_HW_CACHE;
    const auto named = is_generic ? attributes.config >> 32U : attributes.type;
    const auto pmu = named == 0 ? 4 : named;
    if (kernel == "arm" ? is_generic || (pmu != 8 && pmu != 9) : pmu != 4 && pmu != 10) return refuse(ENOENT);
    if (pmu == 10 && attributes.type == PERF_TYPE_HW_CACHE) return refuse(ENOENT);
    if (kernel == "arm" && attributes.exclude_guest == 0) return refuse(EOPNOTSUPP);
    if (descriptor(leader).members >= registers) return refuse(EINVAL);
    cpu = pmu == 4 || pmu == 8 ? 0 : 1;
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_PAGE_FAULTS;
    attributes.config1 = 0;
  }
  const bool is_starved = is_hardware && kernel == "starved" && cpu == 1;
  if (is_starved) {
    attributes.disabled = 1;
    attributes.enable_on_exec = 0;
  }
  const long fd = real<long(long, ...)>("syscall")(SYS_perf_event_open, &attributes, tid, cpu, leader, flags);
  if (fd < 0) return fd;
  descriptor(fd) = {is_hardware ? (leader < 0 ? static_cast<int>(fd) : leader) : 0, 0, tid < 0 && cpu == 1,
                    is_starved};
  if (is_hardware) ++descriptor(descriptor(fd).leader).members;
  return fd;
}

template <std::size_t count>
std::array<long, count> words_in(std::va_list list) {
  std::array<long, count> words{};
  for (long& word : words) word = va_arg(list, long);
  return words;
}

}  // namespace

// NOLINTBEGIN: these have the C library's names and forms.
#define TAKE_WORDS(count, last)             \
  std::va_list list;                        \
  va_start(list, last);                     \
  const auto words = words_in<count>(list); \
  va_end(list)

extern "C" long syscall(long number, ...) noexcept {
  TAKE_WORDS(6, number);
  if (number == SYS_perf_event_open) {
    return open_event(*reinterpret_cast<const perf_event_attr*>(words[0]), static_cast<int>(words[1]),
                      static_cast<int>(words[2]), static_cast<int>(words[3]), words[4]);
  }
  return real<long(long, ...)>("syscall")(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

extern "C" int open(const char* path, int flags, ...) {
  TAKE_WORDS(1, flags);
  return real<int(const char*, int, ...)>("open")(redirected(path).c_str(), flags, words[0]);
}

extern "C" int openat(int folder, const char* path, int flags, ...) {
  TAKE_WORDS(1, flags);
  return real<int(int, const char*, int, ...)>("openat")(folder, redirected(path).c_str(), flags, words[0]);
}

extern "C" DIR* opendir(const char* path) {
  return real<DIR*(const char*)>("opendir")(redirected(path).c_str());
}

// The probe moves its descriptors to higher numbers.
extern "C" int fcntl(int fd, int command, ...) {
  TAKE_WORDS(1, command);
  const int result = real<int(int, int, ...)>("fcntl")(fd, command, words[0]);
  if (command == F_DUPFD_CLOEXEC && result > 0) {
    descriptor(result) = descriptor(fd);
    if (descriptor(fd).leader == fd) descriptor(result).leader = result;
    if (descriptor(fd).leader != 0 && descriptor(fd).leader != fd)
      ++descriptor(descriptor(fd).leader).members;
  }
  return result;
}

extern "C" int close(int fd) {
  if (descriptor(fd).leader != 0) --descriptor(descriptor(fd).leader).members;
  descriptor(fd) = {};
  return real<int(int)>("close")(fd);
}

// A group that needs the watchdog's register never runs.
extern "C" int ioctl(int fd, unsigned long request, ...) noexcept {
  TAKE_WORDS(1, request);
  if (request == PERF_EVENT_IOC_ENABLE && descriptor(fd).is_starved) return 0;
  if (request == PERF_EVENT_IOC_ENABLE && descriptor(fd).members == registers &&
      file_is("/proc/sys/kernel/nmi_watchdog", "1"))
    return 0;
  return real<int(int, unsigned long, ...)>("ioctl")(fd, request, words[0]);
}

// The events of a CPU that goes offline stop for good.
extern "C" ssize_t read(int fd, void* buffer, std::size_t size) {
  if (descriptor(fd).counts_all_of_cpu_1 && file_is("/sys/devices/system/cpu/online", "0"))
    ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
  return real<ssize_t(int, void*, std::size_t)>("read")(fd, buffer, size);
}
// NOLINTEND
