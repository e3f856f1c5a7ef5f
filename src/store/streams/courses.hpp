// Reads the courses of a session's spans. A session from before there were any has none.
#pragma once

#include "model/courses.hpp"
#include "store/session.hpp"

namespace cs::store {

// For one snapshot. It keeps the rows that it decoded last. Each name and thread in what it gives is one of
// the session's.
class CourseReader {
 public:
  explicit CourseReader(Session& session);

  // Null if the call has none. It is good until the next use of this reader.
  const Course* of(const Call& call);
  // These two go in no order.
  void for_each_ending_in(TimeRange range, const std::function<void(const Course&)>& visit);
  // Returns false, and visits none, if that would decode more than `most`.
  bool for_each_overlapping(TimeRange range, std::int64_t most,
                            const std::function<void(const Course&)>& visit);

 private:
  struct RowPlace {
    std::int64_t id = 0;
    std::int64_t spans = 0;
  };
  std::vector<RowPlace> rows_in(TimeRange range, bool with_later_ends);
  // In order of end.
  const std::vector<Course>& row(std::int64_t id);

  Session& session_;
  bool has_any_;
  std::map<std::int64_t, std::vector<Course>> decoded_;
};

}  // namespace cs::store
