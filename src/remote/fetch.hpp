// The near side's part in copying one session, over any number of connections.
#pragma once

#include "remote/link.hpp"
#include "remote/session_copy.hpp"

namespace cs::remote {

struct FetchOptions {
  std::string far_path;
  std::filesystem::path output;
  bool follow = false;  // until the far side's recording has ended
  bool replace = false;
};

class Fetch {
 public:
  Fetch(FetchOptions options, CancelCheck cancelled)
      : options_(std::move(options)), cancelled_(std::move(cancelled)) {}

  // For each new connection.
  void ask(Link& link) const;
  // Passes over a message that is not about the session. Throws Error.
  void take(Link& link, Message message);

  [[nodiscard]] CopyState state() const { return copy_ ? copy_->state() : CopyState(); }

 private:
  FetchOptions options_;
  CancelCheck cancelled_;
  std::optional<SessionCopy> copy_;
};

struct PullStatus : CopyState {
  std::int64_t received_bytes = 0;
  Nanos delay_ns = 0;        // the link's, by which a live session has grown beyond `behind_ns`
  std::string link_problem;  // why there is no connection at the moment
};

// Copies a session from another machine. `go_on` is asked several times a second, and if it says false this
// throws Cancelled. However it ends, what has arrived can be opened, and another pull goes on from there. One
// that follows connects again by itself. Throws Error.
PullStatus pull(const Host& host, const FetchOptions& options,
                const std::function<bool(const PullStatus&)>& go_on);

// Splits [USER@]HOST:FILE. An IPv6 address is in square brackets. Throws Error.
std::pair<std::string, std::string> split_host_and_path(std::string_view text);
std::string join_host_and_path(std::string_view host, std::string_view path);

}  // namespace cs::remote
