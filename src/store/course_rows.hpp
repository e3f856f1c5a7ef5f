// The form in which spans' courses are stored. A row has those of some spans that ended in one bucket.
#pragma once

#include "model/courses.hpp"
#include "store/rows.hpp"

#include <map>

namespace cs::store {

class CourseWriter {
 public:
  void add(const Course& course);
  std::vector<CourseRow> take_rows();

 private:
  struct Draft {
    CourseRow row;
    ByteWriter out;
    Nanos previous_end_ns = 0;
  };
  void close(Draft& draft);

  std::map<Bucket, Draft> drafts_;
  std::vector<CourseRow> rows_;
};

// Throws Malformed.
std::vector<Course> decode_courses(ByteView data);

}  // namespace cs::store
