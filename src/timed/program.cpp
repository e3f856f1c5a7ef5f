#include "timed/program.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "symbols/runtime.hpp"
#include "timed/preload.hpp"
#include "timed/special.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <algorithm>

namespace cs::timed {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view usual_loader = "/lib64/ld-linux-x86-64.so.2";

fs::path find_program(const Command& command) {
  if (command.program.find('/') != std::string::npos) return command.directory / command.program;
  const std::string folders = command.variable("PATH");
  for (const std::string_view folder :
       split(folders.empty() ? std::string_view("/bin:/usr/bin") : folders, ':')) {
    fs::path path = command.directory / folder / command.program;
    if (std::error_code ignored; fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0)
      return path;
  }
  return {};
}

StartingModule open_module(const fs::path& path, const Command& command) {
  std::error_code ignored;
  const fs::path real = fs::canonical(path, ignored);
  return {Binary::open(real, symbols::OpenFile::open(real), 0, command.uses_debuginfod), path.filename()};
}

bool is_glibcs_loader(std::string_view path) {
  return fs::path(path).filename() == fs::path(usual_loader).filename();
}

// As ldd does, it asks the loader, which runs none of the program's code. It is always the system's loader,
// since the file could name any program as its own.
std::string loaders_list(const Binary& program, const Command& command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot list the libraries: {}", describe_errno(errno));
  const FileDescriptor output(ends[0]);
  FileDescriptor input(ends[1]);
  std::string loader(usual_loader);
  std::string path = program.path();
  std::string trace = "LD_TRACE_LOADED_OBJECTS=1";
  std::string folders = "LD_LIBRARY_PATH=" + command.variable("LD_LIBRARY_PATH");
  std::string preloaded = "LD_PRELOAD=" + command.variable("LD_PRELOAD");
  const std::array<char*, 3> arguments{loader.data(), path.data()};
  const std::array<char*, 4> environment{trace.data(), folders.data(), preloaded.data()};

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.get(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  if (!command.directory.empty()) posix_spawn_file_actions_addchdir_np(&actions, command.directory.c_str());
  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, loader.c_str(), &actions, nullptr, arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return {};
  input = {};
  std::string list;
  std::array<char, 4096> part{};
  for (ssize_t size = 0; (size = TEMP_FAILURE_RETRY(read(output.get(), part.data(), part.size()))) > 0;)
    list.append(part.data(), static_cast<std::size_t>(size));
  TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
  return list;
}

// Each line is "NAME => PATH (ADDRESS)" or "PATH (ADDRESS)".
void add_libraries(std::vector<StartingModule>& modules, const Command& command) {
  const std::string list = loaders_list(*modules.front().binary, command);
  for (std::string_view line : split(list, '\n')) {
    line = trim(line.substr(0, line.rfind(" (0x")));
    if (const std::size_t arrow = line.find(" => "); arrow != std::string_view::npos)
      line.remove_prefix(arrow + 4);
    if (line.empty()) continue;
    StartingModule module = open_module(command.directory / line, command);
    if (module.binary && module.binary->file_name() != library_name) modules.push_back(std::move(module));
  }
}

bool gains_privileges(const Binary& program) {
  const int fd = program.image().file().fd();
  struct stat status {};
  return (fstat(fd, &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)) != 0) ||
         fgetxattr(fd, "security.capability", nullptr, 0) > 0;
}

bool asks_for_shadow_stack(const Command& command) {
  const std::string tunables = command.variable("GLIBC_TUNABLES");
  return std::ranges::any_of(split(tunables, ':'), [](std::string_view setting) {
    constexpr std::string_view features = "glibc.cpu.hwcaps=";
    return setting == "glibc.cpu.x86_shstk=on" ||
           (setting.starts_with(features) &&
            std::ranges::count(split(setting.substr(features.size()), ','), "SHSTK") > 0);
  });
}

}  // namespace

std::string Command::variable(std::string_view name) const {
  const std::string start = std::string(name) + '=';
  const auto last = std::find_if(environment.rbegin(), environment.rend(),
                                 [&](const std::string& setting) { return setting.starts_with(start); });
  if (last != environment.rend()) return last->substr(start.size());
  const char* ours = std::getenv(std::string(name).c_str());
  return ours == nullptr ? "" : ours;
}

std::vector<StartingModule> starting_modules(const Command& command) {
  std::vector<StartingModule> modules;
  fs::path path = find_program(command);
  constexpr int max_scripts = 5;
  for (int scripts = 0; modules.empty(); ++scripts) {
    const symbols::FileRef file = symbols::OpenFile::open(path);
    if (!file && access(path.c_str(), F_OK) != 0) return {};
    const std::string start = file ? file->read(0, 256) : "";
    if (start.starts_with("#!") && scripts < max_scripts) {
      const std::string_view line = trim(std::string_view(start).substr(2));
      path = command.directory / line.substr(0, line.find_first_of(" \t\n"));
    } else if (!modules.emplace_back(open_module(path, command)).binary) {
      throw Error("cannot find the functions of '{}': it is not a program or a library that can be read",
                  path.string());
    }
  }
  const Binary& program = *modules.front().binary;
  const bool is_dynamic =
      program.loader().empty() ? !program.soname().empty() : is_glibcs_loader(program.loader());
  if (program.is_x86_64() && is_dynamic) add_libraries(modules, command);
  return modules;
}

std::optional<std::string> why_unsafe(const Command& command, std::span<const StartingModule> modules) {
  const Binary& program = *modules.front().binary;
  if (!program.is_x86_64()) return "it is not for x86-64, the only processor on which timing is supported";
  for (const StartingModule& module : modules) {
    if (std::optional<std::string> reason = why_unsafe_with(*module.binary)) return reason;
  }
  const bool is_library = program.loader().empty() && program.imports("__cxa_finalize") &&
                          program.image().section(".dynsym") != nullptr;
  if (program.loader().empty() && program.soname().empty() && !is_library)
    return "it is statically linked, so no library can be loaded into it";
  if (!program.loader().empty() && !is_glibcs_loader(program.loader()))
    return fmt::format("its loader is {}, and only glibc's is supported", program.loader());
  if (gains_privileges(program))
    return "it is setuid or setgid, or has capabilities, so no library may be loaded into it";
  if (asks_for_shadow_stack(command))
    return "GLIBC_TUNABLES asks for a shadow stack, which forbids a changed return address";
  return std::nullopt;
}

bool may_run_other_code(std::span<const StartingModule> modules) {
  return std::ranges::any_of(modules, [&](const StartingModule& module) {
    const Binary& binary = *module.binary;
    return !symbols::is_runtime_library(binary.file_name()) &&
           std::ranges::any_of(
               std::array{"dlopen", "execl", "execle", "execlp", "execv", "execve", "execvp", "execvpe",
                          "fexecve", "popen", "posix_spawn", "posix_spawnp", "system"},
               [&](std::string_view symbol) { return binary.imports(symbol); });
  });
}

}  // namespace cs::timed
