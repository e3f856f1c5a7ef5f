// Follows every path through a function's instructions, to learn how large its frame is at each.
#pragma once

#include "symbols/instruction.hpp"

#include <vector>

namespace cs::symbols {

class FunctionFlow {
 public:
  struct Exit {
    std::uint64_t last_byte = 0;
    Instruction instruction;
  };

  // If the code cannot be decoded, nothing is known of it.
  FunctionFlow(std::span<const std::byte> code, std::uint64_t start);

  // The bytes by which the stack has grown between the function's start and the instruction that holds this
  // address. Empty unless that is the same on every path, which it is not after an alloca.
  [[nodiscard]] std::optional<std::int64_t> depth_at(std::uint64_t address) const;
  [[nodiscard]] const std::vector<Exit>& calls() const { return calls_; }
  // The jumps that may leave the function with its frame gone.
  [[nodiscard]] const std::vector<Exit>& tail_calls() const { return tail_calls_; }
  [[nodiscard]] std::size_t weight_bytes() const;

 private:
  struct Depth {
    std::uint64_t from = 0;
    std::optional<std::int64_t> bytes;
  };
  std::vector<Depth> depths_;
  std::vector<Exit> calls_;
  std::vector<Exit> tail_calls_;
};

}  // namespace cs::symbols
