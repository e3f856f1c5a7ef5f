// A session as a file, with the -wal and -shm files that it has while it is written.
//
// Nothing opens a session except through SQLite: closing any other descriptor for the file would release
// every lock that this process holds on it.
#pragma once

#include "store/liveness.hpp"
#include "store/sqlite.hpp"

namespace cs::store {

// Opens a session for reading, even in a read-only folder or on a full disk. Throws Error if it is not one
// that we read.
std::unique_ptr<Database> open_session(const std::filesystem::path& path);

// If the session has no writer, moves all of its WAL into the main file, which is then whole by itself. It
// waits for `patience` for those who are in the middle of reading. If nobody else has the WAL open, that goes
// too.
void settle(const std::filesystem::path& path, Nanos patience = 0) noexcept;

// Throws Error unless a new session could take this name.
void check_destination(const std::filesystem::path& path, bool replace);

// These refuse a session that is being recorded.
void move_session(const std::filesystem::path& from, const std::filesystem::path& to, bool replace);
void rename_session(const std::filesystem::path& from, const std::filesystem::path& to);
void remove_session(const std::filesystem::path& path);

// Opens a saved or live session for writing. Throws Error if it is not a session that we read.
std::unique_ptr<Database> open_to_change(const std::filesystem::path& path);

}  // namespace cs::store
