// Where a module's code can jump to, and what it does with its return address.
#pragma once

#include "symbols/function_bounds.hpp"
#include "timed/binary.hpp"

#include <elfutils/libdw.h>

#include <unordered_map>

namespace cs::timed {

class Decoded;

// The code that one entry of the unwind information covers: a function, or a part that was split off one.
struct Stretch {
  symbols::Bounds bounds;
  bool is_decodable = true;
  bool reads_return_address = false;
  bool has_computed_jump = false;
  std::vector<std::uint64_t> jumps;       // the targets of its direct jumps and branches
  std::vector<std::uint64_t> calls;       // and of its direct calls
  std::vector<std::uint64_t> slots;       // the words through which it jumps
  std::vector<std::uint64_t> references;  // the addresses that it takes, of tables and labels among others
};

class Flow {
 public:
  // `binary` outlives it.
  explicit Flow(const Binary& binary);

  // Null if the address has no unwind information.
  const Stretch* stretch_at(std::uint64_t address);
  // Whether the unwind information says that the address is reached with a return address on top of the
  // stack.
  [[nodiscard]] bool starts_like_a_function(std::uint64_t address) const;
  // The word through which the entry of the PLT at this address jumps.
  [[nodiscard]] std::optional<std::uint64_t> slot_of_plt_entry(std::uint64_t address) const;

  // Where the stretch's computed jumps may lead, and more, since no table says where it ends.
  [[nodiscard]] std::vector<std::uint64_t> table_targets(const Stretch& stretch) const;
  // Those of the sorted addresses to which anything in the module jumps, calls or points.
  std::vector<std::uint64_t> reached_among(const std::vector<std::uint64_t>& addresses);

 private:
  // The frame's base, as one register and an offset. It holds up to `end`.
  struct FrameRow {
    std::uint64_t end = 0;
    std::optional<unsigned> base;
    std::int64_t offset = 0;
  };

  Stretch read(symbols::Bounds bounds) const;
  [[nodiscard]] FrameRow row_at(std::uint64_t address) const;
  bool may_be_real_jump(std::uint64_t place, std::uint64_t target);
  bool touches_return_address(const Decoded& instruction, FrameRow& row) const;

  const Binary& binary_;
  symbols::FunctionBounds bounds_;
  std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> frames_;
  std::vector<symbols::Bounds> plt_;
  std::unordered_map<std::uint64_t, Stretch> stretches_;
};

}  // namespace cs::timed
