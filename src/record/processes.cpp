#include "record/processes.hpp"

#include "base/shell_words.hpp"
#include "kernel/proc_file.hpp"
#include "record/arena/shared_arena.hpp"
#include "record/session_info.hpp"

#include <unistd.h>

namespace cs::record {

Table attachable_processes() {
  Table table({{"pid", Style::exact, "Process"},
               {"scopes", Style::text, "Probe"},
               {"threads", Style::exact, "Threads"},
               {"command", Style::text, "Command"},
               {"id", Style::text}});
  for (const pid_t pid : kernel::numbered_entries("/proc")) {
    // The kernel's own threads, and zombies, have no command line.
    const bool has_command = !kernel::ProcFile(fmt::format("/proc/{}/cmdline", pid)).read().empty();
    if (pid == getpid() || !has_command || access(fmt::format("/proc/{}/fd", pid).c_str(), R_OK) != 0)
      continue;
    const std::vector<std::string> words = command_of(pid);
    // A recorder holds the arena of the program that it records, and must not be shown as instrumented for
    // that.
    std::error_code ignored;
    const std::string program =
        std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), ignored).filename();
    const bool is_recorder = program == "cyclescope" || program == "cyclescope-gui";
    const std::optional<std::uint64_t> threads =
        kernel::stat_field(kernel::read_file(fmt::format("/proc/{}/stat", pid)), 20);
    table.add({std::to_string(pid), !is_recorder && find_arena(pid) ? "● instrumented" : "",
               cell(std::optional<Number>(threads)), join_words(words), std::int64_t{pid}});
  }
  std::reverse(table.rows.begin(), table.rows.end());
  std::stable_partition(table.rows.begin(), table.rows.end(),
                        [](const Row& row) { return row[1] != Cell(""); });
  return table;
}

}  // namespace cs::record
