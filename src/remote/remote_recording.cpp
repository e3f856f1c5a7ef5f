#include "remote/remote_recording.hpp"

#include "base/shell_words.hpp"
#include "base/units.hpp"
#include "record/child.hpp"
#include "record/own_thread.hpp"
#include "remote/fetch.hpp"
#include "remote/news.hpp"
#include "remote/output_queue.hpp"
#include "remote/request.hpp"
#include "store/file_system.hpp"
#include "store/library.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <atomic>
#include <mutex>
#include <random>

namespace cs::remote {
namespace {

using record::own_failure;

OutputQueue outputs_for(const record::Options& options) {
  if (options.output_fd < 0) return {STDOUT_FILENO, STDERR_FILENO};
  return {options.output_fd, options.error_fd < 0 ? options.output_fd : options.error_fd};
}

std::string new_recording_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

std::string label_on_host(const record::Options& options) {
  const std::string what = options.all_cpus ? "machine"
                           : options.pid    ? std::to_string(*options.pid)
                           : options.command.empty()
                               ? ""
                               : std::filesystem::path(options.command.front()).filename().string();
  return fmt::format("{}-{}", options.host.name.substr(options.host.name.find('@') + 1), what);
}

class RemoteRecording final : public record::Recording {
 public:
  explicit RemoteRecording(record::Options options) : options_(std::move(options)) {
    if (options_.output.empty()) options_.output = store::new_library_path(label_on_host(options_));
    // The command is not run unless its session can be written here.
    store::check_destination(options_.output, options_.replace);
    store::check_folder_for_live_session(options_.output);
    thread_ = record::start_thread("cs-link", [this] { run(); });
  }

  // A slow link must not keep a window from closing. The rest of the session can be pulled later.
  ~RemoteRecording() override {
    stop();
    for (const auto deadline = Clock::now() + patience; !status().ended && Clock::now() < deadline;)
      wait(-1, 100 * millisecond);
    give_up();
    thread_.join();
  }

  // Once the far side has been asked to start, to cancel is to stop, so that nothing is left running unseen.
  void await_session(const CancelCheck& cancelled) {
    for (;; wait(-1, 100 * millisecond)) {
      if (!wants_to_stop_ && cancelled()) stop();
      const std::lock_guard lock(mutex_);
      if (can_be_opened_) return;
      if (!status_.ended) continue;
      if (wants_to_stop_ && !has_asked_to_start_) throw Cancelled();
      throw record::LaunchError(started_ ? own_failure : status_.exit_status.value_or(own_failure),
                                status_.failure);
    }
  }

  [[nodiscard]] const record::Options& options() const override { return options_; }
  [[nodiscard]] const std::vector<std::string>& notices() const override { return notices_; }
  [[nodiscard]] record::Status status() const override {
    const std::lock_guard lock(mutex_);
    return status_;
  }

  void wait(int fd, Nanos most_ns) const override {
    std::array<pollfd, 2> fds{{{news_fd_.get(), POLLIN, 0}, {fd, POLLIN, 0}}};
    poll(fds.data(), fds.size(), static_cast<int>(most_ns / millisecond));
    if (eventfd_t count = 0; fds[0].revents != 0) eventfd_read(news_fd_.get(), &count);
  }

  void stop() override {
    wants_to_stop_ = true;
    give({.type = Order::Type::stop});
  }
  void set_paused(bool paused) override { give({.type = paused ? Order::Type::pause : Order::Type::resume}); }
  void send_to_command(int signal) override { give({.type = Order::Type::signal_command, .signal = signal}); }
  void pass_on_from_keyboard(int signal) override {
    give({.type = Order::Type::signal_group, .signal = signal});
  }
  void give_up() override { has_given_up_ = true; }
  void add_counters(const std::string& list) override {
    give({.type = Order::Type::add_counters, .counters = list});
  }
  void remove_counter(const std::string& name) override {
    give({.type = Order::Type::remove_counter, .counters = name});
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::seconds patience{5};

  void give(Order order) {
    const std::lock_guard lock(mutex_);
    order.number = std::ssize(orders_) + 1;
    orders_.push_back(std::move(order));
    eventfd_write(orders_fd_.get(), 1);
  }

  void change_status(const std::function<void(record::Status&)>& change) {
    const std::lock_guard lock(mutex_);
    change(status_);
    eventfd_write(news_fd_.get(), 1);
  }

  void note_failure(const std::string& failure) {
    change_status([&](record::Status& status) {
      if (status.failure.empty()) status.failure = failure;
    });
  }

  // The rest runs on the link's thread.

  void run() {
    try {
      converse(options_.host, {[this](Link& link) { talk(link); },
                               [this](const std::string& problem) { return may_reconnect(problem); },
                               [this] { return should_leave(); }});
    } catch (const Cancelled&) {
      const std::string problem = status().link_problem;
      note_failure((problem.empty() ? "not all of the session and the output has arrived" : problem) +
                   where_it_is());
    } catch (const std::exception& error) {
      note_failure(error.what() + where_it_is());
    }
    fetch_.reset();
    change_status([](record::Status& status) {
      status.link_problem.clear();
      status.ended = true;
    });
  }

  [[nodiscard]] std::string command_for_host(std::vector<std::string> words) const {
    if (options_.host.program != Host().program)
      words.insert(words.end(), {"--remote-path", options_.host.program});
    return join_words(words);
  }

  [[nodiscard]] std::string where_it_is() const {
    const std::string& host = options_.host.name;
    if (!started_ && early_losses_ > 0)
      return ". To see whether it has started: " +
             command_for_host({"cyclescope", "list", "--sessions", "--host", host});
    if (!started_) return {};
    const std::string pull =
        command_for_host({"cyclescope", "pull", join_host_and_path(host, started_->text), "-o", path()});
    if (has_far_side_ended_) return fmt::format(". To get the rest: {}", pull);
    return fmt::format(". It may still be recording there. To stop it: ssh {} kill {}. To get the rest: {}",
                       host, started_->number, pull);
  }

  bool may_reconnect(const std::string& problem) {
    // Until there is a session to show, nobody is told that we keep trying.
    constexpr int most_early_losses = 4;
    if (!has_asked_to_start_ || (!can_be_opened_ && ++early_losses_ > most_early_losses)) return false;
    change_status([&](record::Status& status) { status.link_problem = problem; });
    is_connected_ = false;
    return true;
  }

  // A user who wants to stop is not kept waiting for a machine that cannot be reached.
  bool should_leave() {
    if (!wants_to_stop_ || is_connected_) in_vain_since_ = Clock::now();
    return has_given_up_ || (wants_to_stop_ && !has_asked_to_start_) ||
           Clock::now() - in_vain_since_ > patience;
  }

  void talk(Link& link) {
    ByteWriter request;
    write_text(request, id_);
    // The far side starts only one recording for each id, however often it is asked.
    if (journal_offset_ == 0) {
      write_options(request, options_);
    } else {
      request.count(journal_offset_);
    }
    link.send({journal_offset_ == 0 ? Kind::start : Kind::watch, request.take()});
    has_asked_to_start_ = true;
    is_connected_ = true;
    change_status([](record::Status& status) { status.link_problem.clear(); });
    if (fetch_) fetch_->ask(link);

    std::int64_t seen_offset = journal_offset_;
    for (std::size_t orders_sent = 0; !has_far_side_ended_ || fetch_ || !outputs_.empty();) {
      if (const std::optional<Output> closed = outputs_.write_some())
        give({.type = closed == Output::error ? Order::Type::close_stderr : Order::Type::close_stdout});
      send_new_orders(link, orders_sent);
      if (should_leave()) {
        link.await_end();
        throw Cancelled();
      }
      if (outputs_.empty() && journal_offset_ - seen_offset > 1 << 20) {
        ByteWriter seen;
        seen.count(seen_offset = journal_offset_);
        link.send({Kind::seen, seen.take()});
      }
      std::optional<Message> message =
          link.receive(std::array{pollfd{orders_fd_.get(), POLLIN, 0}, outputs_.awaited()});
      if (message && message->kind == Kind::news) {
        take_news(link, *message);
      } else if (message) {
        take_rows(link, std::move(*message));
      }
      const std::lock_guard lock(mutex_);
      status_.behind_ns = fetch_ ? fetch_->state().behind_ns + link.delay_ns() : 0;
    }
    link.send({Kind::forget});
    link.await_end();
  }

  void send_new_orders(Link& link, std::size_t& sent) {
    const std::lock_guard lock(mutex_);
    if (eventfd_t count = 0; sent < orders_.size()) eventfd_read(orders_fd_.get(), &count);
    for (; sent < orders_.size(); ++sent) link.send(orders_[sent].message());
  }

  void take_rows(Link& link, Message message) {
    if (!fetch_) return;
    const bool ends_step = message.kind == Kind::step_end;
    try {
      fetch_->take(link, std::move(message));
    } catch (const store::DatabaseError& error) {
      // We stay connected, so that the command's output still arrives and it can still be stopped.
      if (!can_be_opened_) throw;
      fetch_.reset();
      return note_failure(error.what() + where_it_is());
    }
    if (!ends_step) return;
    const CopyState copy = fetch_->state();
    if (copy.is_complete) fetch_.reset();
    const std::lock_guard lock(mutex_);
    status_.elapsed_ns = copy.end_ns;
    status_.calls = copy.calls;
    status_.losses = copy.losses;
    status_.size_bytes = copy.size_bytes;
    if (!can_be_opened_) eventfd_write(news_fd_.get(), 1);
    can_be_opened_ = true;
  }

  void take_news(Link& link, const Message& message) {
    ByteReader reader(message.body);
    const std::int64_t next_offset = reader.count();
    const News news = News::read(reader);
    act_on(link, news);
    // The last entry is read again after a new connection, so that the agent knows that the end has come.
    if (!news.is_last()) journal_offset_ = next_offset;
  }

  void act_on(Link& link, const News& news) {
    const std::string& host = options_.host.name;
    switch (news.type) {
      case News::Type::notice:
        if (!started_) notices_.push_back(news.text);
        return;
      case News::Type::started:
        if (started_) throw Malformed("the recording started twice");
        started_ = news;
        fetch_.emplace(FetchOptions{news.text, path(), true, options_.replace},
                       [this] { return should_leave(); });
        return fetch_->ask(link);
      case News::Type::output:
        return outputs_.add(news.number == STDERR_FILENO ? Output::error : Output::standard, news.text);
      case News::Type::output_lost:
        return outputs_.add(
            Output::error,
            fmt::format(
                "\ncyclescope: {} of the command's output were dropped, since {} had no room to keep them\n",
                format_bytes(static_cast<double>(news.number)), host));
      case News::Type::deadlocks:
        return change_status([&](record::Status& status) { status.deadlocks = news.number; });
      case News::Type::left_running:
        return change_status(
            [&](record::Status& status) { status.left_running = static_cast<int>(news.number); });
      case News::Type::failed: return note_failure(fmt::format("on {}: {}", host, news.text));
      case News::Type::not_started: note_failure(fmt::format("on {}: {}", host, news.text)); [[fallthrough]];
      case News::Type::ended:
      case News::Type::stopped:
        has_far_side_ended_ = true;
        return change_status([&](record::Status& status) {
          status.stopped = news.type == News::Type::stopped;
          if (news.number >= 0) status.exit_status = static_cast<std::uint8_t>(news.number);
        });
    }
  }

  record::Options options_;
  std::vector<std::string> notices_;  // complete before the session can be opened

  const std::string id_ = new_recording_id();
  bool has_asked_to_start_ = false;
  int early_losses_ = 0;
  bool is_connected_ = false;
  bool has_far_side_ended_ = false;
  Clock::time_point in_vain_since_ = Clock::now();
  std::int64_t journal_offset_ = 0;
  std::optional<News> started_;
  OutputQueue outputs_ = outputs_for(options_);
  std::optional<Fetch> fetch_;  // while there is more to copy

  FileDescriptor orders_fd_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  FileDescriptor news_fd_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::atomic<bool> wants_to_stop_ = false;
  std::atomic<bool> has_given_up_ = false;
  mutable std::mutex mutex_;
  std::vector<Order> orders_;
  record::Status status_;
  bool can_be_opened_ = false;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<record::Recording> start_recording(const record::Options& options,
                                                   const CancelCheck& cancelled) {
  if (!options.host) return std::make_unique<record::LocalRecording>(options);
  auto recording = std::make_unique<RemoteRecording>(options);
  recording->await_session(cancelled);
  return recording;
}

}  // namespace cs::remote
