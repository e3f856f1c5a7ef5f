// Shares modules between processes, and bounds the descriptors and the memory that they take.
#pragma once

#include "symbols/code.hpp"

#include <chrono>
#include <map>

namespace cs::symbols {

class ModuleCache {
 public:
  // If the file cannot be used, the module has a fault.
  std::shared_ptr<Module> file_module(pid_t pid, const kernel::Mapping& mapping);
  const std::shared_ptr<Module>& vdso();

  // Null if the module has a fault, or no code that can be unwound. It is valid until the next `trim`.
  Code* code(const std::shared_ptr<Module>& module);
  // Closes what has not been used for longest, if too much is open.
  void trim();

 private:
  using Clock = std::chrono::steady_clock;
  struct Open {
    std::shared_ptr<Module> module;
    std::unique_ptr<Code> code;
    Clock::time_point used;
    Clock::time_point checked;
  };

  std::map<std::pair<FileVersion, std::string>, std::weak_ptr<Module>> known_;
  std::size_t known_after_sweep_ = 0;
  std::shared_ptr<Module> vdso_;
  std::size_t weight_bytes_ = 0;
  std::unordered_map<const Module*, Open> open_;
  Clock::time_point now_;  // at the last `trim`
};

}  // namespace cs::symbols
