#include "record/family.hpp"

#include "kernel/proc_file.hpp"
#include "record/arena/shared_arena.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <fstream>
#include <map>

namespace cs::record {
namespace {

std::string stat_of_process(pid_t pid) { return kernel::read_file(fmt::format("/proc/{}/stat", pid)); }

// This reads nothing of other processes, but may miss a child while its siblings exit. So it serves for a
// hint, and not for deciding whom to signal.
void add_listed_children(pid_t parent, std::vector<pid_t>& children) {
  for (const pid_t tid : kernel::numbered_entries(fmt::format("/proc/{}/task", parent))) {
    std::ifstream list(fmt::format("/proc/{}/task/{}/children", parent, tid));
    for (pid_t child = 0; list >> child;) children.push_back(child);
  }
}

}  // namespace

pid_t parent_of(pid_t pid) {
  return static_cast<pid_t>(kernel::stat_field(stat_of_process(pid), 4).value_or(0));
}

// A main thread that has exited before the other threads is a zombie too, so the number of threads is checked
// as well.
bool has_ended(std::string_view stat) {
  return stat.empty() || (kernel::is_zombie(stat) && kernel::stat_field(stat, 20) <= 1U);
}

std::set<pid_t> children_of(pid_t parent) {
  std::set<pid_t> children;
  for (const pid_t pid : kernel::numbered_entries("/proc")) {
    if (parent_of(pid) == parent) children.insert(pid);
  }
  return children;
}

std::set<pid_t> with_descendants(std::set<pid_t> family) {
  std::multimap<pid_t, pid_t> children;
  for (const pid_t pid : kernel::numbered_entries("/proc")) children.emplace(parent_of(pid), pid);
  for (std::vector<pid_t> parents(family.begin(), family.end()); !parents.empty();) {
    auto [child, end] = children.equal_range(parents.back());
    for (parents.pop_back(); child != end; ++child) {
      if (family.insert(child->second).second) parents.push_back(child->second);
    }
  }
  return family;
}

Inheritance::Inheritance(const Options& launch, int arena_fd) {
  for (const std::string& setting : launch.environment) {
    if (setting.starts_with(std::string(layout::locator_variable) + "=")) locator_setting_ = setting + '\0';
  }
  if (struct stat file{}; fstat(arena_fd, &file) == 0) arena_inode_ = file.st_ino;
}

// A daemon may close its descriptors, or write its title over its environment.
bool Inheritance::is_held_by(pid_t pid) const {
  kernel::ProcFile environment(fmt::format("/proc/{}/environ", pid));
  if (!locator_setting_.empty() && environment.read().find(locator_setting_) != std::string_view::npos)
    return true;
  const std::optional<std::filesystem::path> arena = find_arena(pid);
  struct stat file {};
  return arena && stat(arena->c_str(), &file) == 0 && file.st_ino == arena_inode_;
}

int Inheritance::count_heirs(pid_t command, const std::set<pid_t>& seen) const {
  constexpr std::size_t start_time_field = 22;
  const std::optional<std::uint64_t> started = kernel::stat_field(stat_of_process(command), start_time_field);
  // An orphan is adopted by one of its ancestors, or by the first process.
  std::set<pid_t> adopters{1};
  for (pid_t pid = getpid(); pid > 1 && adopters.insert(pid).second;) pid = parent_of(pid);
  std::vector<pid_t> candidates;
  for (const pid_t adopter : adopters) add_listed_children(adopter, candidates);
  int heirs = 0;
  for (std::set<pid_t> known = adopters; !candidates.empty();) {
    const pid_t pid = candidates.back();
    candidates.pop_back();
    if (!known.insert(pid).second) continue;
    const std::string stat = stat_of_process(pid);
    if (has_ended(stat) || kernel::stat_field(stat, start_time_field) < started) continue;
    if (seen.contains(pid) || is_held_by(pid)) ++heirs;
    add_listed_children(pid, candidates);
  }
  return heirs;
}

}  // namespace cs::record
