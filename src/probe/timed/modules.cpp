// SPDX-License-Identifier: MIT
//
// Has each module patched as the loader maps it, before any of its code has run.
#include "own_work.hpp"
#include "patcher.hpp"

#include <cpuid.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace cyclescope::timed {
namespace {

struct Loaded {
  const void* headers;
  const char* name;
  std::uintptr_t bias;
  std::uintptr_t code;
  Region extent;
  Region patches;
  bool is_listed;
};

// The loader's lock is held whenever these are used. New modules are added at the end.
std::array<Loaded, plan::max_modules> loaded;
std::uint32_t loaded_count;

int note_module(dl_phdr_info* info, std::size_t /*size*/, void* /*unused*/) {
  for (std::uint32_t index = 0; index < loaded_count; ++index) {
    if (loaded[index].headers != info->dlpi_phdr || loaded[index].bias != info->dlpi_addr) continue;
    loaded[index].is_listed = true;
    return 0;
  }
  if (loaded_count == loaded.size()) {
    count_loss(plan::Loss::unplanned_modules);
    return 0;
  }
  Loaded& module = loaded[loaded_count++];
  module = {info->dlpi_phdr, info->dlpi_name, info->dlpi_addr, 0, {UINTPTR_MAX, 0}, {}, true};
  for (int index = 0; index < info->dlpi_phnum; ++index) {
    const ElfW(Phdr)& segment = info->dlpi_phdr[index];
    if (segment.p_type != PT_LOAD) continue;
    const std::uintptr_t start = module.bias + segment.p_vaddr;
    module.extent = {std::min(module.extent.start, start),
                     std::max(module.extent.end, start + segment.p_memsz)};
    if ((segment.p_flags & PF_X) != 0 && module.code == 0) module.code = start;
  }
  return 0;
}

plan::Module describe(const Loaded& module) {
  const char* path = *module.name != '\0' ? module.name : pointer_to<const char>(getauxval(AT_EXECFN));
  const std::string_view whole = path == nullptr ? "" : path;
  plan::Module described{module.code, {}};
  const std::size_t start = whole.rfind('/') + 1;
  std::copy_n(whole.data() + start, std::min(whole.size() - start, described.name.size() - 1),
              described.name.data());
  return described;
}

bool has_shadow_stack() {
  std::uint64_t pointer = 0;
  asm volatile("rdsspq %0" : "+r"(pointer));  // It does nothing where there is none.
  return pointer != 0;
}

void keep_tally(int fd) {
  if (fd < 0) return;
  if (process.tally == nullptr) {
    const long start =
        system_call(SYS_mmap, 0, sizeof(plan::Tally), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (start > 0) process.tally = pointer_to<plan::Tally>(static_cast<std::uintptr_t>(start));
  }
  system_call(SYS_close, fd);
}

enum class Moment : std::uint8_t { before_constructors, among_constructors, on_loading };

void patch_from(std::uint32_t first, Moment moment) {
  Channel channel;
  const plan::Request request{Channel::token(), plan::version, loaded_count - first, has_shadow_stack(),
                              moment == Moment::among_constructors && __libc_single_threaded == 0};
  channel.send(&request, sizeof request);
  for (std::uint32_t index = first; index < loaded_count; ++index) {
    const plan::Module module = describe(loaded[index]);
    channel.send(&module, sizeof module);
  }
  plan::Reply reply{};
  int tally = -1;
  if (!channel.receive(&reply, sizeof reply, &tally))
    return count_loss(plan::Loss::unplanned_modules, request.modules);
  keep_tally(tally);
  process.is_stopped = reply == plan::Reply::stop;
  for (std::uint32_t index = first; index < loaded_count && !process.is_stopped; ++index) {
    Loaded& module = loaded[index];
    module.patches = patch_module(channel, module.bias, module.extent, moment == Moment::before_constructors);
  }
}

void follow(Moment moment) {
  if (process.is_stopped) return;
  const OwnWork own_work;
  const std::uint32_t known = loaded_count;
  for (std::uint32_t index = 0; index < known; ++index) loaded[index].is_listed = false;
  dl_iterate_phdr(note_module, nullptr);
  if (loaded_count > known) patch_from(known, moment);
  std::uint32_t kept = 0;
  for (std::uint32_t index = 0; index < loaded_count; ++index) {
    // Another thread may fork at any moment, and its child must not find a module twice.
    const Loaded module = std::exchange(loaded[index], {});
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (module.is_listed) {
      loaded[kept++] = module;
    } else {
      unmap(module.patches);
    }
  }
  loaded_count = kept;
}

// What fxsave needs, or xsave for everything up to AVX-512.
std::uint64_t vector_bytes() {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  __cpuid(1, eax, ebx, ecx, edx);
  if ((ecx & bit_OSXSAVE) == 0) return 512;
  unsigned bytes = 576;
  for (const unsigned component : {2U, 7U}) {
    __cpuid_count(0xd, component, eax, ebx, ecx, edx);
    bytes = std::max(bytes, ebx + eax);
  }
  return bytes;
}

// The library is linked to be initialised first, even before the C library, so that it sees the calls of
// other modules' constructors, and patches before they can start threads.
__attribute__((constructor)) void start(int /*count*/, char** arguments, char** environment) {
  const bool is_first = environ == nullptr;
  if (is_first) environ = environment;
  const char* locator = secure_getenv(plan::locator_variable);
  if (locator == nullptr || !Channel::locate(locator) ||
      system_call(SYS_madvise, &since_fork, sizeof since_fork, MADV_WIPEONFORK) != 0)
    return;
  since_fork.pid = static_cast<int>(system_call(SYS_getpid));
  cyclescope_timed_vector_bytes = vector_bytes();
  rlimit stack{};
  system_call(SYS_getrlimit, RLIMIT_STACK, &stack);
  process.stack_bytes = std::min<rlim_t>(stack.rlim_cur, 64U << 20U);
  process.main_stack_top = address_of(arguments);
  process.main_thread = thread_pointer();
  follow(is_first ? Moment::before_constructors : Moment::among_constructors);
}

}  // namespace

void follow_modules() { follow(Moment::on_loading); }

}  // namespace cyclescope::timed
