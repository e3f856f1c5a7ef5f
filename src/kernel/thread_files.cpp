#include "kernel/thread_files.hpp"

#include "base/text.hpp"
#include "kernel/inner_ids.hpp"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <charconv>
#include <unordered_map>

namespace cs::kernel {

// The line is "running", or the call's number, its six arguments, sp and pc, or "-1", sp and pc.
std::variant<BlockedAt, NotBlocked> parse_blocked_at(std::string_view line) {
  if (line.starts_with("running")) return NotBlocked::running;
  BlockedAt at;
  if (const std::optional<std::uint64_t> number = number_at(line, 0)) at.system_call = *number;
  std::array<std::uint64_t, 8> values{};
  for (std::uint64_t& value : std::span(values).subspan(at.system_call ? 0 : at.arguments.size())) {
    const std::size_t prefix = line.find("0x");
    if (prefix == std::string_view::npos) return NotBlocked::gone;
    line.remove_prefix(prefix + 2);
    std::from_chars(line.data(), line.data() + line.size(), value, 16);
  }
  std::copy_n(values.begin(), at.arguments.size(), at.arguments.begin());
  at.sp = values[6];
  at.pc = values[7];
  if (at.pc == 0) return NotBlocked::gone;
  return at;
}

std::string ThreadFiles::path_of(const char* name) const {
  return fmt::format("/proc/{}/task/{}/{}", pid_, tid_, name);
}

std::string_view ThreadFiles::read(std::optional<ProcFile>& file, const char* name) {
  if (!file) file.emplace(path_of(name));
  return file->read();
}

ThreadFiles::Found ThreadFiles::blocked_at() {
  if (const std::string_view line = read(syscall_, "syscall"); !line.empty()) return parse_blocked_at(line);
  syscall_.reset();
  // The files of a thread that is exiting belong to root, but by then it has no memory.
  const std::string stat = read_file(path_of("stat"));
  constexpr std::size_t memory_size_field = 23;
  return stat_field(stat, memory_size_field) > 0U ? NotBlocked::refused : NotBlocked::gone;
}

std::optional<SchedulerCounts> ThreadFiles::scheduler_counts() {
  const std::string_view line = read(schedstat_, "schedstat");
  const std::uint64_t slices = number_at(line, 2).value_or(0);
  if (slices == 0) return std::nullopt;
  return SchedulerCounts{static_cast<Nanos>(number_at(line, 0).value_or(0)),
                         static_cast<Nanos>(number_at(line, 1).value_or(0)), slices};
}

std::optional<std::uint64_t> ThreadFiles::reads_and_writes() {
  const std::string_view lines = read(io_, "io");
  const std::optional<std::uint64_t> reads = number_at(value_of(lines, "syscr"), 0);
  const std::optional<std::uint64_t> writes = number_at(value_of(lines, "syscw"), 0);
  return reads && writes ? std::optional(*reads + *writes) : std::nullopt;
}

bool ThreadFiles::is_stopped() const {
  return lower_case(value_of(read_file(path_of("status")), "State")).starts_with('t');
}

pid_t ThreadFiles::own_tid() const { return inner_ids_of(pid_, tid_).value_or(InnerIds{pid_, tid_}).tid; }

std::size_t read_memory(pid_t tid, std::uint64_t address, std::span<std::byte> into) {
  const iovec here{into.data(), into.size()};
  const iovec there{std::bit_cast<void*>(address), into.size()};
  return static_cast<std::size_t>(std::max<ssize_t>(process_vm_readv(tid, &here, 1, &there, 1, 0), 0));
}

std::string system_call_name(std::int64_t number) {
  static const std::unordered_map<std::int64_t, const char*> names{
#include "system_calls.inc"
  };
  const auto name = names.find(number);
  return name != names.end() ? name->second : fmt::format("syscall_{}", number);
}

}  // namespace cs::kernel
