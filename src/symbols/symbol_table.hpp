// A module's symbols, sorted by address.
#pragma once

#include "symbols/elf_image.hpp"

#include <optional>
#include <span>

namespace cs::symbols {

struct Symbol {
  std::string name;  // as the file has it
  std::uint64_t start = 0;
};

// A symbol is found only for an address that it covers. Of several names, the most public is given.
class SymbolTable {
 public:
  // The images outlive it.
  explicit SymbolTable(const std::vector<const ElfImage*>& images);

  [[nodiscard]] std::optional<Symbol> function_at(std::uint64_t address) const;
  // It also finds a function of hand-written code that states no size.
  [[nodiscard]] std::optional<Symbol> function_starting_at(std::uint64_t address) const;
  [[nodiscard]] std::optional<Symbol> variable_at(std::uint64_t address) const;
  // Whether the address is in a C library that was linked into this program.
  [[nodiscard]] bool is_in_static_c_library(std::uint64_t address) const;

  // There are more than the exported symbols.
  [[nodiscard]] bool is_complete() const { return is_complete_; }
  [[nodiscard]] std::size_t weight_bytes() const;

 private:
  struct Strings {
    Elf* elf = nullptr;
    std::size_t section = 0;
  };
  // Names stay in the file until they are asked for, since they are most of a table's size.
  struct Entry {
    std::uint64_t start = 0;
    std::uint32_t size = 0;
    std::uint32_t name = 0;
    std::uint8_t strings = 0;
    bool is_local = false;
  };

  void read(const ElfImage& image, const ElfImage::Section& section);
  [[nodiscard]] std::string_view name_of(const Entry& entry) const;
  // The entries that cover the address, and start nearest to it.
  static std::vector<Entry> covering(const std::vector<Entry>& entries, std::uint64_t address);
  [[nodiscard]] std::optional<Symbol> most_public(std::span<const Entry> aliases) const;
  [[nodiscard]] std::uint64_t static_c_library_start() const;

  std::vector<Strings> strings_;
  std::vector<Entry> functions_;
  std::vector<Entry> variables_;
  bool is_complete_ = false;
  mutable std::optional<std::uint64_t> static_c_library_start_;
};

}  // namespace cs::symbols
