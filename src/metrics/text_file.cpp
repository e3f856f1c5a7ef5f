#include "metrics/text_file.hpp"

#include "base/error.hpp"
#include "store/temporary_file.hpp"

#include <sys/stat.h>

namespace cs::metrics {

void replace_text_file(const std::filesystem::path& path, std::string_view text) {
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::symlink_status(path, ignored);
  if (std::filesystem::exists(status) && !std::filesystem::is_regular_file(status))
    throw Error("cannot replace '{}': it is not a regular file", path.string());

  const mode_t mask = umask(0);
  umask(mask);
  store::replace_file(
      path, [&](std::ostream& out) { out << text; }, static_cast<std::filesystem::perms>(0666 & ~mask));
}

}  // namespace cs::metrics
