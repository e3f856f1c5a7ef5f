// The folder in which sessions go by default.
#pragma once

#include <filesystem>
#include <functional>
#include <vector>

namespace cs::store {

namespace info_key {
inline constexpr const char* git_commit = "git_commit";
}

// $XDG_DATA_HOME/cyclescope/sessions. It may not exist yet.
std::filesystem::path library_folder();

// Returns a path that is not in use, with a name such as "server-20260314-101500.cyclescope". It makes the
// folder if need be.
std::filesystem::path new_library_path(std::string_view label);

std::vector<std::filesystem::path> library_sessions();

// The file that a user means: `text` itself if there is such a file, or else the library's session of that
// name. With neither it returns `text`, so that opening it says what is wrong.
std::filesystem::path file_or_named_session(const std::filesystem::path& text);

// Copies the session, saved or live, as it is at one moment, over any file at `to`. It calls `go_on` with the
// share that is done, and throws Cancelled if that returns false. Throws Error.
void copy_session(const std::filesystem::path& from, const std::filesystem::path& to,
                  const std::function<bool(double)>& go_on);

// Sets `path` to `to` if it led to `from`, which has been renamed to that.
void follow_rename(std::filesystem::path& path, const std::filesystem::path& from,
                   const std::filesystem::path& to);

// Whether both exist, and are one file.
inline bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b) {
  std::error_code ignored;
  return std::filesystem::equivalent(a, b, ignored);
}

}  // namespace cs::store
