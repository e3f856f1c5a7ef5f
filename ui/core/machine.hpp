// This machine or a host, and the lists that it can be asked for.
#pragma once

#include "remote/questions.hpp"
#include "timed/listing.hpp"

#include <QString>

namespace cs::ui {

// ssh runs SSH_ASKPASS with nothing but the prompt, so this variable tells cyclescope-gui why it was run.
inline constexpr const char* askpass_variable = "CYCLESCOPE_ASKPASS";

// All the Machines of one host share a connection, which the first question opens and which stays open while
// any of them is left. So the lists cost one login between them.
class Machine {
 public:
  Machine() = default;
  // Only on the GUI thread. A host with no name is this machine.
  explicit Machine(record::Host host);

  explicit operator bool() const { return static_cast<bool>(host_); }
  // Its ssh asks the user in a window, and never on a terminal.
  [[nodiscard]] const record::Host& host() const { return host_; }
  [[nodiscard]] QString name() const;
  // As `sentence`, but it changes neither the host's name at the start nor a command at the end.
  [[nodiscard]] QString sentence_of(std::string_view message) const;

  // These wait, so they are for an Errand. They throw Error or Cancelled.
  [[nodiscard]] Table ask(remote::Question question, const std::vector<std::string>& words,
                          const remote::CancelCheck& cancelled) const;
  [[nodiscard]] std::vector<timed::ListedFunction> list_functions(const timed::Command& command,
                                                                  const std::optional<std::string>& pattern,
                                                                  const remote::CancelCheck& cancelled) const;

 private:
  struct Connection;

  record::Host host_;
  std::shared_ptr<Connection> connection_;
};

}  // namespace cs::ui
