#include "store/course_rows.hpp"

namespace cs::store {

// A course is its name, its last thread, its end less that of the course before, its duration, 1 more than
// its first thread or else 0, and 1 more than its number of stretches or 0 if they are lost. A stretch is its
// thread, its start less that of the stretch before or of the span, and its length.

void CourseWriter::add(const Course& course) {
  const TimeRange during = course.during();
  Draft& draft = drafts_[Bucket::at(during.to)];
  CourseRow& row = draft.row;
  if (row.spans == 0) row = {{during.to, during.to + 1}, during.from};
  row.during = {std::min(row.during.from, during.to), std::max(row.during.to, during.to + 1)};
  row.earliest_ns = std::min(row.earliest_ns, during.from);
  ++row.spans;

  ByteWriter& out = draft.out;
  out.natural(index_of(course.name));
  out.natural(index_of(course.call.thread));
  out.integer(during.to - std::exchange(draft.previous_end_ns, during.to));
  out.count(during.length());
  out.natural(course.first_thread ? index_of(*course.first_thread) + 1 : 0);
  out.natural(course.is_lost ? 0 : course.stretches.size() + 1);
  for (Nanos previous_ns = during.from; const Stretch& stretch : course.stretches) {
    out.natural(index_of(stretch.thread));
    out.count(stretch.during.from - std::exchange(previous_ns, stretch.during.from));
    out.count(stretch.during.length());
  }
  // To explain one span, a reader decodes its whole row.
  constexpr std::size_t full_bytes = 16U << 10U;
  if (out.bytes().size() >= full_bytes) close(draft);
}

void CourseWriter::close(Draft& draft) {
  if (draft.row.spans == 0) return;
  draft.row.data = with_checksum(draft.out.take());
  rows_.push_back(std::exchange(draft, {}).row);
}

std::vector<CourseRow> CourseWriter::take_rows() {
  for (auto& [bucket, draft] : std::exchange(drafts_, {})) close(draft);
  return std::exchange(rows_, {});
}

std::vector<Course> decode_courses(ByteView data) {
  std::vector<Course> courses;
  Nanos end_ns = 0;
  for (ByteReader in(verified(data)); !in.empty();) {
    const auto time_up_to = [&in](Nanos most_ns) {
      return static_cast<Nanos>(in.natural_up_to(static_cast<std::uint64_t>(most_ns)));
    };
    Course& course = courses.emplace_back();
    course.name = NameId{in.word()};
    course.call.thread = ThreadId{in.word()};
    const Nanos step_ns = in.integer();
    if (step_ns < -end_ns || step_ns >= end_of_time - end_ns) throw Malformed("a span's end is out of range");
    course.call.end_ns = end_ns += step_ns;
    course.call.duration_ns = time_up_to(end_ns);
    if (const std::uint32_t first = in.word(); first > 0) course.first_thread = ThreadId{first - 1};
    std::size_t left = in.natural_up_to(Course::max_stretches + 1);
    course.is_lost = left == 0;
    for (Nanos from_ns = course.during().from; left > 1; --left) {
      const ThreadId thread{in.word()};
      from_ns += time_up_to(end_ns - from_ns);
      course.stretches.push_back({thread, {from_ns, from_ns + time_up_to(end_ns - from_ns)}});
    }
  }
  return courses;
}

}  // namespace cs::store
