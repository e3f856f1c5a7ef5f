#include "symbols/address_space.hpp"

#include "kernel/thread_files.hpp"
#include "symbols/module_cache.hpp"
#include "symbols/perf_map.hpp"

#include <algorithm>

namespace cs::symbols {
namespace {

// JIT compilers also keep their code in shared memory, which the kernel names like a file.
bool is_shared_memory(std::string_view path) {
  return path.starts_with("/memfd:") || path.starts_with("/dev/zero") || path.starts_with("/SYSV") ||
         path.starts_with("/anon_hugepage");
}

}  // namespace

Modules::Modules() : cache_(std::make_unique<ModuleCache>()) {}
Modules::~Modules() = default;

AddressSpace::AddressSpace(Modules& modules, pid_t pid) : cache_(modules.cache_.get()), pid_(pid) {}

AddressSpace AddressSpace::forked(pid_t child) const {
  AddressSpace copy = *this;
  copy.pid_ = child;
  copy.generated_code_.reset();
  copy.behind_stubs_.clear();
  for (Region& region : copy.regions_) {
    if (region.module == generated_code_) region.module = copy.generated_code();
  }
  return copy;
}

const std::shared_ptr<Module>& AddressSpace::generated_code() {
  if (!generated_code_) generated_code_ = std::make_shared<Module>(perf_map_place(pid_));
  return generated_code_;
}

AddressSpace::Region AddressSpace::region_for(const kernel::Mapping& mapping) {
  std::shared_ptr<Module> module;
  // A 32-bit process has another vDSO than ours.
  if (mapping.path == "[vdso]" && mapping.start > UINT32_MAX) return {mapping, cache_->vdso(), mapping.start};
  if (mapping.inode != 0) module = cache_->file_module(pid_, mapping);
  if (!module || (module->fault() != Module::Fault::none && is_shared_memory(mapping.path)))
    return {mapping, generated_code(), 0};
  if (const std::optional<std::uint64_t> bias = module->bias(mapping)) return {mapping, module, *bias};
  if (module->fault() == Module::Fault::none) {
    module = std::make_shared<Module>(Module::Kind::file, module->path(), nullptr);
    module->set_fault(Module::Fault::corrupt);
  }
  return {mapping, module, mapping.start - mapping.file_offset};
}

void AddressSpace::add(const kernel::Mapping& mapping) {
  if (mapping.end <= mapping.start) return;
  const auto first = std::ranges::partition_point(
      regions_, [&](const Region& region) { return region.mapping.end <= mapping.start; });
  const auto last = std::ranges::partition_point(
      regions_, [&](const Region& region) { return region.mapping.start < mapping.end; });
  std::vector<Region> parts;
  if (first != last && first->mapping.start < mapping.start)
    parts.emplace_back(*first).mapping.end = mapping.start;
  parts.push_back(region_for(mapping));
  if (first != last && std::prev(last)->mapping.end > mapping.end) {
    kernel::Mapping& rest = parts.emplace_back(*std::prev(last)).mapping;
    rest.file_offset += mapping.end - rest.start;
    rest.start = mapping.end;
  }
  regions_.insert(regions_.erase(first, last), parts.begin(), parts.end());
}

void AddressSpace::replace_all(const std::vector<kernel::Mapping>& mappings) {
  if (mappings.empty()) behind_stubs_.clear();
  std::vector<Region> regions;
  for (const kernel::Mapping& mapping : mappings) {
    if (mapping.end <= mapping.start) continue;
    // A file that is deleted changes its path, and may no longer be found, but is still the one that is open.
    const Region* old = region_at(mapping.start);
    const bool is_same =
        old && mapping.inode != 0 && old->mapping.inode == mapping.inode &&
        old->mapping.start - old->mapping.file_offset == mapping.start - mapping.file_offset &&
        mapping.path.starts_with(old->mapping.path);
    regions.push_back(is_same ? Region{mapping, old->module, old->bias} : region_for(mapping));
  }
  std::ranges::sort(regions, {}, [](const Region& region) { return region.mapping.start; });
  regions_ = std::move(regions);
}

const AddressSpace::Region* AddressSpace::region_at(std::uint64_t address) const {
  const auto after = std::ranges::partition_point(
      regions_, [&](const Region& region) { return region.mapping.start <= address; });
  return after != regions_.begin() && address < std::prev(after)->mapping.end ? &*std::prev(after) : nullptr;
}

bool AddressSpace::has_code_at(std::uint64_t address) const { return region_at(address) != nullptr; }

std::optional<Address> AddressSpace::code_at(std::uint64_t address) const {
  const Region* region = region_at(address);
  if (!region) return std::nullopt;
  return Address{region->module, address - region->bias};
}

// A stub has 16 bytes. Its instruction from the 4th to the 10th pushes the return address, which never
// changes.
std::optional<std::uint64_t> AddressSpace::behind_timing_stub(std::uint64_t address) {
  const Region* region = region_at(address);
  if (!region || !region->module->has_timing_stub_at(address - region->bias)) return address;
  const std::uint64_t after_push = address / 16 * 16 + 10;
  std::uint64_t& behind = behind_stubs_[after_push];
  const auto read = [&](std::uint64_t from, auto& value) {
    return kernel::read_memory(pid_, from, std::as_writable_bytes(std::span(&value, 1))) == sizeof value;
  };
  if (std::uint32_t distance = 0; behind == 0 && read(after_push - 4, distance))
    read(after_push + distance, behind);
  return behind == 0 ? std::nullopt : std::optional(behind);
}

std::optional<std::uint64_t> AddressSpace::loaded_at(const Address& address) const {
  std::optional<std::uint64_t> bias;
  for (const Region& region : regions_) {
    if (region.module != address.module) continue;
    // dlmopen can load a module twice.
    if (bias && bias != region.bias) return std::nullopt;
    bias = region.bias;
  }
  return bias ? std::optional(address.value + *bias) : std::nullopt;
}

std::optional<Address> AddressSpace::variable_at(std::uint64_t address) {
  for (const Region& region : regions_) {
    for (const Module::Segment& segment : region.module->segments()) {
      if (address - region.bias - segment.address < segment.size)
        return Address{region.module, address - region.bias};
    }
  }
  return std::nullopt;
}

}  // namespace cs::symbols
