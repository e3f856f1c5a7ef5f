// What the program's probes write: calls, events and plotted values.
#pragma once

#include "record/arena/arena_reader.hpp"
#include "record/source.hpp"

#include <list>

namespace cs::record {

class ProbeSource final : public Source {
 public:
  // `arena` is null if there is no probe to read yet. A launched command hands that arena down to its
  // children. Those of an attached process each make their own, which `looks_for_arenas` finds.
  ProbeSource(SourceContext& context, std::shared_ptr<CountedCalls> counted,
              std::unique_ptr<SharedArena> arena, bool looks_for_arenas);

  void read(Nanos now_ns) override;
  void flush(Nanos now_ns) override;
  void set_paused(bool paused) override;
  void finish(const std::optional<Exit>& exit) override;
  [[nodiscard]] bool is_busy() const override;

  // The thread's calls as of this moment, or null if it has marked none. It is good until the next read.
  const store::CallTrack* calls_of(ThreadId thread);

 private:
  void attach_to_new_arenas();

  SourceContext& context_;
  std::shared_ptr<CountedCalls> counted_;
  bool looks_for_arenas_;
  EventSorter events_{context_.builder};
  std::list<ArenaReader> arenas_;
  std::set<ino_t> refused_arenas_;
  bool paused_ = false;
  Nanos next_survey_ns_ = 0;
};

}  // namespace cs::record
