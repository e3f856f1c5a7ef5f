// The input is a row of spans' courses, without its checksum. It is refused, or each stretch lies within its
// span.
#include "store/course_rows.hpp"

#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace cs::store;
  try {
    for (const cs::Course& course : decode_courses(with_checksum(Bytes(data, data + size)))) {
      if (course.during().from < 0) std::abort();
      for (const cs::Stretch& stretch : course.stretches) {
        if (stretch.during.length() < 0 || stretch.during.within(course.during()) != stretch.during)
          std::abort();
      }
    }
  } catch (const Malformed&) {
    return 0;
  }
  return 0;
}
