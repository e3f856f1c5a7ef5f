#include "store/library.hpp"

#include "store/schema.hpp"

#include <fmt/chrono.h>
#include <pwd.h>
#include <unistd.h>

namespace cs::store {

namespace fs = std::filesystem;

fs::path library_folder() {
  const fs::path tail = "cyclescope/sessions";
  if (const char* data = std::getenv("XDG_DATA_HOME"); data != nullptr && *data == '/') return data / tail;
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home == '\0') {
    const passwd* user = getpwuid(getuid());
    if (user == nullptr) throw Error("there is no folder for sessions: set HOME or XDG_DATA_HOME, or use -o");
    home = user->pw_dir;
  }
  return fs::path(home) / ".local/share" / tail;
}

fs::path new_library_path(std::string_view label) {
  const fs::path folder = library_folder();
  std::error_code error;
  if (fs::create_directories(folder, error)) fs::permissions(folder, fs::perms::owner_all, error);
  if (error) throw Error("cannot create the folder '{}': {}", folder.string(), error.message());

  constexpr std::size_t max_label_bytes = 60;
  std::string stem(label.substr(0, max_label_bytes));
  for (char& character : stem) {
    if (std::isalnum(character, std::locale::classic()) || character == '+' || character == '-') continue;
    character = '_';
  }
  stem += fmt::format("-{:%Y%m%d-%H%M%S}", fmt::localtime(std::time(nullptr)));
  fs::path path = folder / (stem + session_extension);
  for (int copy = 2; fs::exists(path, error); ++copy)
    path = folder / fmt::format("{}-{}{}", stem, copy, session_extension);
  return path;
}

std::vector<fs::path> library_sessions() {
  std::vector<fs::path> paths;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(library_folder(), ignored)) {
    if (entry.path().extension() == session_extension) paths.push_back(entry.path());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

}  // namespace cs::store
