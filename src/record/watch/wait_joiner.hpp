// One fsync or write may block many times, each too briefly to be looked at. Where two looks find a thread in
// the same system call, this makes one wait of all that lies between them, which then does not end the turn.
#pragma once

#include "kernel/thread_files.hpp"
#include "record/watch/turn_cutter.hpp"

namespace cs::record {

class WaitJoiner {
 public:
  // Two looks with the same one of these are at the same system call, since a thread has to read or write to
  // have reason for another.
  struct SystemCall {
    kernel::BlockedAt at;
    std::uint64_t reads_and_writes = 0;
    bool operator==(const SystemCall&) const = default;
  };

  explicit WaitJoiner(TurnCutter& next) : next_(next) {}

  // `call` is set if the system call may block again.
  void add(SeenWait wait, const std::optional<SystemCall>& call);
  void add_unseen(TimeRange during);
  // Passes on what nothing can be joined to any more.
  void note_running(Nanos now_ns);
  void flush();

  [[nodiscard]] bool is_holding() const { return held_.has_value(); }

 private:
  [[nodiscard]] bool can_go_on_at(Nanos time_ns) const;

  TurnCutter& next_;
  std::optional<SeenWait> held_;
  SystemCall call_;
  Nanos held_until_ns_ = 0;
  std::vector<TimeRange> unseen_;  // since the held wait
};

}  // namespace cs::record
