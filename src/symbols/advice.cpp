#include "symbols/advice.hpp"

#include "symbols/mapped_file.hpp"

#include <fmt/format.h>

#include <filesystem>

namespace cs::symbols {
namespace {

bool is_system_path(std::string_view path) {
  return (path.starts_with("/usr/") && !path.starts_with("/usr/local/")) || path.starts_with("/lib") ||
         path.starts_with("/bin/") || path.starts_with("/sbin/");
}

// The Debian package that installed a file, or nothing.
std::string package_of(const Module& module) {
  constexpr std::uint64_t max_list_bytes = 16 << 20;
  // A package may list /lib/x for the file that the kernel calls /usr/lib/x.
  const std::string line = '\n' + module.path() + '\n';
  const std::string unmerged_line = module.path().starts_with("/usr/") ? '\n' + line.substr(5) : line;
  std::error_code error;
  std::filesystem::directory_iterator entry(root_of(module.user()) + "/var/lib/dpkg/info", error);
  if (error) entry = {"/var/lib/dpkg/info", error};
  for (; !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    const FileRef file = entry->path().extension() == ".list" ? OpenFile::open(entry->path()) : nullptr;
    if (!file) continue;
    const std::string list = file->read(0, std::min(file->version().size, max_list_bytes));
    if (list.find(line) == std::string::npos && list.find(unmerged_line) == std::string::npos) continue;
    const std::string name = entry->path().stem();
    return name.substr(0, name.find(':'));
  }
  return {};
}

std::string remedy_for(const Module& module) {
  if (!is_system_path(module.path())) return "Build it with -g, and do not strip it.";
  const std::string package = package_of(module);
  if (package.empty()) return "Install its debug package.";
  return fmt::format("Install its debug package, which is usually {}-{}.", package,
                     package == "libc6" ? "dbg" : "dbgsym");
}

}  // namespace

std::string advice_on_fault(const Module& module) {
  const auto sentence = [&](std::string_view why, std::string_view remedy) {
    return fmt::format("{} {}, so stacks end there and its functions have no names. {}", module.path(), why,
                       remedy);
  };
  switch (module.fault()) {
    case Module::Fault::corrupt: return sentence("is truncated or corrupt", "Build or install it again.");
    case Module::Fault::changed: return sentence("was written to while in use", "Start the program again.");
    default:
      return sentence("cannot be read, or was deleted or replaced after it was loaded",
                      "Check its permissions, or start the program again.");
  }
}

std::string advice_on_no_symbols(const Module& module) {
  if (module.kind() == Module::Kind::generated) {
    return "Some generated code has no names. Have its compiler write /tmp/perf-PID.map, as node does with "
           "--perf-basic-prof.";
  }
  return fmt::format("{} is stripped, so only its exported functions have names, and none has lines. {}",
                     module.path(), remedy_for(module));
}

std::string advice_on_no_lines(const Module& module, bool is_unreadable) {
  const char* why =
      is_unreadable ? "debug information that is corrupt, too large or incomplete" : "no debug information";
  return fmt::format("{} has {}, so its frames have no lines. {}", module.path(), why, remedy_for(module));
}

}  // namespace cs::symbols
