// An ELF file, opened with libelf.
#pragma once

#include "symbols/guarded_mapping.hpp"

#include <gelf.h>

#include <string_view>
#include <vector>

namespace cs::symbols {

using Bytes = std::span<const std::byte>;

// libelf's handles are not safe to share, so each thread opens an image of its own.
class ElfImage {
 public:
  struct Section {
    Elf_Scn* handle = nullptr;
    GElf_Shdr header{};
    std::string name;
  };

  // Returns null if there is no file, or it is not ELF.
  static std::unique_ptr<ElfImage> open(FileRef file);
  explicit ElfImage(FileRef file);

  [[nodiscard]] Elf* elf() const { return elf_.get(); }
  [[nodiscard]] const OpenFile& file() const { return *file_; }
  [[nodiscard]] Bytes bytes() const { return mapping_.bytes(); }
  // As much of that part as the file has.
  [[nodiscard]] Bytes bytes(std::uint64_t offset, std::uint64_t size) const;
  [[nodiscard]] Bytes bytes(const Section& section) const;

  // Only those that have bytes in this file.
  [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }
  [[nodiscard]] const Section* section(std::string_view name) const;
  // The section of the PLT that holds an address, or null.
  [[nodiscard]] const Section* stubs_at(std::uint64_t address) const;
  // Its header promises a table of sections, which the file does not hold.
  [[nodiscard]] bool is_truncated() const;
  // The raw bytes, or none.
  [[nodiscard]] std::string build_id() const;

  // The kernel maps many pages around each one that is read, so scattered lookups would soon bring in all of
  // a large file. This gives them back every so often. What points into the file stays valid.
  void count_lookup();

 private:
  FileRef file_;
  GuardedMapping mapping_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
  std::vector<Section> sections_;
  std::size_t lookups_ = 0;
};

}  // namespace cs::symbols
