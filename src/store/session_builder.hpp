// Collects what happens, in memory, and hands it out as batches for a BatchSink.
#pragma once

#include "model/typical.hpp"
#include "store/batch.hpp"
#include "store/call_track.hpp"
#include "store/course_rows.hpp"
#include "store/pyramid.hpp"
#include "store/schedule.hpp"
#include "store/stack_writer.hpp"
#include "store/subtotal_writer.hpp"
#include "store/summariser.hpp"
#include "store/tag_writer.hpp"
#include "store/turn_rows.hpp"

#include <deque>
#include <map>
#include <string_view>
#include <unordered_map>

namespace cs::store {

class SessionBuilder {
 public:
  // The same text always gives the same id.
  NameId name(NameKind kind, std::string_view text, std::string_view file = {}, std::uint32_t line = 0);

  // "blocked: LABEL" or "preempted: LABEL". The same kind and label always give the same id.
  NameId stall_name(StallKind kind, std::string_view label);

  // Adds a name that `update_name` may change later, and that `name` never returns.
  NameId add_name(Name name);
  void update_name(Name name);
  ThreadId add_thread(std::int64_t pid, std::int64_t tid, std::string_view name, bool watched = false);
  void update_thread(Thread thread);

  CounterId add_counter(Counter counter);
  void update_counter(const Counter& counter);
  [[nodiscard]] const std::vector<Counter>& counters() const { return counters_; }

  // A track takes the calls of one thread, in order of time. The reference is good until it is closed.
  CallTrack& open_track(ThreadId thread);
  // Its open calls become unfinished.
  void close_track(CallTrack& track);

  // For a writer with one track to a thread: opens it on first use, and closes it.
  CallTrack& track(ThreadId thread);
  void end_thread(ThreadId thread);

  // How long the scope's calls usually take, as of the previous batch.
  [[nodiscard]] std::optional<Nanos> typical_ns(NameId scope) const;

  // Takes effect after the next batch, so that no chunk has two clock lines.
  void set_clock(const ClockLine& clock) { next_clock_ = clock; }
  [[nodiscard]] const ClockLine& clock() const { return track_output_.clock; }

  // Events come in order of time. This works out their costs and steps.
  void add_event(Nanos time_ns, NameId type, ThreadId thread, std::string_view text);
  // One whose cost and step are known already.
  void add_event(Event event);
  // The next event of each type and thread has no cost or step.
  void forget_last_events();
  void add_sample(const Sample& sample);
  // Its entries may be any number, over any length of time.
  void add_schedule(const Schedule& schedule);
  // These come in any order, and their stacks are never null.
  void add_stack_sample(StackSample sample);
  // An open wait is for the next batch only, and readers take it to last until the session's end. One that is
  // given again with the same StackRef, and has only grown longer, is not written again.
  void add_wait(Wait wait);
  // They come in order within a thread, and may be seconds late.
  void add_turn(const Turn& turn);
  // They come in any order, with their calls or a little after them.
  void add_course(const Course& course) { courses_.add(course); }
  void add_gap(const Gap& gap) { batch_.add(gap); }
  void add_budget(const std::string& text) { batch_.add(BudgetRow{text}); }
  void add_bookmark(const Bookmark& bookmark) { batch_.add(bookmark); }
  // For the call that has just ended on the track.
  void add_counts(CallTrack& track, std::span<const CallCount> counts);
  void add_tags(CallTrack& track, const Tags& tags) { tags_.add(track, tags); }
  // For a writer that has to be quicker than `add_tags`.
  TagWriter& tags() { return tags_; }
  void add_formula(const Formula& formula) { batch_.add(formula); }
  void add_fold(const Fold& fold);
  void add_unfinished(const OpenCalls& calls);
  // For the next batch only: an open call that is on no track.
  void add_running(OpenCalls calls) {
    calls.running = true;
    batch_.add(calls);
  }
  void add_loss(std::string_view kind, std::int64_t count, std::string_view detail);
  void set_info(std::string key, Cell value);

  // Everything since the previous batch. The buckets that end by `now_ns` get their summaries; what comes
  // later for them is merged in.
  Batch take_batch(Nanos now_ns);
  Batch take_last_batch(Nanos end_ns);

  explicit SessionBuilder(const ClockLine& clock = {}) : next_clock_(clock) { track_output_.clock = clock; }

 private:
  void collect_calls();
  void summarise_calls(Bucket bucket, BucketCalls& tallied);
  void collect_other_durations();
  void add_schedule_row(const Schedule& schedule);
  Batch seal(Nanos end_ns, Nanos sealed_ns);
  void note_time(Nanos time_ns) { end_ns_ = std::max(end_ns_, time_ns); }

  Batch batch_;
  Nanos end_ns_ = 0;
  Nanos sealed_ns_ = 0;
  std::map<NameKind, std::unordered_map<std::string, NameId>> names_;
  std::uint32_t name_count_ = 0;
  std::uint32_t thread_count_ = 0;
  std::vector<Counter> counters_;

  TrackOutput track_output_;
  TagWriter tags_{track_output_};
  SubtotalWriter subtotals_;
  StackWriter stacks_;
  TurnWriter turns_;
  CourseWriter courses_;
  ClockLine next_clock_;
  std::multimap<ThreadId, CallTrack> tracks_;
  std::unordered_map<NameId, Typical> typical_;
  std::map<std::pair<NameId, ThreadId>, OpenCalls> unfinished_;

  std::unordered_map<NameId, Nanos> last_event_of_type_;
  std::unordered_map<ThreadId, Nanos> last_event_of_thread_;
  std::deque<std::pair<Nanos, ThreadId>> ended_threads_;  // whose last events may still be on their way
  std::map<std::pair<Bucket, Measure>, Summariser> summarisers_;

  Pyramid<DurationSummary> durations_;
  Pyramid<SampleSummary> samples_;
};

// "blocked: worker (4242)"
std::string stall_text(StallKind kind, std::string_view label);

}  // namespace cs::store
