#include "record/git_commit.hpp"

#include "base/file_descriptor.hpp"
#include "base/text.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace cs::record {
namespace {

// Empty for a pipe or a device, whose reader could wait for ever, and for a file that would take long to
// read.
std::string text_of_git_file(const std::filesystem::path& path, std::uintmax_t most_bytes = 4096) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error || size > most_bytes) return {};
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  std::string text(size, '\0');
  if (!file || read(file.get(), text.data(), size) != std::ssize(text)) return {};
  return std::string(trim(text));
}

// In a worktree or a submodule, .git is a file that says where the folder is.
std::filesystem::path git_folder_around(std::filesystem::path folder) {
  constexpr std::string_view link = "gitdir: ";
  for (std::error_code ignored; !folder.empty(); folder = folder.parent_path()) {
    if (exists(folder / ".git/HEAD", ignored)) return folder / ".git";
    if (const std::string text = text_of_git_file(folder / ".git"); text.starts_with(link))
      return folder / text.substr(link.size());
    if (!folder.has_relative_path()) break;
  }
  return {};
}

// A branch has a file of its own, or else a line "COMMIT NAME" among the packed ones.
std::string target_of_branch(const std::filesystem::path& repository, const std::string& branch) {
  constexpr std::uintmax_t most_packed_bytes = 8'000'000;
  if (std::error_code ignored; exists(repository / branch, ignored))
    return text_of_git_file(repository / branch);
  const std::string lines = '\n' + text_of_git_file(repository / "packed-refs", most_packed_bytes) + '\n';
  const std::size_t end = lines.find(' ' + branch + '\n');
  if (end == std::string::npos) return {};
  const std::size_t start = lines.rfind('\n', end) + 1;
  return lines.substr(start, end - start);
}

}  // namespace

std::optional<std::string> git_commit_of(const std::filesystem::path& folder) {
  constexpr std::string_view reference = "ref: ";
  std::error_code ignored;
  const std::filesystem::path git = git_folder_around(canonical(folder, ignored));
  if (git.empty()) return std::nullopt;
  std::string head = text_of_git_file(git / "HEAD");
  if (head.starts_with("ref: refs/") && head.find("..") == std::string::npos)
    head = target_of_branch(git / text_of_git_file(git / "commondir"), head.substr(reference.size()));
  const bool is_commit = (head.size() == 40 || head.size() == 64) &&
                         head.find_first_not_of("0123456789abcdef") == std::string::npos;
  return is_commit ? std::optional(head) : std::nullopt;
}

}  // namespace cs::record
