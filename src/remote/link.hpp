// One connection to the agent on another machine, through the user's ssh.
#pragma once

#include "base/file_descriptor.hpp"
#include "record/options.hpp"
#include "remote/channel.hpp"
#include "remote/delay_meter.hpp"

#include <chrono>
#include <functional>

namespace cs::remote {

using record::Host;
// Work that waits for another machine asks this several times a second, and throws Cancelled if it says true.
using CancelCheck = std::function<bool()>;

// A failure that a new connection may not have.
struct LinkLost : Error {
  using Error::Error;
};

// The far side's reasons speak of "this machine", which a reader here would take for their own.
std::string as_said_of(const Host& host, std::string reason);

class Link {
 public:
  // Returns once the agent has greeted us. Throws Error, with ssh's own words where it has any.
  Link(const Host& host, const CancelCheck& cancelled, std::optional<Nanos> patience_ns = {});

  void send(const Message& message) { channel_->send(message); }
  // Waits a tenth of a second at most, or until any of `others` is ready. Throws Error if the far side
  // refuses something, LinkLost, or Malformed.
  std::optional<Message> receive(std::span<const pollfd> others = {});
  // Gives the agent a second to read what was sent, unless it leaves before that.
  void await_end();

  [[nodiscard]] std::int64_t received_bytes() const { return channel_->received_bytes(); }
  // How long what has yet to arrive has been on its way.
  [[nodiscard]] Nanos delay_ns() const;
  [[nodiscard]] const Host& host() const { return host_; }

 private:
  class Ssh {
   public:
    explicit Ssh(const Host& host);
    ~Ssh();
    Ssh(const Ssh&) = delete;
    Ssh& operator=(const Ssh&) = delete;

    // Waits up to a second for it to end.
    std::optional<int> exit_status();
    // The last lines of its stderr, as one line.
    [[nodiscard]] std::string last_words() const;

    FileDescriptor input;
    FileDescriptor output;

   private:
    // While we hold the far end of `input` too, a write to it cannot raise SIGPIPE.
    FileDescriptor input_reader_;
    FileDescriptor errors_;
    pid_t pid_ = 0;
    std::optional<int> exit_status_;
  };

  void await_greeting(const CancelCheck& cancelled, std::optional<Nanos> patience_ns);
  [[noreturn]] void explain_early_end();

  Host host_;
  Ssh ssh_;
  DelayMeter delay_;
  std::optional<Channel> channel_;
  std::chrono::nanoseconds silence_{};
};

struct Conversation {
  // It is called for each connection, and returns when there is nothing more to do.
  std::function<void(Link&)> talk;
  // It is told why a connection was lost or could not be made, and says whether to try again.
  std::function<bool(const std::string& problem)> may_reconnect;
  CancelCheck cancelled;
};

// Connects, and connects again for as long as the conversation wants to. Throws Error.
void converse(const Host& host, const Conversation& conversation);

}  // namespace cs::remote
