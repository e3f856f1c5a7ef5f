// Matches the begins and ends of a trace, which may come in any order, into calls.
#pragma once

#include "import/time_sorter.hpp"

#include <unordered_map>

namespace cs::importing {

struct Boundary {
  Nanos time_ns = 0;
  std::uint64_t stack = 0;  // an end closes a begin of the same stack: a thread's, or an async id's
  std::int64_t rank = 0;
  std::uint64_t name_hash = 0;  // 0 for an end that has no name
  NameId name{};                // of a begin
  ThreadId thread{};
  bool begins = false;
  bool async = false;
  bool lost = false;       // its time is not known, so it only keeps its partner from matching another
  bool recursive = false;  // of an async begin: it is inside another of its name
  TagsPlace tags = TagsPlace::none;
  std::int64_t line = 0;
  Nanos inner_ns = 0;  // of an async begin: the time in those that have ended inside it

  bool operator<(const Boundary& other) const { return time_ns < other.time_ns; }
};

class TracePairs {
 public:
  TracePairs(ImportedSession& session, TimeSorter& sorter)
      : session_(session), sorter_(sorter), boundaries_(session.path()) {}

  void add(Boundary boundary);
  // Says that an event was lost which may have been a begin or an end, on any thread.
  void expect_orphans() { expects_orphans_ = true; }

  // Hands the calls to the sorter. Returns the share of the import that is then done.
  double match();

 private:
  enum class Match : std::uint8_t { by_name, innermost };

  using Stack = std::vector<Boundary>;

  static void nest_span(const Stack::reverse_iterator& begin, const Stack::reverse_iterator& last,
                        Nanos duration_ns);
  bool close(const Boundary& end, Match how);
  void settle_waiting_ends();
  void emit(const Boundary& begin, std::optional<Nanos> duration_ns, TagsPlace tags);

  ImportedSession& session_;
  TimeSorter& sorter_;
  ExternalSort<Boundary> boundaries_;
  std::unordered_map<std::uint64_t, Stack> open_;
  std::size_t open_count_ = 0;
  std::vector<Boundary> waiting_ends_;  // whose begins may yet come at the same time
  std::vector<Nanos> previous_ns_;      // by thread: the time of its last boundary, in the order of the file
  bool expects_orphans_ = false;
};

}  // namespace cs::importing
