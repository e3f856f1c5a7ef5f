// Open calls that are on no thread's stack: spans, and scopes that outlive the one around them.
#pragma once

#include "store/session_builder.hpp"

namespace cs::record {

// Rings are read one after another, so a call's end may be seen before its begin.
class UnnestedCalls {
 public:
  explicit UnnestedCalls(store::SessionBuilder& builder) : builder_(builder) {}

  // A call is known by its name and the start that the probe stated. One that was still on its thread's stack
  // when the ring ended is `certain`: it was not folded.
  struct Begin {
    ThreadId thread{};
    Nanos start_ns = 0;
    bool certain = false;
    std::size_t tags = 0;  // that it had, and that are lost if it ends
  };
  // Returns whether the call's end has been seen already.
  bool note_begin(NameId name, store::Ticks start, Begin begin);
  // Returns the thread that the call began on, if its begin has been seen.
  std::optional<ThreadId> note_end(NameId name, store::Ticks start);

  // Closes `count` open calls of the name, since the ends of folded calls are never seen. Which calls were
  // folded is not known, so the newest are taken: a call that has been open for long is likely to stay so.
  void note_folded(NameId name, std::int64_t count);

  // Whether the call's begin has been seen and its end has not.
  [[nodiscard]] bool is_open(NameId name, store::Ticks start) const;

  void report_running();
  void report_unfinished();
  // Returns how many calls were open.
  std::int64_t forget_all();

 private:
  struct Entry {
    std::int64_t open = 0;  // negative for ends that wait for their begins
    Begin begin;
  };
  using Key = std::pair<NameId, store::Ticks>;

  void add(Key key, std::int64_t open, Begin begin);
  void note_untracked(std::int64_t count);
  [[nodiscard]] std::vector<OpenCalls> by_name_and_thread() const;

  store::SessionBuilder& builder_;
  std::map<Key, Entry> entries_;
};

}  // namespace cs::record
