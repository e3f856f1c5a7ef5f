// Unwinds and names stacks all over a file's code, whatever the file holds.
#pragma once

#include "symbols/symbolizer.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

namespace cs::test {

struct ElfTrial {
  std::vector<symbols::RawStack::End> ends;
  std::vector<StackRef> stacks;
  std::vector<symbols::Symbolizer::Problem> problems;
};

// The first `size` bytes of the file are taken for mapped code. Each of `offsets` is the top of two stacks,
// one sampled and one blocked, and any word of those stacks may be one of the others.
inline ElfTrial try_elf_file(const std::string& path, std::uint64_t size,
                             const std::vector<std::uint64_t>& offsets) {
  constexpr std::uint64_t code = 0x5500'0000'0000;
  constexpr std::uint64_t sp = 0x7f00'0000'0000;
  struct Words final : symbols::Memory {
    bool read(std::uint64_t address, std::span<std::byte> into) override {
      if (address - sp >= 2048 || into.size() != sizeof address) return false;
      const std::uint64_t word = code + offsets->at((first + address / 8) % offsets->size());
      std::memcpy(into.data(), &word, sizeof word);
      return true;
    }
    const std::vector<std::uint64_t>* offsets = nullptr;
    std::uint64_t first = 0;
  } memory;
  memory.offsets = &offsets;

  struct stat status {};
  stat(path.c_str(), &status);
  symbols::Modules modules;
  symbols::AddressSpace space(modules, getpid());
  space.add({code, code + size, 0, status.st_dev, status.st_ino, path});
  symbols::Symbolizer symbolizer({});
  ElfTrial trial;
  for (const std::uint64_t offset : offsets) {
    ++memory.first;
    const symbols::Registers blocked = symbols::Registers::from_pc_and_sp(code + offset, sp);
    symbols::Registers sampled = blocked;
    for (unsigned number = 0; number < symbols::machine::sp; ++number) sampled.set(number, sp + 8 * number);
    for (const symbols::Registers& registers : {blocked, sampled}) {
      const symbols::RawStack stack = symbols::unwind(space, registers, memory);
      symbols::c_library_functions(space, stack, memory);
      trial.ends.push_back(stack.end);
      trial.stacks.push_back(symbolizer.name(stack));
    }
    if (const auto variable = space.variable_at(code + 3 * offset)) symbolizer.name_of_variable(*variable);
  }
  trial.problems = symbolizer.take_problems();
  return trial;
}

}  // namespace cs::test
