#include "metrics/opened_session.hpp"

#include "store/schema.hpp"

#include <sys/stat.h>

namespace cs::metrics {
namespace {

std::filesystem::path target_of(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::path target = std::filesystem::canonical(path, error);
  if (error) throw Error("cannot open '{}': {}", path.string(), error.message());
  return target;
}

}  // namespace

OpenedSession::OpenedSession(const std::filesystem::path& path) : session(target_of(path)) {
  struct stat file {};
  if (stat(session.path().c_str(), &file) != 0)
    throw Error("cannot open '{}': {}", path.string(), describe_errno(errno));
  // An inode is used again once its file has gone. A recording has the clock's reading at its start, and an
  // import does not grow, so its time of writing serves instead.
  const store::Session::Snapshot snapshot(session);
  const std::string origin = plain_text(session.info("origin_ns"));
  const bool may_grow = !origin.empty() || session.progress().state == store::SessionState::recording;
  recording = fmt::format("{} {} {} {}", file.st_ino, plain_text(session.info(store::info_key::start_time)),
                          origin, may_grow ? 0 : file.st_mtim.tv_sec * second + file.st_mtim.tv_nsec);
}

}  // namespace cs::metrics
