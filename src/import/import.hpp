// Turns other tools' files into sessions. docs/importing.md describes the formats.
#pragma once

#include "model/records.hpp"

#include <filesystem>
#include <functional>
#include <vector>

namespace cs::importing {

// Whether the file is one of ours, even if it is damaged or too new to open. Any other may be imported.
bool is_session(const std::filesystem::path& path);

struct ImportRequest {
  std::filesystem::path input;  // known by its content, gzipped or not
  std::filesystem::path output;
  bool replace = false;

  // rocprofiler's metrics.xml or counter_defs.yaml, and the architecture to take from it. Both or neither.
  std::filesystem::path definitions{};
  std::string gpu{};
  std::vector<Formula> formulas{};

  // Called often, on the importing thread, with the share that is done. Returning false cancels.
  std::function<bool(double)> progress{};
};

// Returns lines that say what was taken and what was skipped. Throws Error or Cancelled, and then leaves
// `output` as it was.
std::string import_file(const ImportRequest& request);

}  // namespace cs::importing
