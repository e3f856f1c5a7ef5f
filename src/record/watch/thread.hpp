// What the watcher knows of one thread: its state, the wait that it is in, and its turns.
#pragma once

#include "record/watch/holding.hpp"
#include "record/watch/look.hpp"
#include "record/watch/turn_names.hpp"
#include "record/watch/wait_joiner.hpp"

namespace cs::record {

// Younger waits and turns come and go between two batches.
inline constexpr Nanos youngest_open_ns = 100 * millisecond;

// Where all threads put their waits and turns.
struct WatchOutput {
  store::SessionBuilder& builder;
  Namer namer;
  // Without records of context switches, times come from the looks, and there are no turns.
  bool is_estimated = false;
  TurnNames turn_names{builder};
  std::int64_t unseen_waits = 0;
  // Waits that were in a deadlock until a moment ago. If the program is being killed, they never ended.
  std::vector<UnnamedWait> broken_deadlocks{};
};

// A wait that is going on, and has been looked at.
struct OpenWait : Look {
  Nanos looked_ns = 0;  // the look holds only if the thread stayed blocked until then
  std::optional<Nanos> call_is_late_ns{};
  std::optional<kernel::SchedulerCounts> counts{};
  std::optional<WaitJoiner::SystemCall> call{};
  Holding holding{};
  Nanos next_holder_look_ns = 0;
  bool has_missed_holder = false;
  bool is_in_deadlock = false;
};

class WatchedThread final : private TurnCutter::Output {
 public:
  enum class State : std::uint8_t {
    running,
    preempted,
    blocked,
    unknown,  // it has not been switched since `since_ns`, so a look tells whether it has been blocked
  };

  WatchedThread(Thread thread, WatchedProcess& process, WatchOutput& output, Nanos now_ns);
  ~WatchedThread();
  WatchedThread(const WatchedThread&) = delete;
  WatchedThread& operator=(const WatchedThread&) = delete;

  [[nodiscard]] ThreadId id() const { return thread_.id; }
  [[nodiscard]] pid_t pid() const { return static_cast<pid_t>(thread_.pid); }
  [[nodiscard]] pid_t tid() const { return static_cast<pid_t>(thread_.tid); }
  [[nodiscard]] WatchedProcess& process() const { return process_; }
  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool is_active() const { return state_ == State::running || state_ == State::preempted; }
  [[nodiscard]] Nanos since_ns() const { return since_ns_; }

  void rename(std::string name);
  // Leaving the state `blocked` ends a wait.
  void set_state(State state, Nanos time_ns);
  // What it does from now on is unknown, or it has ended. Its turn is cut off, and so is not counted.
  void interrupt(Nanos time_ns);
  void age(Nanos now_ns);
  // A turn should not have to wait for the next one. These end it if the thread is in a wait that is idle:
  // surely so, or as far as can be told.
  void end_turn_if_idle(Nanos now_ns);
  void end_last_turn();

  [[nodiscard]] bool wants_a_look() const { return !is_active() && !wait && !has_had_its_look; }
  // From then on it has been blocked for longer than it mostly is.
  [[nodiscard]] Nanos overdue_from_ns() const { return since_ns_ + mean_wait_ns_ + mean_wait_ns_ / 2; }
  [[nodiscard]] Nanos far_overdue_from_ns() const { return since_ns_ + 4 * mean_wait_ns_; }
  [[nodiscard]] bool is_holding_back() const { return joiner_.is_holding(); }
  [[nodiscard]] bool waits_idly() const { return wait && cutter_.seems_idle(wait->site); }
  // Its wait so far. It must be in one.
  [[nodiscard]] UnnamedWait wait_until(Nanos time_ns) const;

  // The start of the turn that it is in, or of its life if it has never waited for work.
  [[nodiscard]] Nanos working_since_ns() const { return cutter_.working_since().value_or(known_since_ns_); }
  [[nodiscard]] std::optional<Nanos> typical_turn_ns() const { return typical_turn_.ns(); }
  [[nodiscard]] std::optional<OpenCalls> open_turn() const;
  // For a thread that exits: its turn, if it has only just come out of a long wait in that.
  [[nodiscard]] std::optional<OpenCalls> turn_that_hung(Nanos now_ns) const;

  kernel::ThreadFiles files;
  std::optional<OpenWait> wait;
  bool has_had_its_look = false;  // in this wait, even if that showed nothing
  bool is_listed = false;         // among those that the watcher attends to
  bool is_seen_holding = false;   // a lock that another waits for, since its state last changed
  std::optional<pid_t> own_tid;

 private:
  void add_turn(TimeRange during) override;
  void add_wait(UnnamedWait ended) override { output_.namer.add(std::move(ended)); }
  void end_wait(Nanos time_ns);

  Thread thread_;
  WatchedProcess& process_;
  WatchOutput& output_;
  State state_ = State::unknown;
  Nanos since_ns_;
  Nanos known_since_ns_;
  Nanos mean_wait_ns_ = 0;
  std::optional<Nanos> hung_until_ns_;
  Typical typical_turn_;
  std::optional<TurnNames::Names> names_;
  TurnCutter cutter_{*this};
  WaitJoiner joiner_{cutter_};
};

}  // namespace cs::record
