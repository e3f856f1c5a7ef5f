// Reads everything that the probes of one arena write: their rings, their folded calls and their losses.
#pragma once

#include "record/arena/ring_reader.hpp"

namespace cs::record {

class ArenaReader {
 public:
  // Opens the gate.
  ArenaReader(std::unique_ptr<SharedArena> arena, SourceContext& context, EventSorter& events,
              CountedCalls& counted);

  // If the program has written over the memory, this counts a loss and starts afresh.
  void drain();
  // The time from which rings wait for room in the sorter, or `end_of_time` if all has been read.
  [[nodiscard]] Nanos unread_from_ns() const;
  // Lets nothing more in, so that the rest can be drained bit by bit before `pause` or `finish`.
  void shut_gate();
  // Reads only this thread's ring. Returns nothing if it has none, or if that waits for the sorter.
  std::optional<OpenWork> drain_thread(ThreadId thread);

  void report_running() { context_.unnested.report_running(); }
  void refresh_thread_names();

  // Shuts the gate and reads the rest. Calls that are open then are counted as a loss. Until `resume`, the
  // program runs as if nothing recorded it, and everything else here does nothing.
  enum class Reason : std::uint8_t { asked, new_clock };
  void pause(Reason reason = Reason::asked);
  void resume();

  // Shuts the gate and reads the rest. Calls that are still open become unfinished.
  void finish();

  [[nodiscard]] bool in_use() const { return !rings_.empty(); }
  [[nodiscard]] bool was_used() const { return memory_.header.slots_used != 0; }
  [[nodiscard]] ino_t inode() const { return arena_->inode(); }

 private:
  void open_gate();
  void read_the_rest();
  void read_all();
  RingReader* ring_of(std::size_t index);
  void look_ahead(const RingTags& asker);
  void read_slot(std::size_t index);
  ThreadId thread_of(std::size_t index);
  void check_for_twins(std::size_t index);
  void read_folds();
  void read_losses();
  void clear_totals();
  void end_rings();
  void note_garbage();
  void repair();
  void repair_slots();
  [[nodiscard]] Nanos now_ns() const;

  std::unique_ptr<SharedArena> arena_;
  layout::Arena& memory_;
  ThreadTable& threads_;
  RingContext context_;
  std::map<std::size_t, RingReader> rings_;
  // The ids that the slots' threads have in our PID namespace, where they could be found.
  std::map<std::size_t, ThreadTable::Key> keys_;
  std::bitset<layout::slot_count> held_;    // the slots that were last seen with a live thread
  std::bitset<layout::slot_count> shared_;  // the slots that may have two threads, and are counted as a loss
  bool paused_ = false;
  bool is_shut_ = false;
  bool is_spoilt_ = false;  // garbage was found after the gate had shut, so nothing more is read
  Nanos folds_read_ns_ = 0;
  std::uint32_t names_used_ = 0;
  std::uint32_t name_text_used_ = 0;
};

}  // namespace cs::record
