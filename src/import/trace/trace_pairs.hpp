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
  TagsPlace tags = TagsPlace::none;

  bool operator<(const Boundary& other) const { return time_ns < other.time_ns; }
};

class TracePairs {
 public:
  TracePairs(ImportedSession& session, TimeSorter& sorter)
      : session_(session), sorter_(sorter), boundaries_(session.path()) {}

  void add(const Boundary& boundary) { boundaries_.add(boundary); }

  // Hands the calls to the sorter. Returns the share of the import that is then done.
  double match();

 private:
  enum class Match : std::uint8_t { by_name, innermost };

  bool close(const Boundary& end, Match how);
  void settle_waiting_ends();
  void emit(const Boundary& begin, std::optional<Nanos> duration_ns, TagsPlace tags);

  ImportedSession& session_;
  TimeSorter& sorter_;
  ExternalSort<Boundary> boundaries_;
  std::unordered_map<std::uint64_t, std::vector<Boundary>> open_;
  std::size_t open_count_ = 0;
  std::vector<Boundary> waiting_ends_;  // whose begins may yet come at the same time
};

}  // namespace cs::importing
