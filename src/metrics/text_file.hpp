#pragma once

#include <filesystem>
#include <string_view>

namespace cs::metrics {

// A reader sees the old text or the new, and never a part. The file's mode is what the umask allows, since
// node_exporter runs as another user. Throws Error.
void replace_text_file(const std::filesystem::path& path, std::string_view text);

}  // namespace cs::metrics
