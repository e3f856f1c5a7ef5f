#include "symbols/module_cache.hpp"

#include "symbols/mapped_file.hpp"

#include <sys/auxv.h>

#include <algorithm>

namespace cs::symbols {
namespace {

constexpr std::size_t max_open_modules = 128;
constexpr std::size_t max_code_weight_bytes = 16 << 20;
constexpr std::chrono::milliseconds file_check_interval{10};

// The kernel gives every 64-bit process the same vDSO.
FileRef copy_of_own_vdso() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  if (!header || !machine::can_unwind) return nullptr;
  return OpenFile::holding({reinterpret_cast<const std::byte*>(header),
                            header->e_shoff + std::size_t{header->e_shnum} * header->e_shentsize});
}

}  // namespace

std::shared_ptr<Module> ModuleCache::file_module(pid_t pid, const kernel::Mapping& mapping) {
  trim();
  const std::string path = plain_path(mapping);
  const auto missing = [&] { return std::make_shared<Module>(Module::Kind::file, path, nullptr); };
  const std::optional<FoundFile> found = find_mapped_file(pid, mapping);
  if (!found) return missing();

  std::weak_ptr<Module>& known = known_[{found->version, path}];
  std::shared_ptr<Module> module = known.lock();
  if (!module || module->fault() == Module::Fault::missing) {
    FileRef file = OpenFile::open(found->path);
    if (!file || file->version() != found->version) return missing();
    known = module = std::make_shared<Module>(Module::Kind::file, path, std::move(file));
  }
  module->set_user(pid, mapping);
  Open& open = open_[module.get()];
  open.module = module;
  open.used = now_;

  const std::optional<std::uint64_t> bias = module->bias(mapping);
  const FileRef file = bias ? module->file() : nullptr;
  if (file && is_newer_copy(*file, pid, *bias + module->segments().front().address)) return missing();
  return module;
}

const std::shared_ptr<Module>& ModuleCache::vdso() {
  if (!vdso_) vdso_ = std::make_shared<Module>(Module::Kind::vdso, "[vdso]", copy_of_own_vdso());
  return vdso_;
}

Code* ModuleCache::code(const std::shared_ptr<Module>& module) {
  if (!module->is_native() || module->fault() != Module::Fault::none) return nullptr;
  Open& open = open_[module.get()];
  open.used = now_;
  if (!open.code) {
    open.module = module;
    std::unique_ptr<ElfImage> image = ElfImage::open(module->file());
    if (!image) {
      if (module->fault() == Module::Fault::none) module->set_fault(Module::Fault::missing);
      return nullptr;
    }
    open.code = std::make_unique<Code>(*module, std::move(image), weight_bytes_);
  }
  if (now_ - open.checked >= file_check_interval) {
    open.checked = now_;
    open.code->check_file();
  }
  return module->fault() == Module::Fault::none ? open.code.get() : nullptr;
}

void ModuleCache::trim() {
  now_ = Clock::now();
  if (weight_bytes_ > max_code_weight_bytes) {
    for (auto& [module, open] : open_) open.code.reset();
    weight_bytes_ = 0;
  }
  while (open_.size() > max_open_modules) {
    const auto oldest =
        std::ranges::min_element(open_, {}, [](const auto& entry) { return entry.second.used; });
    oldest->second.module->close();
    open_.erase(oldest);
  }
  if (known_.size() > 2 * known_after_sweep_ + max_open_modules) {
    std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
    known_after_sweep_ = known_.size();
  }
}

}  // namespace cs::symbols
