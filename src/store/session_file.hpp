// A session as a file, with the -wal and -shm files that it has while it is written.
//
// Nothing opens a session except through SQLite: closing any other descriptor for the file would release
// every lock that this process holds on it.
#pragma once

#include "store/sqlite.hpp"

namespace cs::store {

// An empty file that only its owner can read, in the folder of `neighbour`. It is removed unless it has
// moved.
class TemporaryFile {
 public:
  explicit TemporaryFile(const std::filesystem::path& neighbour);
  ~TemporaryFile();
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// Identifies this process as the writer of this very file: a copy of a live session is not live.
std::string writer_signature(const std::filesystem::path& path);
// A writer in another PID namespace cannot be seen, and counts as alive while it keeps writing.
bool writer_is_alive(const std::filesystem::path& path, std::string_view signature);

// The process that is writing the session, if there is one in this PID namespace.
std::optional<std::int64_t> writing_process(Database& database);
bool has_live_writer(Database& database);

// Opens a session for reading, even in a read-only folder or on a full disk. Throws Error if it is not one
// that we read.
std::unique_ptr<Database> open_session(const std::filesystem::path& path);

// If nobody is writing or reading the session, merges its WAL into it, so that it is one file that opens
// anywhere.
void settle(const std::filesystem::path& path) noexcept;

// Throws Error unless a new session could take this name.
void check_destination(const std::filesystem::path& path, bool replace);

// These refuse a session that is being recorded.
void move_session(const std::filesystem::path& from, const std::filesystem::path& to, bool replace);
void rename_session(const std::filesystem::path& from, const std::filesystem::path& to);
void remove_session(const std::filesystem::path& path);

// Opens a saved or live session for writing. Throws Error if it is not a session that we read.
std::unique_ptr<Database> open_to_change(const std::filesystem::path& path);

}  // namespace cs::store
