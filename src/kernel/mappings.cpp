#include "kernel/mappings.hpp"

#include "base/text.hpp"

#include <fmt/format.h>

#include <sys/sysmacros.h>

#include <array>
#include <cinttypes>
#include <cstdio>
#include <memory>

namespace cs::kernel {

std::vector<Mapping> code_mappings(pid_t pid) {
  // The kernel gives this file a page at a time, so one read does not get it all.
  const std::unique_ptr<FILE, int (*)(FILE*)> maps(
      std::fopen(fmt::format("/proc/{}/maps", pid).c_str(), "re"), std::fclose);
  std::string text;
  std::array<char, 4096> page{};
  while (const std::size_t size = maps ? std::fread(page.data(), 1, page.size(), maps.get()) : 0)
    text.append(page.data(), size);

  std::vector<Mapping> mappings;
  for (const std::string_view view : split(text, '\n')) {
    const std::size_t space = view.find(' ');
    if (space == std::string_view::npos || space + 3 >= view.size() || view[space + 3] != 'x') continue;
    const std::string line(view);
    Mapping mapping;
    unsigned major_number = 0;
    unsigned minor_number = 0;
    std::uint64_t inode = 0;
    int path_at = 0;
    if (std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %x:%x %" SCNu64 " %n",
                    &mapping.start, &mapping.end, &mapping.file_offset, &major_number, &minor_number, &inode,
                    &path_at) != 6)
      continue;
    mapping.device = makedev(major_number, minor_number);
    mapping.inode = inode;
    mapping.path = line.substr(static_cast<std::size_t>(path_at));
    mappings.push_back(std::move(mapping));
  }
  return mappings;
}

}  // namespace cs::kernel
