// The courses of spans: where each began, and its stretches. store/course_rows.hpp has their form.
#include "store/streams/courses.hpp"

#include "store/course_rows.hpp"
#include "store/cut.hpp"

namespace cs::store {
namespace {

void copy_courses(Cut& cut, TimeRange part) {
  CourseReader(cut.session).for_each_ending_in(part, [&cut](Course course) {
    if (course.during().from < cut.origin_ns) return;
    course.call.end_ns -= cut.origin_ns;
    for (Stretch& stretch : course.stretches)
      stretch.during = {stretch.during.from - cut.origin_ns, stretch.during.to - cut.origin_ns};
    cut.builder.add_course(course);
  });
}

class CourseStream final : public StreamOf<CourseRow> {
  [[nodiscard]] const char* name() const override { return "courses"; }
  [[nodiscard]] const char* schema() const override {
    return R"sql(
CREATE TABLE course_rows (
  id INTEGER PRIMARY KEY, from_ns INTEGER NOT NULL, to_ns INTEGER NOT NULL, earliest_ns INTEGER NOT NULL,
  spans INTEGER NOT NULL, data BLOB NOT NULL);
CREATE INDEX course_rows_by_time ON course_rows (from_ns, to_ns, earliest_ns, spans);
CREATE INDEX rows_of_long_spans ON course_rows (from_ns, earliest_ns, spans) WHERE from_ns - earliest_ns > 1000000000;
)sql";
  }

  [[nodiscard]] std::optional<GrowingTable> growing_table() const override {
    return GrowingTable{"course_rows"};
  }

  [[nodiscard]] Weight weigh_rows(std::span<const CourseRow> rows) const override {
    return weigh_with(rows, &CourseRow::data);
  }

  void write_rows(std::span<const CourseRow> rows, const Commit& commit) const override {
    for (const CourseRow& row : rows)
      commit.database.run("INSERT INTO course_rows VALUES (NULL, ?, ?, ?, ?, ?)", row.during.from,
                          row.during.to, row.earliest_ns, row.spans, row.data);
  }

  // Their calls go too, and are what is counted as lost.
  void lighten_rows(std::vector<CourseRow>& rows, const Thinned& /*wanted*/,
                    Dropped& dropped) const override {
    for (const CourseRow& row : std::exchange(rows, {}))
      dropped.since_ns = std::min(dropped.since_ns, row.during.from);
  }

  std::int64_t detail_bytes(Database& database, TimeRange range) const override {
    return database.integer(
        "SELECT total(length(data) + 60) FROM course_rows WHERE from_ns >= ? AND from_ns < ? AND to_ns > ?",
        Bucket::at(range.from).range().from, range.to, range.from);
  }

  void drop_detail(Database& database, TimeRange range) const override {
    database.run("DELETE FROM course_rows WHERE from_ns >= ?1 AND from_ns < ?2 AND to_ns <= ?2", range.from,
                 range.to);
  }

  Cutter cutter(Cut& cut) const override {
    return {.copy = [&cut](TimeRange part) { copy_courses(cut, part); }};
  }
};

Nanos end_of_course(const Course& course) { return course.call.end_ns; }

}  // namespace

const Stream& stream_for(RowType<CourseRow> /*type*/) {
  static const CourseStream stream;
  return stream;
}

CourseReader::CourseReader(Session& session)
    : session_(session),
      has_any_(session.has_stream(stream_of<CourseRow>().name()) && session.read([](Database& database) {
        return database.integer("SELECT EXISTS (SELECT * FROM course_rows)") != 0;
      })) {}

// A row lies within one bucket of level 0, which bounds these searches from below.
std::vector<CourseReader::RowPlace> CourseReader::rows_in(TimeRange range, bool with_later_ends) {
  std::vector<RowPlace> places;
  if (range.empty() || !has_any_) return places;
  session_.read([&](Database& database) {
    const auto add = [&](Query rows) {
      while (rows.next()) places.push_back({rows.integer(0), rows.integer(1)});
    };
    add(database.query("SELECT id, spans FROM course_rows WHERE from_ns >= ? AND from_ns < ? AND to_ns > ?",
                       Bucket::at(range.from).range().from, range.to, range.from));
    if (!with_later_ends) return;
    add(database.query(
        "SELECT id, spans FROM course_rows WHERE from_ns BETWEEN ?1 AND ?1 + 1000000000 AND earliest_ns < ?1"
        " UNION ALL SELECT id, spans FROM course_rows INDEXED BY rows_of_long_spans"
        " WHERE from_ns - earliest_ns > 1000000000 AND from_ns > ?1 + 1000000000 AND earliest_ns < ?1",
        range.to));
  });
  return places;
}

const std::vector<Course>& CourseReader::row(std::int64_t id) {
  if (const auto known = decoded_.find(id); known != decoded_.end()) return known->second;
  constexpr std::size_t most_rows = 32;
  if (decoded_.size() == most_rows) decoded_.clear();
  std::vector<Course> courses = session_.read([&](Database& database) {
    Query found = database.query("SELECT data FROM course_rows WHERE id = ?", id);
    return found.next() ? decode_courses(found.blob(0)) : std::vector<Course>();
  });
  // These throw if the session has no such name or thread.
  for (const Course& course : courses) {
    static_cast<void>(session_.name(course.name));
    static_cast<void>(
        session_.thread(std::max(course.call.thread, course.first_thread.value_or(ThreadId{}))));
    for (const Stretch& stretch : course.stretches) static_cast<void>(session_.thread(stretch.thread));
  }
  std::ranges::stable_sort(courses, {}, end_of_course);
  return decoded_[id] = std::move(courses);
}

const Course* CourseReader::of(const Call& call) {
  if (!call.span) return nullptr;
  const Outlier wanted{call.duration_ns, call.end_ns(), call.thread};
  for (const RowPlace place : rows_in({wanted.end_ns, wanted.end_ns + 1}, false)) {
    const std::vector<Course>& courses = row(place.id);
    for (auto course = std::ranges::lower_bound(courses, wanted.end_ns, {}, end_of_course);
         course != courses.end() && course->call.end_ns == wanted.end_ns; ++course) {
      if (course->name == call.name && course->call == wanted) return &*course;
    }
  }
  return nullptr;
}

void CourseReader::for_each_ending_in(TimeRange range, const std::function<void(const Course&)>& visit) {
  for (const RowPlace place : rows_in(range, false)) {
    for (const Course& course : row(place.id)) {
      if (range.contains(course.call.end_ns)) visit(course);
    }
  }
}

bool CourseReader::for_each_overlapping(TimeRange range, std::int64_t most,
                                        const std::function<void(const Course&)>& visit) {
  const std::vector<RowPlace> places = rows_in(range, true);
  for (const RowPlace place : places) {
    if (place.spans > most) return false;
    most -= std::max<std::int64_t>(place.spans, 0);
  }
  for (const RowPlace place : places) {
    for (const Course& course : row(place.id)) {
      if (course.call.end_ns >= range.from && course.during().from < range.to) visit(course);
    }
  }
  return true;
}

}  // namespace cs::store
