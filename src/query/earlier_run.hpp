// Which sessions are runs of one program, and in which order they ran.
#pragma once

#include <filesystem>

namespace cs::query {

// The library's nearest earlier run of the session's command, or else of its program. Empty if there is none.
std::filesystem::path run_before(const std::filesystem::path& session);

// The session in the library that started last. Empty if there is none.
std::filesystem::path latest_run();

// False if either does not open.
bool started_before(const std::filesystem::path& one, const std::filesystem::path& other);

}  // namespace cs::query
