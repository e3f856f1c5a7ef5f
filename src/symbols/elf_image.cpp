#include "symbols/elf_image.hpp"

#include <elfutils/libdwelf.h>

#include <algorithm>

namespace cs::symbols {

std::unique_ptr<ElfImage> ElfImage::open(FileRef file) {
  if (!file) return nullptr;
  auto image = std::make_unique<ElfImage>(std::move(file));
  return elf_kind(image->elf()) == ELF_K_ELF ? std::move(image) : nullptr;
}

ElfImage::ElfImage(FileRef file) : file_(std::move(file)), mapping_(*file_) {
  static const bool has_libelf = elf_version(EV_CURRENT) != EV_NONE;
  const std::span<std::byte> all = mapping_.bytes();
  if (!has_libelf || all.size() < sizeof(Elf64_Ehdr)) return;
  elf_.reset(elf_memory(reinterpret_cast<char*>(all.data()), all.size()));
  std::size_t names = 0;
  if (elf_kind(elf()) != ELF_K_ELF || elf_getshdrstrndx(elf(), &names) != 0) return;
  constexpr std::size_t max_sections = 4096;
  constexpr std::size_t max_name_size = 64;
  for (Section next; (next.handle = elf_nextscn(elf(), next.handle)) && sections_.size() < max_sections;) {
    if (!gelf_getshdr(next.handle, &next.header) || next.header.sh_type == SHT_NOBITS) continue;
    const char* name = elf_strptr(elf(), names, next.header.sh_name);
    next.name = std::string_view(name ? name : "").substr(0, max_name_size);
    sections_.push_back(next);
  }
}

Bytes ElfImage::bytes(std::uint64_t offset, std::uint64_t size) const {
  const Bytes rest = bytes().subspan(std::min<std::uint64_t>(offset, bytes().size()));
  return rest.first(std::min<std::uint64_t>(size, rest.size()));
}

Bytes ElfImage::bytes(const Section& section) const {
  return bytes(section.header.sh_offset, section.header.sh_size);
}

const ElfImage::Section* ElfImage::section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() ? nullptr : &*found;
}

const ElfImage::Section* ElfImage::stubs_at(std::uint64_t address) const {
  const auto found = std::ranges::find_if(sections_, [&](const Section& section) {
    return (section.name.starts_with(".plt") || section.name == ".iplt") &&
           address - section.header.sh_addr < section.header.sh_size;
  });
  return found == sections_.end() ? nullptr : &*found;
}

bool ElfImage::is_truncated() const {
  GElf_Ehdr header;
  if (!gelf_getehdr(elf(), &header)) return true;
  const std::size_t size = std::size_t{header.e_shnum} * header.e_shentsize;
  return bytes(header.e_shoff, size).size() < size;
}

void ElfImage::count_lookup() {
  constexpr std::size_t large_bytes = 8 << 20;
  constexpr std::size_t lookups_between_releases = 64;
  GElf_Ehdr header;
  // libelf writes only to the table of sections, which comes last.
  if (bytes().size() >= large_bytes && lookups_++ % lookups_between_releases == 0 &&
      gelf_getehdr(elf(), &header))
    mapping_.release(header.e_shoff);
}

std::string ElfImage::build_id() const {
  const void* id = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(elf(), &id);
  constexpr ssize_t max_size = 64;
  if (size <= 0 || size > max_size) return {};
  return {static_cast<const char*>(id), static_cast<std::size_t>(size)};
}

}  // namespace cs::symbols
