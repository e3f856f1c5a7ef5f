// Reading /proc and /sys.
#pragma once

#include "base/file_descriptor.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cs::kernel {

// A file that is read again and again. It stays open, since opening costs more than reading.
class ProcFile {
 public:
  explicit ProcFile(const std::string& path);

  // Returns what the file holds now, or nothing if it cannot be read. The view is valid until the next read.
  std::string_view read();

 private:
  FileDescriptor fd_;
  std::string buffer_;
};

// Returns a file's text without the white space around it, or nothing if it cannot be read.
std::string read_file(const std::string& path);

// The names in a folder that are numbers, in order.
std::vector<int> numbered_entries(const std::string& folder);

// The word with this index, counted from 0, as a number.
std::optional<std::uint64_t> number_at(std::string_view words, std::size_t index);

// The rest of the first line that starts with `key`, without the colon or spaces after the key.
std::string_view value_of(std::string_view lines, std::string_view key);

// A field of /proc/PID/stat, by its number in proc(5). The state, field 3, is not a number.
std::optional<std::uint64_t> stat_field(std::string_view stat, std::size_t number);
bool is_zombie(std::string_view stat);
bool is_being_reaped(std::string_view stat);

// Parses a list such as "0-3,8".
std::vector<int> parse_cpu_list(std::string_view list);
std::vector<int> online_cpus();

}  // namespace cs::kernel
