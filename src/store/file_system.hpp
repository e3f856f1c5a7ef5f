// What a live session needs of its file system. Its WAL has an index in the -shm file, which every reader and
// writer maps and locks. So they must all be on one machine, and both of those must work.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace cs::store {

// The kind of the file system that holds `path`, such as "NFS", if other machines may share it.
std::optional<std::string_view> shared_file_system_of(const std::filesystem::path& path);

// What the folder of `path` lacks for a live session, such as "locks (No locks available)". It finds out with
// a temporary file, and throws Error if it cannot make one.
std::optional<std::string> lack_for_live_session(const std::filesystem::path& path);

// Throws Error if a session cannot be recorded or pulled to `path`.
void check_folder_for_live_session(const std::filesystem::path& path);

}  // namespace cs::store
