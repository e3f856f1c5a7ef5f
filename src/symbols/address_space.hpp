// Which file each address of a process's code comes from.
#pragma once

#include "kernel/mappings.hpp"

#include <memory>
#include <optional>
#include <unordered_map>

namespace cs::symbols {

// One program or library, or one process's generated code. It keeps its file open, so it outlives the
// process.
class Module;
class ModuleCache;

// An address as its module's own file has it, wherever the module was loaded.
struct Address {
  std::shared_ptr<Module> module;
  std::uint64_t value = 0;
  // Only the function is known, and `value` is its start. Such a frame gets no line.
  bool is_whole_function = false;

  bool operator==(const Address&) const = default;
};

// The modules of a recording, which its processes share. It and its address spaces are for one thread.
class Modules {
 public:
  Modules();
  ~Modules();

 private:
  friend class AddressSpace;
  std::unique_ptr<ModuleCache> cache_;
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

  // The rest is for the unwinder.
  [[nodiscard]] std::optional<Address> code_at(std::uint64_t address) const;
  // The real return address for which a timed function's stub stands, or else the address itself. Empty if
  // the process has gone without showing it.
  std::optional<std::uint64_t> behind_timing_stub(std::uint64_t address);
  // Where the process has an address of one of its modules.
  [[nodiscard]] std::optional<std::uint64_t> loaded_at(const Address& address) const;
  [[nodiscard]] ModuleCache& cache() const { return *cache_; }

 private:
  struct Region {
    kernel::Mapping mapping;
    std::shared_ptr<Module> module;
    std::uint64_t bias = 0;  // the process's address less the module's
  };

  Region region_for(const kernel::Mapping& mapping);
  [[nodiscard]] const Region* region_at(std::uint64_t address) const;
  const std::shared_ptr<Module>& generated_code();

  ModuleCache* cache_;
  pid_t pid_;
  std::vector<Region> regions_;  // in order of address
  std::shared_ptr<Module> generated_code_;
  std::unordered_map<std::uint64_t, std::uint64_t> behind_stubs_;
};

}  // namespace cs::symbols
