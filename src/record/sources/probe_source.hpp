// What the program's probes write: calls, events and plotted values.
#pragma once

#include "record/arena/arena_reader.hpp"
#include "record/arena/posted_sign.hpp"
#include "record/newcomers.hpp"
#include "record/source.hpp"

#include <list>

namespace cs::record {

class ProbeSource final : public Source {
 public:
  // `arena` is null if there are no probes to read. A launched command hands it down to its children. Those
  // of an `attached` process follow a signpost to it, or else make their own, which this looks for.
  ProbeSource(SourceContext& context, std::shared_ptr<CountedCalls> counted,
              std::unique_ptr<SharedArena> arena, std::optional<pid_t> attached);

  void read(Nanos now_ns) override;
  void flush(Nanos now_ns) override;
  void set_paused(bool paused) override;
  void finish(const std::optional<Exit>& exit) override;
  void complete(Nanos end_ns) override;
  [[nodiscard]] bool is_busy() const override;

  // What the thread is in at this moment. It is good until the next read.
  OpenWork calls_of(ThreadId thread);

 private:
  enum class Progress : std::uint8_t { all_there_is, more_at_once, batch_is_full };
  Progress read_round(Nanos whole_until_ns);
  void read_behind_shut_gates();
  void pause_arenas(ArenaReader::Reason reason);
  void leave_rejected_clock(Nanos now_ns);
  void attach_to_arena_of(pid_t pid);
  void survey_arenas();
  void forget_ended_children();

  SourceContext& context_;
  std::shared_ptr<CountedCalls> counted_;
  EventSorter events_{context_.builder};
  std::size_t batched_bytes_ = 0;  // of events and values
  std::list<ArenaReader> arenas_;  // the program's own, and then its children's
  std::optional<PostedSign> sign_;
  std::optional<Newcomers> newcomers_;
  std::set<std::pair<pid_t, ino_t>> children_;  // that have another arena than the program's, with its inode
  bool paused_ = false;
  bool has_read_rings_ = false;
  Nanos next_survey_ns_ = 0;
  Nanos next_clock_check_ns_ = 0;
};

}  // namespace cs::record
