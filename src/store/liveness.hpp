// Whether a session still has a writer. The writer leaves its signature in the table `progress`.
#pragma once

#include "store/sqlite.hpp"

namespace cs::store {

// Identifies this process as the writer of this very file: a copy of a live session is not live.
std::string writer_signature(const std::filesystem::path& path);
// A writer in another PID namespace cannot be seen, and counts as alive while it keeps writing.
bool writer_is_alive(const std::filesystem::path& path, std::string_view signature);

// The process that is writing the session, if there is one in this PID namespace.
std::optional<std::int64_t> writing_process(Database& database);
bool has_live_writer(Database& database);

// A writer on another machine, which shares the folder.
enum class ForeignWriter : std::uint8_t {
  none,
  active,
  silent,  // It has not written for a minute. Whether it has died or is only held up cannot be told.
};
// For a session that has a WAL.
ForeignWriter foreign_writer_of(const std::filesystem::path& path, std::string_view signature);

}  // namespace cs::store
