#include "symbols/function_bounds.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace cs::symbols {
namespace {

template <typename Number>
std::uint64_t widened(const void* bytes) {
  Number number;
  std::memcpy(&number, bytes, sizeof number);
  return static_cast<std::uint64_t>(number);
}

// It is 0 for the encodings that no compiler uses for these machines.
std::size_t encoded_size(unsigned encoding) {
  switch (encoding & 0xf) {
    case DW_EH_PE_udata4:
    case DW_EH_PE_sdata4: return 4;
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8: return 8;
    default: return 0;
  }
}

std::uint64_t decoded(const std::uint8_t* bytes, unsigned encoding) {
  if (encoded_size(encoding) == 8) return widened<std::uint64_t>(bytes);
  return (encoding & DW_EH_PE_signed) != 0 ? widened<std::int32_t>(bytes) : widened<std::uint32_t>(bytes);
}

unsigned address_encoding(const Dwarf_CIE& common) {
  std::size_t at = 0;
  for (const char letter : std::string_view(common.augmentation)) {
    if (letter != 'R' && letter != 'L' && letter != 'P') continue;
    if (!common.augmentation_data || at >= common.augmentation_data_size) return DW_EH_PE_omit;
    const unsigned encoding = common.augmentation_data[at++];
    if (letter == 'R') return encoding;
    if (letter == 'P') at += encoded_size(encoding);
  }
  return DW_EH_PE_absptr;
}

}  // namespace

FunctionBounds::FunctionBounds(const ElfImage& image) : image_(image) {
  if (const ElfImage::Section* section = image.section(".eh_frame")) {
    entries_ = elf_rawdata(section->handle, nullptr);
    entries_address_ = section->header.sh_addr;
  }
  const ElfImage::Section* section = image.section(".eh_frame_hdr");
  const Bytes header = section ? image.bytes(*section) : Bytes();
  // Version 1, and the encodings that every linker uses.
  if (header.size() < 12 || std::memcmp(header.data(), "\x01\x1b\x03\x3b", 4) != 0) return;
  table_ = header.subspan(12, std::min(header.size() - 12, 8 * widened<std::uint32_t>(&header[8])));
  table_base_ = section->header.sh_addr;
}

std::optional<Bounds> FunctionBounds::entry_at(std::uint64_t offset, std::uint64_t& next) {
  const auto* identity = reinterpret_cast<const unsigned char*>(image_.bytes().data());
  Dwarf_CFI_Entry entry;
  Dwarf_CFI_Entry common;
  Dwarf_Off unused = 0;
  if (offset >= entries_->d_size || dwarf_next_cfi(identity, entries_, true, offset, &next, &entry) != 0 ||
      dwarf_cfi_cie_p(&entry) || entry.fde.CIE_pointer >= entries_->d_size ||
      dwarf_next_cfi(identity, entries_, true, entry.fde.CIE_pointer, &unused, &common) != 0 ||
      !dwarf_cfi_cie_p(&common))
    return std::nullopt;
  const unsigned encoding = address_encoding(common.cie);
  const std::size_t size = encoded_size(encoding);
  if (size == 0 || entry.fde.end - entry.fde.start < static_cast<std::ptrdiff_t>(2 * size))
    return std::nullopt;
  std::uint64_t start = decoded(entry.fde.start, encoding);
  if ((encoding & 0x70) == DW_EH_PE_pcrel)
    start += entries_address_ +
             static_cast<std::uint64_t>(entry.fde.start - static_cast<const std::uint8_t*>(entries_->d_buf));
  return Bounds{start, start + decoded(entry.fde.start + size, encoding)};
}

std::optional<Bounds> FunctionBounds::find_in_table(std::uint64_t address) {
  const auto word = [&](std::size_t index) {
    return table_base_ + widened<std::int32_t>(&table_[4 * index]);
  };
  std::size_t low = 0;
  for (std::size_t high = table_.size() / 8; low < high;) {
    const std::size_t middle = (low + high) / 2;
    if (word(2 * middle) <= address)
      low = middle + 1;
    else
      high = middle;
  }
  std::uint64_t next = 0;
  return low == 0 ? std::nullopt : entry_at(word(2 * low - 1) - entries_address_, next);
}

std::optional<Bounds> FunctionBounds::find(std::uint64_t address) {
  if (!entries_ || !entries_->d_buf) return std::nullopt;
  std::optional<Bounds> found;
  if (table_.empty() && !std::exchange(has_scanned_, true)) {
    for (std::uint64_t offset = 0, next = 0;; offset = next) {
      const std::optional<Bounds> bounds = entry_at(offset, next);
      if (bounds && bounds->end > bounds->start) scanned_.push_back(*bounds);
      if (next <= offset) break;
    }
    std::ranges::sort(scanned_, {}, &Bounds::start);
  }
  if (!table_.empty()) {
    found = find_in_table(address);
  } else if (const auto after = std::ranges::upper_bound(scanned_, address, {}, &Bounds::start);
             after != scanned_.begin()) {
    found = *std::prev(after);
  }
  return found && found->contains(address) ? found : std::nullopt;
}

}  // namespace cs::symbols
