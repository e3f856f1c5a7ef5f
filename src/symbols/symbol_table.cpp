#include "symbols/symbol_table.hpp"

#include "symbols/demangle.hpp"

#include <algorithm>
#include <tuple>

namespace cs::symbols {

SymbolTable::SymbolTable(const std::vector<const ElfImage*>& images) {
  for (const unsigned type : {unsigned{SHT_SYMTAB}, unsigned{SHT_DYNSYM}}) {
    for (const ElfImage* image : images) {
      const auto& sections = image->sections();
      const auto found =
          std::ranges::find(sections, type, [](const auto& section) { return section.header.sh_type; });
      if (found == sections.end()) continue;
      read(*image, *found);
      is_complete_ |= type == SHT_SYMTAB && !functions_.empty();
    }
  }
  for (std::vector<Entry>* entries : {&functions_, &variables_}) {
    std::sort(entries->begin(), entries->end(),
              [](const Entry& a, const Entry& b) { return a.start < b.start; });
    entries->shrink_to_fit();
  }
}

void SymbolTable::read(const ElfImage& image, const ElfImage::Section& section) {
  Elf_Data* data = elf_getdata(section.handle, nullptr);
  const auto strings = static_cast<std::uint8_t>(strings_.size());
  strings_.push_back({image.elf(), section.header.sh_link});
  GElf_Sym symbol;
  for (int index = 0; data && gelf_getsym(data, index, &symbol); ++index) {
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS || symbol.st_size > UINT32_MAX) continue;
    const Entry entry{symbol.st_value, static_cast<std::uint32_t>(symbol.st_size), symbol.st_name, strings,
                      GELF_ST_BIND(symbol.st_info) == STB_LOCAL};
    const unsigned type = GELF_ST_TYPE(symbol.st_info);
    if (type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && entry.size > 0))
      functions_.push_back(entry);
    if (type == STT_OBJECT && entry.size > 0) variables_.push_back(entry);
  }
}

std::string_view SymbolTable::name_of(const Entry& entry) const {
  const char* name = elf_strptr(strings_[entry.strings].elf, strings_[entry.strings].section, entry.name);
  return name ? name : "";
}

std::vector<SymbolTable::Entry> SymbolTable::covering(const std::vector<Entry>& entries,
                                                      std::uint64_t address) {
  // A symbol may lie within another, so the nearest one need not be the one that covers.
  constexpr int max_steps = 64;
  std::vector<Entry> found;
  auto entry = std::ranges::upper_bound(entries, address, {}, &Entry::start);
  for (int step = 0; step < max_steps && entry != entries.begin(); ++step) {
    --entry;
    if (!found.empty() && entry->start != found[0].start) break;
    if (address - entry->start < entry->size) found.push_back(*entry);
  }
  return found;
}

std::optional<Symbol> SymbolTable::most_public(std::span<const Entry> aliases) const {
  const auto best = std::ranges::min_element(aliases, {}, [&](const Entry& entry) {
    const std::string_view whole = name_of(entry);
    const std::string_view name = whole.substr(0, whole.find('@'));
    // "cfree@GLIBC_2.2.5", with one @, is kept only for old programs.
    const bool is_old = name.size() < whole.size() && whole.find("@@") == std::string_view::npos;
    return std::tuple(name.empty(), name.find_first_not_of('_'), is_old, entry.is_local, name.size(), name);
  });
  if (best == aliases.end() || name_of(*best).empty()) return std::nullopt;
  return Symbol{std::string(name_of(*best)), best->start};
}

std::optional<Symbol> SymbolTable::function_at(std::uint64_t address) const {
  return most_public(covering(functions_, address));
}

std::optional<Symbol> SymbolTable::function_starting_at(std::uint64_t address) const {
  return most_public({std::ranges::lower_bound(functions_, address, {}, &Entry::start),
                      std::ranges::upper_bound(functions_, address, {}, &Entry::start)});
}

std::optional<Symbol> SymbolTable::variable_at(std::uint64_t address) const {
  return most_public(covering(variables_, address));
}

std::uint64_t SymbolTable::static_c_library_start() const {
  if (!static_c_library_start_) {
    // The C library is linked last, and this is the first of its functions that a program needs.
    const auto named = [&](std::string_view name) {
      return std::ranges::find_if(functions_, [&](const Entry& entry) { return name_of(entry) == name; });
    };
    const auto first = std::min(named("__libc_start_call_main"), named("__libc_start_main"));
    static_c_library_start_ = first != functions_.end() && named("main") < first ? first->start : UINT64_MAX;
  }
  return *static_c_library_start_;
}

bool SymbolTable::is_in_static_c_library(std::uint64_t address) const {
  if (static_c_library_start() == UINT64_MAX) return false;
  // The linker moves cold code to the front, where only a reserved name tells whose it is.
  return std::ranges::any_of(covering(functions_, address), [&](const Entry& entry) {
    const std::string_view name = name_of(entry);
    return !is_mangled(name) && (address >= static_c_library_start() || name.starts_with("__"));
  });
}

std::size_t SymbolTable::weight_bytes() const {
  // The file's own table has been paged in, and is as large.
  return 2 * (functions_.size() + variables_.size()) * sizeof(Entry);
}

}  // namespace cs::symbols
