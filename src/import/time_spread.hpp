// Finds the stretch of time that a file is about, and so the few records whose times are wild.
#pragma once

#include "import/imported_session.hpp"

#include <limits>
#include <map>

namespace cs::importing {

// A file's times lie within this of 0, and its durations are no longer than `longest_import_ns`.
inline constexpr Nanos latest_timestamp_ns = Nanos{1} << 62;
inline constexpr Nanos longest_import_ns = end_of_time / 2;

inline constexpr Skip wild_time{"wild-times",
                                "records whose times are no numbers, or lie far from all the others"};

class TimeSpread {
 public:
  // Some records, by the times at which they start.
  struct Group {
    Nanos first_ns = std::numeric_limits<Nanos>::max();
    Nanos last_ns = std::numeric_limits<Nanos>::min();
    Nanos end_ns = std::numeric_limits<Nanos>::min();  // of the one that ends last
    std::int64_t count = 0;
    std::int64_t first_line = 0;

    void merge(const Group& other);
    [[nodiscard]] bool has(Nanos start_ns) const { return first_ns <= start_ns && start_ns <= last_ns; }
  };

  // `line` is 0 for what only goes with another record, and is not counted as one itself.
  void add(TimeRange during, std::int64_t line);

  // Returns the records to keep, and counts the others as losses. Throws Error if there is no telling which
  // are wild, and they do not all fit in a session.
  Group settle(ImportedSession& session) const;

 private:
  [[nodiscard]] Group without_strays(ImportedSession& session) const;

  std::map<std::int64_t, Group> days_;  // of which 2^63 ns have about 100,000
  Group at_zero_;                       // which producers write for a time that they do not know
};

}  // namespace cs::importing
