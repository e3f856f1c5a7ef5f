#include "symbols/debug_info.hpp"

#include "symbols/demangle.hpp"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

namespace cs::symbols {
namespace {

constexpr int max_entry_depth = 200;
// libdw unpacks every compressed section as it opens a file.
constexpr std::uint64_t max_unpacked_bytes = std::uint64_t{1} << 30;

// It stops early if `visit` returns false.
template <typename Visit>
void for_each_child(Dwarf_Die& parent, Visit visit) {
  Dwarf_Die child;
  if (dwarf_child(&parent, &child) != 0) return;
  while (visit(child) && dwarf_siblingof(&child, &child) == 0) {
  }
}

template <typename Visit>
void for_each_range(Dwarf_Die& entry, Visit visit) {
  Dwarf_Addr base = 0;
  Bounds bounds;
  for (std::ptrdiff_t at = 0, next = 0;
       (next = dwarf_ranges(&entry, at, &base, &bounds.start, &bounds.end)) > at; at = next) {
    if (bounds.start < bounds.end) visit(bounds);
  }
}

// Some linkers leave 1 for what they have discarded, since 0 ends a list.
bool is_discarded(const Bounds& bounds) { return bounds.start <= 1; }

template <typename Range>
const Range* range_holding(const std::vector<Range>& ranges, std::uint64_t address) {
  const auto after =
      std::ranges::partition_point(ranges, [&](const Range& range) { return range.bounds.start <= address; });
  return after != ranges.begin() && std::prev(after)->bounds.contains(address) ? &*std::prev(after) : nullptr;
}

// Each unit that uses an inline function may claim the one copy that the linker keeps, which is the first's.
template <typename Range>
void sort_ranges(std::vector<Range>& ranges) {
  const auto start = [](const Range& range) { return range.bounds.start; };
  std::ranges::stable_sort(ranges, {}, start);
  const auto start_alike = [&](const Range& a, const Range& b) { return start(a) == start(b); };
  ranges.erase(std::unique(ranges.begin(), ranges.end(), start_alike), ranges.end());
}

std::string_view text_attribute(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute));
  return text ? text : "";
}

std::optional<Dwarf_Word> number_attribute(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  if (dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number) != 0) return std::nullopt;
  return number;
}

Dwarf_Die declaration_of(Dwarf_Die entry) {
  for (int step = 0; step < 8; ++step) {
    Dwarf_Attribute link;
    Dwarf_Die next;
    if ((!dwarf_attr(&entry, DW_AT_abstract_origin, &link) &&
         !dwarf_attr(&entry, DW_AT_specification, &link)) ||
        !dwarf_formref_die(&link, &next))
      break;
    entry = next;
  }
  return entry;
}

// The outermost first. An entry has no link to its parent, but lies between that and the parent's next
// sibling.
std::vector<Dwarf_Die> ancestors_of(Dwarf_Die& entry) {
  std::vector<Dwarf_Die> ancestors;
  Dwarf_Die parent;
  if (!dwarf_diecu(&entry, &parent, nullptr, nullptr)) return {};
  while (ancestors.size() < max_entry_depth) {
    std::optional<Dwarf_Die> last;
    for_each_child(parent, [&](const Dwarf_Die& child) {
      if (child.addr <= entry.addr) last = child;
      return child.addr < entry.addr;
    });
    if (!last) break;
    if (last->addr == entry.addr) return ancestors;
    parent = ancestors.emplace_back(*last);
  }
  return {};
}

std::string function_name(Dwarf_Die& entry, int depth = 0) {
  for (const unsigned attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
    const std::string_view symbol = text_attribute(entry, attribute);
    if (!is_mangled(symbol)) continue;
    if (std::string name = readable_name(symbol); !is_mangled(name)) return name;
  }
  // gcc gives no symbol for a function that is private to its file.
  const std::string_view own = text_attribute(entry, DW_AT_name);
  if (own.empty()) return {};
  Dwarf_Die declaration = declaration_of(entry);
  std::vector<Dwarf_Die> ancestors = ancestors_of(declaration);
  std::string name(own);
  for (; !ancestors.empty(); ancestors.pop_back()) {
    Dwarf_Die& ancestor = ancestors.back();
    const int tag = dwarf_tag(&ancestor);
    if (tag == DW_TAG_lexical_block) continue;
    if (tag == DW_TAG_subprogram) return depth < 8 ? function_name(ancestor, depth + 1) + "::" + name : name;
    std::string_view part = text_attribute(ancestor, DW_AT_name);
    if (part.empty() && tag == DW_TAG_namespace) part = "(anonymous namespace)";
    if (part.empty()) part = name.starts_with("operator()") ? "{lambda}" : "{unnamed type}";
    name.insert(0, std::string(part) + "::");
  }
  return name;
}

// Adds the inlined calls within `parent` that hold the address, the outermost first.
bool find_inlined(Dwarf_Die& parent, std::uint64_t address, std::vector<Dwarf_Die>& calls, int depth) {
  bool is_found = false;
  if (depth > max_entry_depth) return false;
  for_each_child(parent, [&](Dwarf_Die& child) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&child, address) == 1) {
      calls.push_back(child);
      find_inlined(child, address, calls, depth + 1);
      is_found = true;
    } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block) {
      // A block's own ranges do not always cover those of the calls within it.
      is_found = find_inlined(child, address, calls, depth + 1);
    }
    return !is_found;
  });
  return is_found;
}

void add_inlined(Dwarf_Die& parent, std::map<void*, std::string>& names, int depth) {
  if (depth > max_entry_depth) return;
  for_each_child(parent, [&](Dwarf_Die& child) {
    if (dwarf_tag(&child) == DW_TAG_inlined_subroutine) {
      const auto [name, is_new] = names.try_emplace(declaration_of(child).addr);
      if (is_new) name->second = function_name(child);
    }
    add_inlined(child, names, depth + 1);
    return true;
  });
}

void set_location(SourceFrame& frame, Dwarf_Die& unit, const char* file, std::uint64_t line) {
  if (!file) return;
  const std::string_view folder = text_attribute(unit, DW_AT_comp_dir);
  // A distribution's folders are relative, and libdw has already put them in front.
  const std::filesystem::path base(folder.starts_with('/') ? folder : "");
  frame.file = (base / file).lexically_normal();
  frame.line = line <= UINT32_MAX ? static_cast<std::uint32_t>(line) : 0;
}

void set_call_site(SourceFrame& caller, Dwarf_Die& unit, Dwarf_Die& call) {
  const std::optional<Dwarf_Word> file = number_attribute(call, DW_AT_call_file);
  Dwarf_Files* files = nullptr;
  std::size_t count = 0;
  if (!file || dwarf_getsrcfiles(&unit, &files, &count) != 0 || *file >= count) return;
  set_location(caller, unit, dwarf_filesrc(files, *file, nullptr, nullptr),
               number_attribute(call, DW_AT_call_line).value_or(0));
}

}  // namespace

bool DebugInfo::is_in(const ElfImage& image) {
  return image.section(".debug_info") != nullptr || image.section(".zdebug_info") != nullptr;
}

std::unique_ptr<DebugInfo> DebugInfo::open(const ElfImage& image, const std::string& path,
                                           const DebugFiles& files) {
  auto info = std::make_unique<DebugInfo>();
  info->dwarf_ = info->begin(image);
  if (!info->dwarf_) return nullptr;
  const char* name = nullptr;
  const void* id = nullptr;
  // Left to itself, libdw would open whatever has that name, and not check it.
  if (const ssize_t size = dwelf_dwarf_gnu_debugaltlink(info->dwarf_.get(), &name, &id); size > 0) {
    const std::string build_id(static_cast<const char*>(id), static_cast<std::size_t>(size));
    info->shared_image_ = files.shared_file(name, build_id, path).image;
    if (info->shared_image_) info->shared_ = info->begin(*info->shared_image_);
    if (!info->shared_ || info->shared_image_->section(".gnu_debugaltlink")) return nullptr;
    dwarf_setalt(info->dwarf_.get(), info->shared_.get());
  }
  info->index_units();
  return info;
}

DebugInfo::Handle DebugInfo::begin(const ElfImage& image) {
  for (const ElfImage::Section& section : image.sections()) {
    GElf_Chdr packed;
    if ((section.header.sh_flags & SHF_COMPRESSED) != 0 && gelf_getchdr(section.handle, &packed))
      opening_weight_bytes_ += std::min(packed.ch_size, max_unpacked_bytes) + image.bytes(section).size();
  }
  if (opening_weight_bytes_ > max_unpacked_bytes) return {nullptr, dwarf_end};
  return {dwarf_begin_elf(image.elf(), DWARF_C_READ, nullptr), dwarf_end};
}

// libdw would look in .debug_aranges, which clang does not write.
void DebugInfo::index_units() {
  Dwarf_CU* next = nullptr;
  Dwarf_Die entry;
  std::uint8_t type = 0;
  while (dwarf_get_units(dwarf_.get(), next, &next, nullptr, &type, &entry, nullptr) == 0) {
    if (type != DW_UT_compile && type != DW_UT_skeleton) continue;
    for_each_range(entry, [&](const Bounds& bounds) {
      if (!is_discarded(bounds)) unit_ranges_.push_back({bounds, entry});
    });
  }
  sort_ranges(unit_ranges_);
  unit_ranges_.shrink_to_fit();
  opening_weight_bytes_ += unit_ranges_.size() * sizeof(Range);
}

void DebugInfo::index_functions(Dwarf_Die& parent, Unit& unit, int depth) {
  if (depth > max_entry_depth) return;
  for_each_child(parent, [&](Dwarf_Die& child) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_subprogram) {
      for_each_range(child, [&](const Bounds& bounds) {
        if (is_discarded(bounds))
          unit.discarded_end = std::max(unit.discarded_end, bounds.end);
        else
          unit.functions.push_back({bounds, child});
      });
    }
    if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
        tag == DW_TAG_lexical_block || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
        tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type)
      index_functions(child, unit, depth + 1);
    return true;
  });
}

const DebugInfo::Unit& DebugInfo::unit(Dwarf_Die& entry) {
  const Dwarf_Off offset = dwarf_dieoffset(&entry);
  const auto [found, is_new] = units_.try_emplace(offset);
  if (!is_new) return found->second;
  index_functions(entry, found->second, 0);
  sort_ranges(found->second.functions);

  Dwarf_Lines* lines = nullptr;
  std::size_t line_count = 0;
  const Dwarf_Off start = offset - dwarf_cuoffset(&entry);
  Dwarf_Off end = start;
  if (dwarf_getsrclines(&entry, &lines, &line_count) != 0) line_count = 0;
  if (dwarf_nextcu(dwarf_.get(), start, &end, nullptr, nullptr, nullptr, nullptr) != 0) end = start;
  constexpr std::size_t line_bytes = 64;
  added_weight_bytes_ +=
      (end - start) + line_count * line_bytes + found->second.functions.size() * sizeof(Range);
  return found->second;
}

std::vector<std::string> DebugInfo::inlined_functions() {
  std::map<void*, std::string> names;
  std::set<void*> units;
  for (Range& range : unit_ranges_) {
    if (units.insert(range.entry.addr).second) add_inlined(range.entry, names, 0);
  }
  std::vector<std::string> all;
  all.reserve(names.size());
  for (auto& [entry, name] : names) all.push_back(std::move(name));
  return all;
}

std::vector<SourceFrame> DebugInfo::frames_at(std::uint64_t address) {
  const Range* unit_range = range_holding(unit_ranges_, address);
  if (!unit_range) return {};
  Dwarf_Die unit_entry = unit_range->entry;
  const Unit& indexed = unit(unit_entry);
  const bool is_rust = dwarf_srclang(&unit_entry) == DW_LANG_Rust;

  std::vector<SourceFrame> frames{{.is_rust = is_rust}};
  if (const Range* function = range_holding(indexed.functions, address)) {
    Dwarf_Die entry = function->entry;
    frames[0].function = function_name(entry);
    std::vector<Dwarf_Die> calls;
    find_inlined(entry, address, calls, 0);
    for (Dwarf_Die& call : calls) {
      set_call_site(frames.back(), unit_entry, call);
      frames.push_back({function_name(call), is_rust});
    }
  }
  Dwarf_Line* line = address < indexed.discarded_end ? nullptr : dwarf_getsrc_die(&unit_entry, address);
  if (int number = 0; line && dwarf_lineno(line, &number) == 0)
    set_location(frames.back(), unit_entry, dwarf_linesrc(line, nullptr, nullptr),
                 static_cast<unsigned>(number));
  return frames;
}

}  // namespace cs::symbols
