#include "record/arena/open_courses.hpp"

namespace cs::record {

// A span whose end was folded stays open here for ever, so the oldest make room.
Course& OpenCourses::open(Key span) {
  constexpr std::size_t most_held = 1U << 17U;
  while (open_.size() + stretches_ >= most_held) {
    const auto oldest = open_.extract(open_.begin());
    stretches_ -= oldest.mapped().stretches.size();
    note_lost_until(oldest.key().first);
  }
  return open_[span];
}

void OpenCourses::enter(Key span, ThreadId thread, Nanos time_ns) {
  has_stretches_ = true;
  Course& course = open(span);
  if (course.stretches.size() == Course::max_stretches) {
    stretches_ -= std::exchange(course.stretches, {}).size();
    course.is_lost = true;
  }
  if (course.is_lost) return;
  course.stretches.push_back({thread, {time_ns, end_of_time}});
  ++stretches_;
}

void OpenCourses::leave(Key span, ThreadId thread, Nanos time_ns) {
  const auto course = open_.find(span);
  if (course == open_.end()) return;
  std::vector<Stretch>& stretches = course->second.stretches;
  const auto latest = std::find_if(stretches.rbegin(), stretches.rend(), [thread](const Stretch& stretch) {
    return stretch.thread == thread && stretch.during.to == end_of_time;
  });
  if (latest != stretches.rend()) latest->during.to = time_ns;
}

void OpenCourses::note_end(Key span, const Outlier& call, std::optional<ThreadId> first_thread) {
  // A flood of spans is not worth holding if none has ever been entered.
  constexpr std::size_t most_held_in_vain = 1U << 14U;
  if (!has_stretches_ && ended_.size() >= most_held_in_vain) return settle({span, call, first_thread}, false);
  ended_.push_back({span, call, first_thread});
}

void OpenCourses::settle(const Ended& ended, bool has_twin) {
  const Key span = ended.span;
  Course course{span.second, ended.call, ended.first_thread};
  if (auto entry = open_.extract(span)) {
    Course& gathered = entry.mapped();
    stretches_ -= gathered.stretches.size();
    course.stretches = std::move(gathered.stretches);
    course.is_lost = gathered.is_lost;
    if (!course.first_thread) course.first_thread = gathered.first_thread;
  }
  // Nothing tells which of two spans with one key a stretch was for.
  if (has_twin) open(span).is_lost = true;
  course.is_lost |= has_twin || span.first <= lost_until_;
  if (course.is_lost) {
    course.stretches.clear();
    builder_.add_loss("stretches", 1,
                      "spans with no cause, because they had too many stretches, the ring was full for some, "
                      "or two of one name began in the same tick of the clock");
  }
  // A stretch may well outlast its span.
  const TimeRange whole = course.during();
  Nanos worked_ns = 0;
  for (Stretch& stretch : course.stretches) {
    const Nanos from_ns = std::clamp(stretch.during.from, whole.from, whole.to);
    stretch.during = {from_ns, std::clamp(stretch.during.to, from_ns, whole.to)};
    worked_ns = std::min(worked_ns + stretch.during.length(), whole.length());
  }
  std::ranges::sort(course.stretches, {}, [](const Stretch& stretch) { return stretch.during.from; });
  if (!course.stretches.empty()) typical_[course.name].add(worked_ns);
  if (course.is_lost || !course.stretches.empty() || course.first_thread != course.call.thread)
    builder_.add_course(course);
}

void OpenCourses::settle_until(Nanos time_ns) {
  std::ranges::sort(ended_, {}, [](const Ended& ended) { return std::pair(ended.span, ended.call.end_ns); });
  for (auto ended = ended_.begin(); ended != ended_.end(); ++ended) {
    if (ended->call.end_ns >= time_ns) continue;
    const Key span = ended->span;
    const bool has_ended_twin = ended + 1 != ended_.end() && ended[1].span == span;
    settle(*ended, has_stretches_ && (has_ended_twin || unnested_.is_open(span.second, span.first)));
  }
  std::erase_if(ended_, [time_ns](const Ended& ended) { return ended.call.end_ns < time_ns; });
}

void OpenCourses::forget_all() {
  open_.clear();
  stretches_ = 0;
  lost_until_ = never;
}

std::optional<Nanos> OpenCourses::typical_ns(NameId name) const {
  const auto typical = typical_.find(name);
  return typical == typical_.end() ? std::nullopt : typical->second.ns();
}

}  // namespace cs::record
