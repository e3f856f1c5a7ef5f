// Finds an address's file, line and inlined functions in DWARF.
#pragma once

#include "symbols/debug_files.hpp"
#include "symbols/function_bounds.hpp"

#include <elfutils/libdw.h>

#include <unordered_map>

namespace cs::symbols {

// A function, and the line that it has reached.
struct SourceFrame {
  std::string function;  // empty if unknown
  bool is_rust = false;
  std::string file;
  std::uint32_t line = 0;
};

class DebugInfo {
 public:
  static bool is_in(const ElfImage& image);
  // `image`, which is at `path`, outlives it. Returns null if the information cannot be read.
  static std::unique_ptr<DebugInfo> open(const ElfImage& image, const std::string& path,
                                         const DebugFiles& files);

  // The function that holds the address, and then those that are inlined there. None if nothing is known.
  std::vector<SourceFrame> frames_at(std::uint64_t address);
  // The names of the functions that were inlined somewhere. It reads every unit.
  std::vector<std::string> inlined_functions();

  [[nodiscard]] bool has_changed() const { return shared_image_ && shared_image_->file().has_changed(); }
  // Estimates of what opening it took, and of what the answers since then have added.
  [[nodiscard]] std::size_t opening_weight_bytes() const { return opening_weight_bytes_; }
  [[nodiscard]] std::size_t added_weight_bytes() const { return added_weight_bytes_; }

 private:
  using Handle = std::unique_ptr<Dwarf, int (*)(Dwarf*)>;
  struct Range {
    Bounds bounds;
    Dwarf_Die entry;
  };
  struct Unit {
    std::vector<Range> functions;
    // The linker leaves the lines of the functions that it discards at address 0 and up, among the real ones.
    std::uint64_t discarded_end = 0;
  };

  Handle begin(const ElfImage& image);
  void index_units();
  const Unit& unit(Dwarf_Die& entry);
  static void index_functions(Dwarf_Die& parent, Unit& unit, int depth);

  std::unique_ptr<ElfImage> shared_image_;
  Handle shared_{nullptr, dwarf_end};
  Handle dwarf_{nullptr, dwarf_end};
  std::vector<Range> unit_ranges_;
  std::unordered_map<Dwarf_Off, Unit> units_;
  std::size_t opening_weight_bytes_ = 0;
  std::size_t added_weight_bytes_ = 0;
};

}  // namespace cs::symbols
