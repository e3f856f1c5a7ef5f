// SPDX-License-Identifier: MIT
#include "patcher.hpp"

#include "../core/names.hpp"
#include "../core/process.hpp"
#include "state.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>

namespace cyclescope::timed {
namespace {

using plan::Loss;
using plan::Patch;

// Where a patched function jumps to.
struct Trampoline {
  std::array<std::uint8_t, 12> head;  // push site; jmp *enter
  std::array<std::uint8_t, plan::max_code_bytes> body;
  std::uintptr_t after_moved;
  Site* site;
  void (*enter)();
};
static_assert(offsetof(Trampoline, after_moved) == offsetof(Trampoline, body) + plan::max_code_bytes);

constexpr std::uintptr_t page_bytes = 4096;
constexpr std::uintptr_t reach = std::uintptr_t{1} << 31U;

std::uintptr_t whole_pages(std::uintptr_t bytes) {
  return (bytes + page_bytes - 1) / page_bytes * page_bytes;
}

// The place is only a hint, so nothing is ever mapped over.
Region map(std::uintptr_t place, std::uintptr_t bytes) {
  const long start =
      system_call(SYS_mmap, place, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start < 0) return {};
  return {static_cast<std::uintptr_t>(start), static_cast<std::uintptr_t>(start) + bytes};
}

// Tries where the kernel likes, then below the module, and last far above it, where a program's heap grows.
Region map_near(Region module, std::uintptr_t bytes) {
  Region region{};
  const auto fits_at = [&](std::uintptr_t place) {
    region = map(place / page_bytes * page_bytes, bytes);
    if (region.start != 0 && std::max(region.end, module.end) - std::min(region.start, module.start) < reach)
      return true;
    unmap(region);
    return false;
  };
  if (fits_at(0)) return region;
  constexpr std::uintptr_t lowest = 1U << 20U;
  for (std::uintptr_t gap = page_bytes; gap < reach && gap + bytes + lowest < module.start; gap *= 2) {
    if (fits_at(module.start - gap - bytes)) return region;
  }
  for (std::uintptr_t step = reach / 32; step < reach; step += reach / 32) {
    if (fits_at(module.start + reach - step - bytes)) return region;
  }
  return {};
}

bool put_distance(std::uint8_t* place, std::uintptr_t from, std::uintptr_t to) {
  const auto distance = static_cast<std::int32_t>(to - from);
  std::memcpy(place, &distance, sizeof distance);
  return from + static_cast<std::uintptr_t>(std::intptr_t{distance}) == to;
}

// Returns false if the code is not what the plan was made for, as under a debugger's breakpoint.
bool build(Trampoline& trampoline, Site& site, const Patch& patch, std::uintptr_t bias, Region module) {
  const std::uintptr_t start = bias + patch.address;
  if (start < module.start || start + patch.moved_bytes > module.end ||
      std::memcmp(pointer_to<void>(start), patch.moved.data(), patch.moved_bytes) != 0)
    return false;
  constexpr auto site_distance = static_cast<std::uint8_t>(offsetof(Trampoline, site) - 6);
  constexpr auto enter_distance = static_cast<std::uint8_t>(offsetof(Trampoline, enter) - 12);
  trampoline = {{0xff, 0x35, site_distance, 0, 0, 0, 0xff, 0x25, enter_distance, 0, 0, 0},
                patch.code,
                start + patch.moved_bytes,
                &site,
                cyclescope_timed_enter};
  site.body = address_of(&trampoline.body);
  site.role = patch.role;
  return std::all_of(patch.fixups.begin(), patch.fixups.begin() + patch.fixup_count,
                     [&](const plan::Fixup& fixup) {
                       return put_distance(&trampoline.body[fixup.offset], site.body + fixup.instruction_end,
                                           bias + fixup.target);
                     });
}

// The kernel writes the jumps, as it does a debugger's breakpoints, so the code is never writable. Those that
// lie close together go in one write.
class JumpWriter {
 public:
  JumpWriter() = default;
  ~JumpWriter() {
    flush();
    if (memory_ >= 0) system_call(SYS_close, memory_);
  }
  JumpWriter(const JumpWriter&) = delete;
  JumpWriter& operator=(const JumpWriter&) = delete;

  void add(std::uintptr_t address, const Trampoline& trampoline) {
    if (address < start_ + size_ || address + plan::jump_bytes > start_ + bytes_.size()) {
      flush();
      start_ = address;
    }
    const std::size_t offset = address - start_;
    std::memcpy(&bytes_[size_], pointer_to<void>(start_ + size_), offset - size_);
    bytes_[offset] = 0xe9;
    put_distance(&bytes_[offset + 1], address + plan::jump_bytes, address_of(&trampoline));
    size_ = offset + plan::jump_bytes;
    ++jumps_;
  }

 private:
  // A write stops only between pages, which could be within a jump. So it is tried first with what is there.
  void flush() {
    const auto write = [this](const void* bytes) {
      return system_call(SYS_pwrite64, memory_, bytes, size_, start_) == static_cast<long>(size_);
    };
    const bool crosses_pages = start_ % page_bytes + size_ > page_bytes;
    if (size_ > 0 && ((crosses_pages && !write(pointer_to<void>(start_))) || !write(bytes_.data())))
      count_loss(Loss::unwritable_code, jumps_);
    size_ = jumps_ = 0;
  }

  long memory_ = system_call(SYS_open, "/proc/self/mem", O_RDWR | O_CLOEXEC);
  std::uintptr_t start_ = 0;
  std::size_t size_ = 0;
  std::size_t jumps_ = 0;
  std::array<std::uint8_t, 2048> bytes_{};
};

// A process with nothing to time never maps the arena.
void connect(bool is_first) {
  if (process.is_connected) return;
  probe::connect_to_arena(is_first ? probe::OtherCopies::none : probe::OtherCopies::possible);
  follow_forks();
  fault_in_tables();
  process.is_connected = true;
}

void apply(const Patch* patches, std::uint32_t count, Region code, Site* sites, std::uintptr_t bias,
           Region module) {
  auto* trampolines = pointer_to<Trampoline>(code.start);
  for (std::uint32_t index = 0; index < count; ++index) {
    if (build(trampolines[index], sites[index], patches[index], bias, module)) continue;
    sites[index].body = 0;
    count_loss(Loss::changed_code);
  }
  if (system_call(SYS_mprotect, code.start, code.end - code.start, PROT_READ | PROT_EXEC) != 0)
    return count_loss(Loss::unwritable_code, count);
  JumpWriter jumps;
  for (std::uint32_t index = 0; index < count; ++index) {
    if (sites[index].body != 0) jumps.add(bias + patches[index].address, trampolines[index]);
  }
}

}  // namespace

void unmap(Region region) {
  if (region.start != 0) system_call(SYS_munmap, region.start, region.end - region.start);
}

Region patch_module(Channel& channel, std::uintptr_t bias, Region module, bool is_first) {
  plan::PlanSize size{};
  if (!channel.receive(&size, sizeof size)) count_loss(Loss::unplanned_modules);
  if (size.patches == 0) return {};
  const std::uintptr_t code_bytes = whole_pages(size.patches * sizeof(Trampoline));
  const Region kept =
      map_near(module, code_bytes + whole_pages(size.patches * sizeof(Site) + size.text_bytes));
  const Region received = map(0, whole_pages(size.patches * sizeof(Patch)));
  auto* patches = pointer_to<Patch>(received.start);
  auto* sites = pointer_to<Site>(kept.start + code_bytes);
  auto* text = pointer_to<char>(kept.start + code_bytes + size.patches * sizeof(Site));
  if (kept.start == 0 || received.start == 0 || !channel.receive(patches, size.patches * sizeof(Patch)) ||
      !channel.receive(text, size.text_bytes)) {
    channel.close();
    count_loss(Loss::unplanned_modules);
    unmap(received);
    unmap(kept);
    return {};
  }

  for (std::uint32_t index = 0; index < size.patches; ++index) {
    if (patches[index].role != plan::Role::timed) continue;
    connect(is_first);
    sites[index].scope = {text + patches[index].name, text, 0, 0};
    if (layout::Arena* arena = probe::recording_arena()) probe::id_of(*arena, sites[index].scope);
  }
  apply(patches, size.patches, {kept.start, kept.start + code_bytes}, sites, bias, module);
  unmap(received);
  return kept;
}

}  // namespace cyclescope::timed
