// Finds the processes that descend from a command.
#pragma once

#include "record/options.hpp"

#include <set>
#include <string_view>

namespace cs::record {

// By the text of /proc/PID/stat, which is empty once the process has gone.
bool has_ended(std::string_view stat);

// Returns 0 if the process has gone.
pid_t parent_of(pid_t pid);
std::set<pid_t> children_of(pid_t parent);
std::set<pid_t> with_descendants(std::set<pid_t> family);

// What a command hands down to its descendants, which shows whose they are once their parents have gone.
class Inheritance {
 public:
  // `launch` has the command's environment, and `arena_fd` is the descriptor that it inherits.
  Inheritance(const Options& launch, int arena_fd);

  // Counts the live processes that are younger than `command`, and either have this inheritance or are
  // among the descendants that were `seen`.
  [[nodiscard]] int count_heirs(pid_t command, const std::set<pid_t>& seen) const;

 private:
  [[nodiscard]] bool is_held_by(pid_t pid) const;

  std::string locator_setting_;
  ino_t arena_inode_ = 0;
};

}  // namespace cs::record
