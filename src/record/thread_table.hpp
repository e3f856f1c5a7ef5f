// Gives each thread one id in the session, whichever source sees it first.
#pragma once

#include "record/thread_finder.hpp"
#include "store/session_builder.hpp"

#include <sys/types.h>

namespace cs::record {

class ThreadTable {
 public:
  using Key = ThreadFinder::Key;

  explicit ThreadTable(store::SessionBuilder& builder) : builder_(builder) {}

  // Empty if the thread is in another PID namespace, and cannot be found in ours.
  std::optional<Key> key_of(const ProbedThread& thread) { return finder_.find(thread); }
  [[nodiscard]] bool has_twins(kernel::InnerIds ids) const { return finder_.has_twins(ids); }
  // For a thread that has started a ring.
  ThreadId id_of(Key key, std::string_view name);
  // For a thread that the kernel's records name. `name` is used only if the thread has none yet.
  const Thread& watch(Key key, std::string_view name);
  // The kernel's records have stopped, though the thread has not.
  void unwatch(Key key);
  void rename(Key key, std::string_view name);

  // The kernel says that the thread has exited.
  void note_exit(Key key);
  // The thread has let go of its ring. It may only have run exec, so this is believed only if it is not
  // watched.
  void note_ring_gone(Key key);
  // Sources are read one after another, so one may first see a thread that another has seen end. An ended
  // thread therefore keeps its id until this has been called twice. After that, the kernel may use its
  // numbers again.
  void end_round();

 private:
  struct Entry {
    Thread thread;
    bool ended = false;
  };
  Entry& entry_of(Key key, std::string_view name);

  store::SessionBuilder& builder_;
  ThreadFinder finder_;
  std::map<Key, Entry> entries_;
  std::vector<Key> ended_;
  std::vector<Key> ended_before_;
};

}  // namespace cs::record
