#include "symbols/perf_map.hpp"

#include "base/text.hpp"
#include "kernel/proc_file.hpp"
#include "symbols/mapped_file.hpp"

#include <fmt/format.h>

#include <charconv>
#include <ctime>

namespace cs::symbols {
namespace {

constexpr std::size_t max_perf_map_weight_bytes = 32 << 20;
constexpr std::size_t max_perf_map_read_bytes = 256 << 20;
constexpr std::size_t max_generated_name_bytes = 1000;

std::optional<std::uint64_t> take_hex(std::string_view& line) {
  if (line.starts_with("0x")) line.remove_prefix(2);
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), number, 16);
  line.remove_prefix(static_cast<std::size_t>(end - line.data()));
  if (error != std::errc() || !line.starts_with(' ')) return std::nullopt;
  line = trim(line);
  return number;
}

std::size_t generated_weight_bytes(const std::string& name) { return 128 + name.size(); }

}  // namespace

PerfMapPlace perf_map_place(pid_t pid) {
  const std::string status = kernel::read_file(fmt::format("/proc/{}/status", pid));
  const std::optional<std::uint64_t> start_ticks =
      kernel::stat_field(kernel::read_file(fmt::format("/proc/{}/stat", pid)), 22);
  const std::optional<std::uint64_t> owner = kernel::number_at(kernel::value_of(status, "Uid"), 1);
  if (!start_ticks || !owner) return {};
  timespec since_boot{};
  clock_gettime(CLOCK_BOOTTIME, &since_boot);
  PerfMapPlace place{.owner = static_cast<uid_t>(*owner)};
  // The 2 allows for rounding.
  place.process_start_s = std::time(nullptr) - since_boot.tv_sec +
                          static_cast<std::int64_t>(*start_ticks) / sysconf(_SC_CLK_TCK) - 2;

  // The process names the file by the id that it has in its own namespace, which is the last of these.
  auto own_pid = static_cast<std::uint64_t>(pid);
  for (std::size_t index = 0; const auto id = kernel::number_at(kernel::value_of(status, "NSpid"), index);
       ++index)
    own_pid = *id;
  const std::string path = fmt::format("/tmp/perf-{}.map", own_pid);
  place.paths.push_back(root_of(pid) + path);
  struct stat theirs {};
  struct stat ours {};
  if (stat((root_of(pid) + "/tmp").c_str(), &theirs) == 0 && stat("/tmp", &ours) == 0 &&
      theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino)
    place.paths.push_back(path);
  return place;
}

FrameRef PerfMap::frame_at(std::uint64_t address) {
  if (!file_) open_file();
  if (file_) read_new_lines();
  const auto after = functions_.upper_bound(address);
  if (after == functions_.begin() || address >= std::prev(after)->second.end) return nullptr;
  Function& function = std::prev(after)->second;
  if (!function.frame) function.frame = std::make_shared<const Frame>(Frame{to_valid_utf8(function.name)});
  return function.frame;
}

void PerfMap::open_file() {
  for (const std::string& path : place_.paths) {
    FileRef file = OpenFile::open(path);
    struct stat status {};
    // Anyone may make a file in /tmp.
    if (!file || fstat(file->fd(), &status) != 0 || (status.st_uid != place_.owner && status.st_uid != 0) ||
        status.st_mtim.tv_sec < place_.process_start_s)
      continue;
    file_ = std::move(file);
    return;
  }
}

void PerfMap::read_new_lines() {
  constexpr std::size_t block_bytes = 64 << 10;
  const std::uint64_t size = file_->present_version().size;
  if (size < read_bytes_ || size - read_bytes_ > max_perf_map_read_bytes) {
    forget_all();
    read_bytes_ = size < read_bytes_ ? 0 : size;
  }
  while (read_bytes_ < size) {
    const std::string block =
        file_->read(read_bytes_, std::min<std::uint64_t>(block_bytes, size - read_bytes_));
    const std::size_t whole = block.rfind('\n') + 1;
    // The last line may still be being written.
    if (whole == 0 && block.size() < block_bytes) return;
    for (const std::string_view line : split(std::string_view(block).substr(0, whole), '\n')) add(line);
    read_bytes_ += whole == 0 ? block.size() : whole;
  }
}

void PerfMap::add(std::string_view line) {
  const std::optional<std::uint64_t> start = take_hex(line);
  const std::optional<std::uint64_t> size = start ? take_hex(line) : std::nullopt;
  if (!size || *start + *size <= *start || line.empty()) return;
  if (weight_bytes_ > max_perf_map_weight_bytes) forget_all();
  // New code takes the place of whatever it overlaps.
  auto old = functions_.lower_bound(*start);
  if (old != functions_.begin() && std::prev(old)->second.end > *start) --old;
  for (; old != functions_.end() && old->first < *start + *size; old = functions_.erase(old))
    weight_bytes_ -= generated_weight_bytes(old->second.name);
  Function function{*start + *size, std::string(line.substr(0, max_generated_name_bytes))};
  weight_bytes_ += generated_weight_bytes(function.name);
  functions_.emplace(*start, std::move(function));
}

void PerfMap::forget_all() {
  functions_.clear();
  weight_bytes_ = 0;
}

}  // namespace cs::symbols
