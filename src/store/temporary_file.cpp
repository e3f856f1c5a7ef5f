#include "store/temporary_file.hpp"

#include "base/error.hpp"
#include "base/file_descriptor.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <fstream>

namespace cs::store {

TemporaryFile::TemporaryFile(const std::filesystem::path& neighbour) {
  std::string name = neighbour.parent_path() / ".cyclescope-XXXXXX";
  if (!FileDescriptor(mkostemp(name.data(), O_CLOEXEC))) {
    throw Error("cannot create '{}': {}", neighbour.string(), describe_errno(errno));
  }
  path_ = name;
}

TemporaryFile::~TemporaryFile() {
  std::error_code ignored;
  // SQLite makes the others beside a database.
  for (const char* suffix : {"", "-wal", "-shm", "-journal"})
    std::filesystem::remove(path_.string() + suffix, ignored);
}

void replace_file(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write,
                  std::filesystem::perms permissions) {
  const TemporaryFile draft(path);
  const auto failure = [&] { return Error("cannot write '{}': {}", path.string(), describe_errno(errno)); };
  std::ofstream out(draft.path(), std::ios::binary);
  try {
    out.exceptions(std::ios::badbit | std::ios::failbit);
    write(out);
    out.close();
  } catch (const std::ios::failure&) {
    throw failure();
  }
  // A file system that has no permissions may refuse, and the file is written all the same.
  chmod(draft.path().c_str(), static_cast<mode_t>(permissions));
  if (rename(draft.path().c_str(), path.c_str()) != 0) throw failure();
}

}  // namespace cs::store
