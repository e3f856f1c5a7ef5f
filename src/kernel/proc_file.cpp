#include "kernel/proc_file.hpp"

#include "base/text.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <charconv>
#include <memory>
#include <numeric>

namespace cs::kernel {
namespace {

// A command's name may hold spaces and brackets, so fields are counted from the last bracket.
std::string_view after_name(std::string_view stat) {
  const std::size_t bracket = stat.rfind(") ");
  return bracket == std::string_view::npos ? "" : stat.substr(bracket + 2);
}

}  // namespace

ProcFile::ProcFile(const std::string& path)
    : fd_(open(path.c_str(), O_RDONLY | O_CLOEXEC)), buffer_(512, '\0') {}

std::string_view ProcFile::read() {
  while (true) {
    const ssize_t size = pread(fd_.get(), buffer_.data(), buffer_.size(), 0);
    if (size < std::ssize(buffer_)) return {buffer_.data(), size < 0 ? 0 : static_cast<std::size_t>(size)};
    buffer_.resize(buffer_.size() * 4);
  }
}

std::string read_file(const std::string& path) { return std::string(trim(ProcFile(path).read())); }

std::vector<int> numbered_entries(const std::string& folder) {
  std::vector<int> numbers;
  const std::unique_ptr<DIR, int (*)(DIR*)> entries(opendir(folder.c_str()), closedir);
  while (const dirent* entry = entries ? readdir(entries.get()) : nullptr) {
    if (const auto number = number_at(static_cast<const char*>(entry->d_name), 0))
      numbers.push_back(static_cast<int>(*number));
  }
  std::sort(numbers.begin(), numbers.end());
  return numbers;
}

std::optional<std::uint64_t> number_at(std::string_view words, std::size_t index) {
  constexpr std::string_view spaces = " \t\n";
  std::size_t start = words.find_first_not_of(spaces);
  for (; index > 0; --index) start = words.find_first_not_of(spaces, words.find_first_of(spaces, start));
  std::uint64_t number = 0;
  if (start == std::string_view::npos) return std::nullopt;
  if (std::from_chars(words.data() + start, words.data() + words.size(), number).ec != std::errc())
    return std::nullopt;
  return number;
}

std::string_view value_of(std::string_view lines, std::string_view key) {
  constexpr std::string_view separators = ": \t";
  for (std::size_t at = lines.find(key); at != std::string_view::npos; at = lines.find(key, at + 1)) {
    std::string_view rest = lines.substr(at + key.size());
    rest = rest.substr(0, rest.find('\n'));
    const std::size_t value = rest.find_first_not_of(separators);
    if ((at == 0 || lines[at - 1] == '\n') && value != 0) return rest.substr(std::min(value, rest.size()));
  }
  return {};
}

std::optional<std::uint64_t> stat_field(std::string_view stat, std::size_t number) {
  return number_at(after_name(stat), number - 3);
}

bool is_zombie(std::string_view stat) { return after_name(stat).starts_with('Z'); }

bool is_being_reaped(std::string_view stat) { return after_name(stat).starts_with('X'); }

std::vector<int> parse_cpu_list(std::string_view list) {
  std::vector<int> cpus;
  for (const std::string_view range : split(list, ',')) {
    const std::optional<std::uint64_t> first = number_at(range, 0);
    const std::optional<std::uint64_t> last = number_at(range.substr(range.find('-') + 1), 0);
    if (!first || !last) continue;
    for (std::uint64_t cpu = *first; cpu <= *last; ++cpu) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

std::vector<int> online_cpus() {
  std::vector<int> cpus = parse_cpu_list(read_file("/sys/devices/system/cpu/online"));
  if (cpus.empty()) {
    cpus.resize(static_cast<std::size_t>(std::max(1L, sysconf(_SC_NPROCESSORS_ONLN))));
    std::iota(cpus.begin(), cpus.end(), 0);
  }
  return cpus;
}

}  // namespace cs::kernel
