// The probe's layout has a member named like one of Qt's keywords.
#undef slots

#include "core/processes.hpp"

#include "counters/proc_file.hpp"
#include "model/shell_words.hpp"
#include "record/session_info.hpp"
#include "record/shared_arena.hpp"

#include <unistd.h>

namespace cs::ui {

Table attachable_processes() {
  Table table({{"pid", Style::exact, "Process"},
               {"scopes", Style::text, "Probe"},
               {"threads", Style::exact, "Threads"},
               {"command", Style::text, "Command"},
               {"id", Style::text}});
  for (const pid_t pid : counters::numbered_entries("/proc")) {
    // The kernel's own threads, and zombies, have no command line.
    const bool has_command = !counters::ProcFile(fmt::format("/proc/{}/cmdline", pid)).read().empty();
    if (pid == getpid() || !has_command || access(fmt::format("/proc/{}/fd", pid).c_str(), R_OK) != 0)
      continue;
    const std::vector<std::string> words = record::command_of(pid);
    const bool is_recorder =
        std::filesystem::path(words.front()).filename().string().starts_with("cyclescope") &&
        !words.front().ends_with("demo");
    const std::optional<std::uint64_t> threads =
        counters::stat_field(counters::read_file(fmt::format("/proc/{}/stat", pid)), 20);
    table.add({std::to_string(pid), !is_recorder && record::find_arena(pid) ? "● instrumented" : "",
               cell(std::optional<Number>(threads)), join_words(words), std::int64_t{pid}});
  }
  std::reverse(table.rows.begin(), table.rows.end());
  std::stable_partition(table.rows.begin(), table.rows.end(),
                        [](const Row& row) { return row[1] != Cell(""); });
  return table;
}

}  // namespace cs::ui
