// Which file each address of a process's code comes from.
#pragma once

#include "kernel/mappings.hpp"

#include <memory>
#include <optional>

namespace cs::symbols {

// One program or library, or one process's generated code. It keeps its file open, so it outlives the
// process.
class Module;

// An address as its module's own file has it, wherever the module was loaded.
struct Address {
  std::shared_ptr<Module> module;
  std::uint64_t value = 0;

  bool operator==(const Address&) const = default;
};

// The modules of a recording, which its processes share. It and its address spaces are for one thread.
class Modules {
 public:
  Modules();
  ~Modules();
};

class AddressSpace {
 public:
  // It starts with nothing mapped. `modules` outlives it.
  AddressSpace(Modules& modules, pid_t pid);
  // That of a child which the process has just forked.
  [[nodiscard]] AddressSpace forked(pid_t child) const;

  // It replaces whatever was mapped at those addresses.
  void add(const kernel::Mapping& mapping);
  void replace_all(const std::vector<kernel::Mapping>& mappings);

  [[nodiscard]] bool has_code_at(std::uint64_t address) const;
  // Where a variable is in the module whose data holds it, .bss included. Empty for the heap and the stacks.
  std::optional<Address> variable_at(std::uint64_t address);
};

}  // namespace cs::symbols
