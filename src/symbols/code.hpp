// What the unwinder has learnt about one module's code.
#pragma once

#include "symbols/frame_rules.hpp"
#include "symbols/function_bounds.hpp"
#include "symbols/function_flow.hpp"
#include "symbols/module.hpp"
#include "symbols/symbol_table.hpp"

#include <unordered_map>

namespace cs::symbols {

// It reads only what it is asked about. What it returns stays valid as long as it does.
class Code {
 public:
  // What is known about the byte at an address.
  struct Place {
    std::optional<FrameRules> rules;
    std::optional<Instruction> call;  // the call whose last byte this is
    bool ends_system_call = false;
  };

  // `module` outlives it. It adds the memory that it takes to `weight_bytes`.
  Code(Module& module, std::unique_ptr<ElfImage> image, std::size_t& weight_bytes);

  const Place& place(std::uint64_t address);
  std::optional<Bounds> function_at(std::uint64_t address) { return bounds_.find(address); }
  const FunctionFlow& flow(const Bounds& function);
  // Where the CFA is from the stack pointer at this address, by the function's instructions.
  std::optional<std::int64_t> frame_size(std::uint64_t address);
  // See `is_only_called_directly`.
  bool has_only_direct_callers(std::uint64_t function);
  // As much of that part as is code.
  [[nodiscard]] Bytes bytes(std::uint64_t address, std::uint64_t size) const;

  bool is_in_c_library(std::uint64_t address);
  // The file's own, with none from a debug file.
  const SymbolTable& symbols();

  // Gives the module a fault if its file has been written to.
  void check_file();

 private:
  bool has_no_frame_at(std::uint64_t address);
  std::optional<Instruction> ending_at(std::uint64_t address, Instruction::Kind kind);

  Module& module_;
  std::unique_ptr<ElfImage> image_;
  std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> information_;
  FunctionBounds bounds_;
  std::size_t& weight_bytes_;
  std::unordered_map<std::uint64_t, Place> places_;
  std::unordered_map<std::uint64_t, FunctionFlow> flows_;
  std::unordered_map<std::uint64_t, bool> only_direct_callers_;
  std::optional<SymbolTable> symbols_;
};

}  // namespace cs::symbols
