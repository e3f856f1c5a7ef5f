// Cuts one thread's time into turns, at its idle waits and at those that were too short to look at.
#pragma once

#include "record/watch/idle_sites.hpp"
#include "record/watch/namer.hpp"

namespace cs::record {

struct SeenWait : UnnamedWait {
  WaitSite site;
};

inline constexpr Nanos longest_doubt_ns = 2 * second;

// Whether a wait was idle may be clear only from those that follow, so a turn may come out seconds late.
class TurnCutter {
 public:
  class Output {
   public:
    virtual void add_turn(TimeRange during) = 0;
    virtual void add_wait(UnnamedWait wait) = 0;

   protected:
    ~Output() = default;
  };

  explicit TurnCutter(Output& output) : output_(output) {}

  // These take the thread's waits in order, as they end.
  void add(SeenWait wait);
  void add_unseen(TimeRange during);

  // The thread has been in a wait since then, which is taken to be idle. It will still be added when it ends.
  void end_turn_at(Nanos time_ns);
  // Settles what has been in doubt for long.
  void age(Nanos now_ns);
  // The thread has ended, or what it does next is unknown.
  void interrupt();

  // As far as can be told now.
  [[nodiscard]] bool seems_idle(const WaitSite& site) const { return IdleSites::is_idle(sites_.judge(site)); }
  [[nodiscard]] bool is_idle(const WaitSite& site) const {
    return sites_.judge(site) == IdleSites::Verdict::idle;
  }
  [[nodiscard]] std::optional<Nanos> working_since() const { return working_since_ns_; }

 private:
  struct Stop {
    TimeRange during;
    std::unique_ptr<SeenWait> seen;
  };
  void cut(const Stop& stop);
  void settle();
  void adopt_new_habits();

  Output& output_;
  IdleSites sites_;
  std::vector<Stop> in_doubt_;  // the first is the doubtful one, and the rest have followed it
  std::optional<Nanos> turn_start_ns_;
  std::optional<Nanos> working_since_ns_;
  bool has_ended_turn_ = false;  // at the start of the next stop
};

}  // namespace cs::record
