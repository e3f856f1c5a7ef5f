#include "metrics/text_file.hpp"

#include "store/session_file.hpp"

#include <sys/stat.h>

#include <fstream>

namespace cs::metrics {

void replace_text_file(const std::filesystem::path& path, std::string_view text) {
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::symlink_status(path, ignored);
  if (std::filesystem::exists(status) && !std::filesystem::is_regular_file(status))
    throw Error("cannot replace '{}': it is not a regular file", path.string());

  const store::TemporaryFile draft(path);
  const mode_t mask = umask(0);
  umask(mask);
  std::ofstream out(draft.path(), std::ios::binary);
  out << text;
  out.close();
  if (!out || chmod(draft.path().c_str(), 0666 & ~mask) != 0 ||
      rename(draft.path().c_str(), path.c_str()) != 0)
    throw Error("cannot write '{}': {}", path.string(), describe_errno(errno));
}

}  // namespace cs::metrics
