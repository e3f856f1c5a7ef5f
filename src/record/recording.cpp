#include "record/recording.hpp"

#include "formula/budget.hpp"
#include "record/add_ons.hpp"
#include "record/collector.hpp"
#include "record/own_thread.hpp"
#include "record/program.hpp"
#include "record/requests.hpp"
#include "record/session_info.hpp"
#include "record/sources/open_sources.hpp"
#include "record/sources/timed_source.hpp"
#include "record/store_thread.hpp"
#include "store/file_system.hpp"
#include "store/library.hpp"
#include "store/session_writer.hpp"
#include "store/size_limit.hpp"

#include <poll.h>
#include <sys/eventfd.h>

namespace cs::record {
namespace {

using Change = std::function<void(counters::CounterSet&)>;

void check(const Options& options) {
  if (options.records_command() && options.command.empty())
    throw Error("there is nothing to record: give a command after --, or -p PID, or -a");
  if (options.interval_ns < shortest_interval_ns || options.interval_ns > longest_interval_ns)
    throw Error("the interval (-I) must be from 1 ms to 1 hour");
  if (options.max_size_bytes && *options.max_size_bytes < store::smallest_size_limit)
    throw Error("--max-size must be at least 2M");
  if (const char* other = !options.stacks    ? "--no-stacks"
                          : !options.causes  ? "--no-causes"
                          : options.all_cpus ? "-a"
                                             : nullptr;
      options.sample_hz && other != nullptr)
    throw Error("-F samples stacks, which {} leaves out; give only one of them", other);
  for (const std::string& budget : options.budgets) formula::parse_budget(budget);
  if (options.duration_ns && *options.duration_ns <= 0) throw Error("the duration (-d) must be more than 0");
}

// A recording that starts in the same second may have chosen the same name, and shows it in a moment.
std::unique_ptr<store::SessionWriter> create_in_library(Options& options) {
  for (int tries_left = 500;; --tries_left, std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    try {
      options.output = store::new_library_path(label_for(options));
      return std::make_unique<store::SessionWriter>(options.output, store::IfExists::fail);
    } catch (const store::NameTaken&) {
      if (tries_left == 0) throw;
    }
  }
}

// It fills in `options.output` if that is empty.
std::unique_ptr<store::BatchSink> create_session(Options& options) {
  auto writer = options.output.empty()
                    ? create_in_library(options)
                    : std::make_unique<store::SessionWriter>(
                          options.output, options.replace ? store::IfExists::replace : store::IfExists::fail);
  store::check_folder_for_live_session(options.output);
  if (options.max_size_bytes) writer->limit_size(*options.max_size_bytes);
  return std::make_unique<StoreThread>(std::move(writer));
}

}  // namespace

class LocalRecording::Run {
 public:
  explicit Run(Options wanted) : options(std::move(wanted)) {
    check(options);
    const std::vector<counters::Request> requests = requests_in(options);
    counters::raise_descriptor_limit();
    std::unique_ptr<timed::PlanServer> plans = plan_timing(options);

    std::unique_ptr<SharedArena> arena = options.records_command() ? SharedArena::create() : nullptr;
    Options launch = options;
    hand_over_add_ons(launch);
    if (arena) launch.environment.push_back(arena->locator_setting());
    if (plans) {
      std::ranges::copy(plans->settings(), std::back_inserter(launch.environment));
      notices = plans->first_notices();
    }
    program_ = std::make_unique<Program>(launch, arena ? arena->inherited_fd() : -1);
    if (options.pid) {
      const std::optional<std::filesystem::path> path = find_arena(*options.pid);
      arena = path ? SharedArena::attach(*path, *options.pid) : SharedArena::create();
    }

    sink_ = create_session(options);
    OpenSources opened = open_sources(options, requests, program_->pid(), std::move(arena));
    counters_ = &opened.counters;
    if (plans)
      opened.sources.list.push_back(std::make_unique<TimedSource>(*opened.sources.context, std::move(plans)));
    collector_ = std::make_unique<Collector>(std::move(opened.sources), *sink_);
    program_->start();
    collector_->start();
    has_session_ = !collector_->has_failed();
    started_ = std::chrono::steady_clock::now() - std::chrono::nanoseconds(collector_->now_ns());
    thread_ = start_thread("cs-drain", [this] { run(); });
  }

  ~Run() {
    stop();
    thread_.join();
  }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  Status status() const {
    const std::lock_guard lock(mutex_);
    Status status = status_;
    status.follows_daemons = !status.ended && program_->follows_daemons();
    status.has_session = has_session_;
    return status;
  }

  void wait(int fd, Nanos most_ns) const {
    std::array<pollfd, 2> fds{{{news_.get(), POLLIN, 0}, {fd, POLLIN, 0}}};
    poll(fds.data(), fds.size(), static_cast<int>(most_ns / millisecond));
    if (eventfd_t count = 0; fds[0].revents != 0) eventfd_read(news_.get(), &count);
  }

  void stop() {
    stop_wanted_ = true;
    eventfd_write(wake_.get(), 1);
  }

  void set_paused(bool paused) {
    const std::lock_guard lock(mutex_);
    wanted_pauses_.push_back(paused);
    eventfd_write(wake_.get(), 1);
  }

  void send_to_command(int signal) const { program_->send_to_command(signal); }

  void pass_on_from_keyboard(int signal) const { program_->send_to_daemons_in_other_groups(signal); }

  void change_counters(Change change) {
    const std::lock_guard lock(mutex_);
    if (collector_) counters_->change_counters(std::move(change));
  }

  Options options;
  std::vector<std::string> notices;

 private:
  [[nodiscard]] Nanos time_left_ns() const {
    return options.duration_ns.value_or(end_of_time) -
           std::chrono::nanoseconds(std::chrono::steady_clock::now() - started_).count();
  }

  // Why the recording should end now, if it should.
  const char* reason_to_end() {
    if (program_->command_exit() || program_->attached_has_ended()) return "exit";
    if (stop_wanted_) return "stop";
    return time_left_ns() <= 0 ? "duration" : nullptr;
  }

  void wait_for_work() {
    const auto [child, attached] = program_->exit_fds();
    if (collector_) {
      collector_->wait(std::array{wake_.get(), child, attached}, time_left_ns());
    } else {
      std::array<pollfd, 3> fds{{{wake_.get(), POLLIN, 0}, {child, POLLIN, 0}, {attached, POLLIN, 0}}};
      const timespec timeout{0, std::clamp<Nanos>(time_left_ns(), 0, 100 * millisecond)};
      ppoll(fds.data(), fds.size(), &timeout, nullptr);
    }
    eventfd_t wakings = 0;
    eventfd_read(wake_.get(), &wakings);
  }

  std::vector<bool> take_wanted_pauses() {
    const std::lock_guard lock(mutex_);
    return std::exchange(wanted_pauses_, {});
  }

  void run() {
    const char* reason = nullptr;
    while ((reason = reason_to_end()) == nullptr && (collector_ || !options.command.empty())) {
      wait_for_work();
      use_collector([pauses = take_wanted_pauses()](Collector& collector) {
        for (const bool paused : pauses) collector.set_paused(paused);
        collector.collect();
      });
    }

    const bool stopped = !program_->command_exit();
    const bool has_lost_reaper = !program_->command_exit().value_or(Exit()).is_known;
    const auto known_exit = [&] { return has_lost_reaper ? std::nullopt : program_->command_exit(); };
    const auto finish = [&](Collector& collector) {
      collector.finish(options.records_command() ? known_exit() : std::nullopt,
                       has_lost_reaper ? "reaper-killed" : reason);
    };
    // A recorded command's last moments are part of the session. A command that only sets how long to record
    // is stopped after the session is closed.
    if (!options.records_command()) use_collector(finish, Then::close);
    while (stopped && !program_->terminate(processes_)) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      use_collector([](Collector& collector) { collector.collect(); });
    }
    use_collector(finish, Then::close);
    const int left_running = program_->count_left_running(processes_);

    const std::lock_guard lock(mutex_);
    status_.left_running = left_running;
    if (const std::optional<Exit> exit = known_exit()) status_.exit_status = exit->status;
    if (has_lost_reaper)
      status_.failure = "the process cs-reaper was killed, so the command can no longer be followed";
    status_.stopped = stopped;
    status_.ended = true;
    eventfd_write(news_.get(), 1);
  }

  enum class Then : std::uint8_t { go_on, close };

  // Calls `use` with the collector, if there still is one. A failure ends the session, and leaves the command
  // running.
  void use_collector(const std::function<void(Collector&)>& use, Then then = Then::go_on) {
    if (!collector_) return;
    std::string failure;
    try {
      use(*collector_);
    } catch (const std::exception& error) {
      failure = error.what();
    }
    if (processes_ != collector_->processes()) processes_ = collector_->processes();
    const Totals totals = collector_->totals();
    const std::lock_guard lock(mutex_);
    if (totals.deadlocks != status_.deadlocks) eventfd_write(news_.get(), 1);
    status_ = {totals, false, false, std::nullopt, failure};
    if (failure.empty() && then == Then::go_on) return;
    collector_.reset();
    sink_.reset();
    if (!failure.empty()) eventfd_write(news_.get(), 1);
  }

  std::unique_ptr<Program> program_;
  std::unique_ptr<store::BatchSink> sink_;
  std::unique_ptr<Collector> collector_;
  CounterSource* counters_ = nullptr;  // lives as long as the collector
  std::set<pid_t> processes_;
  std::chrono::steady_clock::time_point started_;

  FileDescriptor wake_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  FileDescriptor news_{eventfd(0, EFD_CLOEXEC)};  // signals a failure, a deadlock or the end
  std::atomic<bool> stop_wanted_ = false;
  bool has_session_ = false;
  mutable std::mutex mutex_;
  std::vector<bool> wanted_pauses_;  // the arguments of `set_paused` that have yet to take effect
  Status status_;
  std::thread thread_;
};

LocalRecording::LocalRecording(Options options) : run_(std::make_unique<Run>(std::move(options))) {}

LocalRecording::~LocalRecording() = default;

const Options& LocalRecording::options() const { return run_->options; }

const std::vector<std::string>& LocalRecording::notices() const { return run_->notices; }

Status LocalRecording::status() const { return run_->status(); }

void LocalRecording::wait(int fd, Nanos most_ns) const { run_->wait(fd, most_ns); }

void LocalRecording::stop() { run_->stop(); }
void LocalRecording::set_paused(bool paused) { run_->set_paused(paused); }

void LocalRecording::send_to_command(int signal) { run_->send_to_command(signal); }

void LocalRecording::pass_on_from_keyboard(int signal) { run_->pass_on_from_keyboard(signal); }

void LocalRecording::add_counters(const std::string& list) {
  run_->change_counters([requests = counters::parse_requests(std::vector{list})](counters::CounterSet& set) {
    set.add(requests);
  });
}

void LocalRecording::remove_counter(const std::string& name) {
  run_->change_counters([name](counters::CounterSet& set) { set.remove(name); });
}

}  // namespace cs::record
