#include "remote/agent.hpp"

#include "remote/channel.hpp"
#include "remote/delay_meter.hpp"
#include "remote/detached_recorder.hpp"
#include "remote/questions.hpp"
#include "remote/request.hpp"
#include "remote/session_sender.hpp"
#include "remote/spool.hpp"
#include "store/library.hpp"

#include <csignal>
#include <future>

namespace cs::remote {
namespace {

class Agent {
 public:
  explicit Agent(Channel& channel) : channel_(channel) {}

  void run() {
    constexpr Nanos look_every_ns = 20 * millisecond;
    while (!is_done_) {
      // More is read from the session only when the link has taken all there was.
      if (channel_.is_drained()) add_news();
      const bool has_more = channel_.is_drained() && is_sending_ && sender_ && sender_->is_in_round();
      if (!channel_.exchange(has_more ? 0 : look_every_ns)) return;
      while (const std::optional<Message> message = channel_.next()) handle(*message);
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  void handle(const Message& message) {
    if (!first_beat_) {
      first_beat_ = Clock::now();
      beat();
    }
    ByteReader reader(message.body);
    switch (message.kind) {
      case Kind::ask: answer_ = std::async(std::launch::async, answer_to, message); break;
      case Kind::fetch: {
        const std::string path = read_text(reader);
        sender_.emplace(store::file_or_named_session(with_home(path)), read_flag(reader));
        has_offered_ = is_sending_ = false;
        break;
      }
      case Kind::holdings: required(sender_).add_holdings(message); break;
      case Kind::send: is_sending_ = true; break;
      case Kind::start: {
        const std::string id = read_text(reader);
        record::Options options = read_options(reader);
        options.directory = with_home(options.directory);
        start_detached_recorder(id, options);
        spool_.emplace(id, 0);
        break;
      }
      case Kind::watch: {
        const std::string id = read_text(reader);
        spool_.emplace(id, reader.count());
        break;
      }
      case Kind::order: required(spool_).pass_on(message); break;
      case Kind::seen: required(spool_).drop_before(reader.count()); break;
      case Kind::forget:
        required(spool_).remove();
        is_done_ = true;
        break;
      default: throw Error("its cyclescope is too old for that request; upgrade it");
    }
  }

  template <typename Part>
  static Part& required(std::optional<Part>& part) {
    if (!part) throw Malformed("a request came out of order");
    return *part;
  }

  void add_news() {
    beat();
    if (answer_.valid() && answer_.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
      send({answer_.get()});
    if (spool_) send(spool_->take_news());
    if (sender_ && !has_offered_) {
      const std::optional<Message> offer = sender_->offer();
      if (offer) send({*offer});
      has_offered_ = offer.has_value();
    }
    if (sender_ && is_sending_) send_step(*sender_);
  }

  void beat() {
    const Clock::time_point now = Clock::now();
    if (!first_beat_ || now < next_beat_) return;
    ByteWriter writer;
    writer.count(std::chrono::nanoseconds(now - *first_beat_).count());
    channel_.send({Kind::heartbeat, writer.take()});
    next_beat_ = now + std::chrono::nanoseconds(heartbeat_interval_ns);
  }

  void send_step(SessionSender& sender) {
    const bool starts_round = !sender.is_in_round();
    const Clock::time_point started = Clock::now();
    if (starts_round && started < next_round_) return;
    send(sender.next_step());
    // A session with very many names takes long to compare, and is then compared less often.
    if (starts_round) next_round_ = started + 4 * (Clock::now() - started);
    // The last reader of a finished session makes it one file again.
    if (sender.is_done()) sender_.reset();
  }

  void send(const std::vector<Message>& messages) {
    for (const Message& message : messages) channel_.send(message);
  }

  Channel& channel_;
  std::future<Message> answer_;
  std::optional<SessionSender> sender_;
  std::optional<SpoolReader> spool_;
  bool has_offered_ = false;
  bool is_sending_ = false;
  bool is_done_ = false;
  std::optional<Clock::time_point> first_beat_;  // not set until the near side has spoken
  Clock::time_point next_beat_;
  Clock::time_point next_round_;
};

}  // namespace

std::filesystem::path with_home(const std::string& path) {
  const char* home = std::getenv("HOME");
  return home != nullptr && (path == "~" || path.starts_with("~/")) ? home + path.substr(1) : path;
}

void run_agent() {
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  sigprocmask(SIG_BLOCK, &broken_pipe, nullptr);
  if (write(STDOUT_FILENO, greeting.data(), greeting.size()) < 0) return;
  Channel channel(STDIN_FILENO, STDOUT_FILENO);
  try {
    return Agent(channel).run();
  } catch (const Malformed& malformed) {
    channel.send(
        text_message(Kind::refusal, fmt::format("the request arrived garbled: {}", malformed.what())));
  } catch (const std::exception& error) {
    channel.send(text_message(Kind::refusal, error.what()));
  }
  while (!channel.is_drained() && channel.exchange(second)) {
  }
}

}  // namespace cs::remote
