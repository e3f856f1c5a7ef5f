#include "store/library.hpp"

#include "store/schema.hpp"
#include "store/session_file.hpp"
#include "store/temporary_file.hpp"

#include <fmt/chrono.h>
#include <pwd.h>
#include <sqlite3.h>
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

fs::path file_or_named_session(const fs::path& text) {
  std::error_code ignored;
  if (text.empty() || text.has_parent_path() ||
      (fs::exists(text, ignored) && !fs::is_directory(text, ignored)))
    return text;
  for (const char* extension : {session_extension, ""}) {
    if (fs::path named = library_folder() / (text.string() + extension); fs::is_regular_file(named, ignored))
      return named;
  }
  return text;
}

void copy_session(const fs::path& from, const fs::path& to, const std::function<bool(double)>& go_on) {
  if (is_same_file(from, to)) throw Error("the copy would replace the session itself; give it another name");
  check_destination(to, true);
  const TemporaryFile copy(to);
  {
    const std::unique_ptr<Database> source = open_session(from);
    const Transaction moment(*source, Transaction::Kind::read);
    const auto pages = static_cast<double>(source->integer("PRAGMA page_count"));
    Database target(copy.path(), Database::Access::write);
    const auto failure = [&](int code) {
      return Error("cannot write '{}': {}", to.string(), sqlite3_errstr(code));
    };
    const std::unique_ptr<sqlite3_backup, int (*)(sqlite3_backup*)> backup(
        sqlite3_backup_init(target.handle(), "main", source->handle(), "main"), sqlite3_backup_finish);
    if (!backup) throw failure(sqlite3_errcode(target.handle()));
    constexpr int pages_at_a_time = 2048;
    for (int code = 0; (code = sqlite3_backup_step(backup.get(), pages_at_a_time)) != SQLITE_DONE;) {
      if (code != SQLITE_OK) throw failure(code);
      if (!go_on(1 - sqlite3_backup_remaining(backup.get()) / pages)) throw Cancelled();
    }
  }
  settle(copy.path());
  move_session(copy.path(), to, true);
}

void follow_rename(fs::path& path, const fs::path& from, const fs::path& to) {
  std::error_code ignored;
  if (path.filename() == from.filename() &&
      is_same_file(fs::absolute(path, ignored).parent_path(), from.parent_path()))
    path = to;
}

}  // namespace cs::store
