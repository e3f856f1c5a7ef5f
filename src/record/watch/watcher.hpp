// Follows a program's threads: it looks at those that are blocked, and at whoever holds their locks, and says
// which of the running ones are worth sampling. Something else tells it when threads start, block and resume.
#pragma once

#include "record/open_work.hpp"
#include "record/source.hpp"
#include "record/watch/thread.hpp"

namespace cs::record {

// How often the watcher wakes while the program is at work.
inline constexpr Nanos glance_every_ns = 1250 * microsecond;

class Watcher {
 public:
  // A thread's calls and stretches as of this moment.
  using CallsOf = std::function<OpenWork(ThreadId)>;
  using WantSamples = std::function<void(const WatchedThread&, Nanos period_ns)>;

  Watcher(SourceContext& context, CallsOf calls_of, symbols::Symbolizer::Options options, bool is_estimated);

  WatchedThread* find(pid_t tid);
  // `parent` is the process that has just forked the thread's own, if one has.
  WatchedThread& add(const Thread& thread, Nanos now_ns, std::optional<pid_t> parent = std::nullopt);
  void remove(pid_t tid, Nanos now_ns);
  [[nodiscard]] std::map<pid_t, WatchedThread>& threads() { return threads_; }
  [[nodiscard]] Namer& namer() { return output_.namer; }

  void set_state(WatchedThread& thread, WatchedThread::State state, Nanos time_ns);
  // What the threads have done up to this time is unknown, and so is what their processes have mapped.
  void interrupt_all(Nanos time_ns);

  // Looks are rationed, so that they take a small share of a CPU however many threads there are.
  enum class Need : std::uint8_t { pressing, overdue, if_there_is_time };
  void earn_time(Nanos now_ns);
  [[nodiscard]] bool has_time_for(Need need) const;
  // Runs `work`, and charges it to the ration.
  void spend(const std::function<void()>& work);
  // Returns false if the thread has gone.
  bool look(WatchedThread& thread);

  // Looks at the threads that have blocked, as far as there is time. Returns those that have gone unnoticed.
  std::vector<pid_t> look_at_blocked(Nanos now_ns);
  void follow_holders(Nanos now_ns, const WantSamples& want);
  void find_late(Nanos now_ns, const WantSamples& want);
  // Whether every thread is blocked, and it and its lock have been looked at. Then nothing changes until one
  // runs.
  [[nodiscard]] bool is_quiet() const { return listed_.empty() && put_off_.empty() && !has_unread_holders_; }

  // Whether a lock has shown a holder that has not been added, since this was last asked.
  bool misses_a_thread() { return std::exchange(misses_a_thread_, false); }
  [[nodiscard]] std::int64_t unseen_waits() const { return output_.unseen_waits; }
  void flush(Nanos now_ns);
  void finish(Nanos now_ns);

 private:
  void put_off(WatchedThread& thread);
  WatchedThread* next_suspect(Nanos now_ns);
  void note_refusal(const WatchedThread& thread, std::string_view reason);
  std::optional<Nanos> when_call_is_late(const WatchedThread& thread);
  [[nodiscard]] std::optional<Nanos> sample_period_for(const WatchedThread& thread, Nanos now_ns) const;
  WatchedThread* holder_called(pid_t own_tid, WatchedThread& waiter);
  void look_at_holder(WatchedThread& waiter, Nanos now_ns);
  void confirm_holds(WatchedThread& thread, Nanos until_ns);
  void add_open_waits(Nanos now_ns);

  SourceContext& context_;
  CallsOf calls_of_;
  WatchOutput output_;
  symbols::Modules modules_;
  std::map<pid_t, WatchedProcess> processes_;
  std::map<pid_t, WatchedThread> threads_;
  std::vector<WatchedThread*> listed_;  // those that are active, or have something still to be done
  // Blocked threads that there was no time to look at, by when they are overdue. There may be hundreds.
  std::set<std::pair<Nanos, pid_t>> put_off_;
  // The same threads, by when they are likely to be in a stall. Each has the start of its wait, since it may
  // have woken meanwhile.
  struct Suspect {
    pid_t tid = 0;
    Nanos since_ns = 0;
    bool is_in_call = false;
  };
  std::multimap<Nanos, Suspect> suspects_;
  std::map<pid_t, pid_t> holder_of_;  // by each thread that waits for a lock or a join; 0 if it is unknown
  // By when their threads exited, a moment ago. If the program is being killed, these turns never ended.
  std::vector<std::pair<Nanos, OpenCalls>> hung_turns_;
  Nanos ration_ns_;
  Nanos spent_in_glance_ns_ = 0;
  Nanos earned_until_ns_ = 0;
  bool has_suspected_a_call_ = false;
  bool has_unread_holders_ = false;
  bool misses_a_thread_ = false;
  bool has_told_refusal_ = false;
};

}  // namespace cs::record
