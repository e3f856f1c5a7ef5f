// Where each function starts and ends, by the entries of .eh_frame, which even a stripped file has.
#pragma once

#include "symbols/elf_image.hpp"

#include <optional>

namespace cs::symbols {

struct Bounds {
  std::uint64_t start = 0;
  std::uint64_t end = 0;

  [[nodiscard]] bool contains(std::uint64_t address) const { return address >= start && address < end; }
};

// libdw finds these entries too, but does not give their bounds.
class FunctionBounds {
 public:
  // `image` outlives it.
  explicit FunctionBounds(const ElfImage& image);

  std::optional<Bounds> find(std::uint64_t address);
  [[nodiscard]] std::size_t weight_bytes() const { return scanned_.capacity() * sizeof(Bounds); }

 private:
  // Empty if there is no function's entry at this offset. `next` is set to the offset of the entry after it.
  std::optional<Bounds> entry_at(std::uint64_t offset, std::uint64_t& next);
  std::optional<Bounds> find_in_table(std::uint64_t address);

  const ElfImage& image_;
  Elf_Data* entries_ = nullptr;
  std::uint64_t entries_address_ = 0;
  // The linker's sorted table. A static program has none, so its entries are scanned when first needed.
  Bytes table_;
  std::uint64_t table_base_ = 0;
  bool has_scanned_ = false;
  std::vector<Bounds> scanned_;
};

}  // namespace cs::symbols
