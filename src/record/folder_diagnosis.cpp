#include "record/folder_diagnosis.hpp"

#include "base/error.hpp"
#include "store/file_system.hpp"
#include "store/library.hpp"

namespace cs::record {
namespace {

counters::Finding try_folder(const char* topic, std::filesystem::path folder, const char* fix) {
  for (std::error_code ignored; folder.has_relative_path() && !exists(folder, ignored);)
    folder = folder.parent_path();
  const std::optional<std::string_view> kind = store::shared_file_system_of(folder);
  if (!kind) return {topic, true, "it is on a local file system"};
  if (const std::optional<std::string> lack = store::lack_for_live_session(folder / "a session")) {
    return {topic, false,
            fmt::format(
                "it is on {} with no {}, so nothing can be recorded or pulled there; finished sessions open",
                *kind, *lack),
            fix};
  }
  return {
      topic, true,
      fmt::format("it is on {}, so a session opens only on the machine that records it until it is finished",
                  *kind)};
}

}  // namespace

std::vector<counters::Finding> diagnose_folders() {
  std::vector<counters::Finding> findings;
  const auto add = [&](const char* topic, std::filesystem::path (*folder)(), const char* fix) {
    try {
      findings.push_back(try_folder(topic, folder(), fix));
    } catch (const Error& error) {
      findings.push_back({topic, false, error.what(), fix});
    }
  };
  add("Library's folder", store::library_folder, "Set XDG_DATA_HOME to a folder on a local disk.");
  add(
      "Working folder", [] { return std::filesystem::path("."); }, "Give -o a file on a local disk.");
  return findings;
}

}  // namespace cs::record
