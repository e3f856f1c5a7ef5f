#include "metrics/opened_session.hpp"

#include "store/schema.hpp"

namespace cs::metrics {
namespace {

std::filesystem::path target_of(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::path target = std::filesystem::canonical(path, error);
  if (error) throw Error("cannot open '{}': {}", path.string(), error.message());
  return target;
}

struct stat status_of_file(const std::filesystem::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0)
    throw Error("cannot open '{}': {}", path.string(), describe_errno(errno));
  return status;
}

}  // namespace

void OpenedSession::check_not_replaced() const {
  if (status_of_file(target).st_ino != file.st_ino)
    throw Error("'{}' was replaced while it was read; try again", target.string());
}

OpenedSession::OpenedSession(const std::filesystem::path& path)
    : target(target_of(path)), file(status_of_file(target)), session(target) {
  // An inode is used again once its file has gone. A recording has the clock's reading at its start, and an
  // import does not grow, so its time of writing serves instead.
  const store::Session::Snapshot snapshot(session);
  const std::string origin = plain_text(session.info("origin_ns"));
  const bool may_grow = !origin.empty() || session.progress().state == store::SessionState::recording;
  recording = fmt::format("{} {} {} {}", file.st_ino, plain_text(session.info(store::info_key::start_time)),
                          origin, may_grow ? 0 : file.st_mtim.tv_sec * second + file.st_mtim.tv_nsec);
}

}  // namespace cs::metrics
