// Names the addresses of one module that has a file.
#pragma once

#include "model/stacks.hpp"
#include "symbols/address_space.hpp"
#include "symbols/debug_info.hpp"
#include "symbols/symbol_table.hpp"

namespace cs::symbols {

class ModuleNames {
 public:
  // Returns null if the module has a fault.
  static std::unique_ptr<ModuleNames> open(Module& module, bool uses_debuginfod);
  ModuleNames(const Module& module, std::unique_ptr<ElfImage> image, bool uses_debuginfod);

  // The outermost first. There is at least one.
  std::vector<Frame> frames_at(const Address& address);
  [[nodiscard]] std::string variable_at(std::uint64_t address) const;

  [[nodiscard]] bool has_all_symbols() const { return symbols_->is_complete(); }
  [[nodiscard]] bool has_lines() const { return debug_info_ != nullptr; }
  [[nodiscard]] bool has_unreadable_lines() const { return has_unreadable_lines_; }
  // If one of its files has been written to, its answers are worthless.
  [[nodiscard]] bool has_changed() const;
  [[nodiscard]] std::size_t weight_bytes() const;
  // The part of the weight that opening it again would shed.
  [[nodiscard]] std::size_t added_weight_bytes() const;

 private:
  std::unique_ptr<ElfImage> image_;
  std::unique_ptr<ElfImage> debug_image_;
  std::unique_ptr<ElfImage> embedded_image_;
  FunctionBounds bounds_;
  std::optional<SymbolTable> symbols_;
  std::unique_ptr<DebugInfo> debug_info_;
  bool has_unreadable_lines_ = false;
};

// "libfoo.so+0x1a20"
Frame unnamed_frame(const Module& module, std::uint64_t offset);

}  // namespace cs::symbols
