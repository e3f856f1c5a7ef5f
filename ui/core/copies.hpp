// Which sessions are copies of another machine's. A copy has the same tables as its original, so this is kept
// in the settings, by facts of the session that stay when its file is renamed.
#pragma once

#include <filesystem>
#include <string>

namespace cs::ui {

// A row of a host's library.
struct FarSession {
  std::string file;
  std::string start_time;
  std::string title;
  bool is_live = false;
};

// `far_file` is empty for a recording that the window has started, whose file there it is not told.
void remember_copy(const std::filesystem::path& copy, const std::string& host, const std::string& far_file);
// Empty unless the dashboard has made this copy.
std::string host_of_copy(const std::filesystem::path& path);
// The copy that the library has of the session, or else a new path there. It reads the whole library.
std::filesystem::path path_for_copy(const std::string& host, const FarSession& session);

}  // namespace cs::ui
