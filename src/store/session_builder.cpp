#include "store/session_builder.hpp"

#include "base/text.hpp"
#include "model/losses.hpp"

namespace cs::store {
namespace {

// The time since `last[key]`, which it then moves up. Empty the first time, and if time went backwards.
constexpr Nanos forgotten = -1;
template <typename Key>
std::optional<Nanos> time_since_last(std::unordered_map<Key, Nanos>& last, Key key, Nanos time_ns,
                                     bool& late) {
  Nanos& last_ns = last.try_emplace(key, forgotten).first->second;
  late |= time_ns < last_ns;
  if (time_ns < last_ns) return std::nullopt;
  const Nanos before_ns = std::exchange(last_ns, time_ns);
  return before_ns == forgotten ? std::nullopt : std::optional(time_ns - before_ns);
}

}  // namespace

NameId SessionBuilder::name(NameKind kind, std::string_view text, std::string_view file, std::uint32_t line) {
  const auto [entry, added] = names_[kind].try_emplace(to_valid_utf8(text));
  if (added) entry->second = add_name({{}, kind, entry->first, std::string(file), line});
  return entry->second;
}

std::string stall_text(StallKind kind, std::string_view label) {
  return fmt::format("{}: {}", word_for(kind), label);
}

NameId SessionBuilder::stall_name(StallKind kind, std::string_view label) {
  const auto [entry, added] = names_[NameKind::stall].try_emplace(stall_text(kind, label));
  if (added) entry->second = add_name({.kind = NameKind::stall, .text = entry->first, .stall = kind});
  return entry->second;
}

NameId SessionBuilder::add_name(Name name) {
  if (name_count_ == Series::id_limit) throw Error("a session holds at most {} names", Series::id_limit);
  const NameId id = name.id = NameId{name_count_++};
  update_name(std::move(name));
  return id;
}

void SessionBuilder::update_name(Name name) {
  for (std::string* text : {&name.text, &name.file}) *text = to_valid_utf8(*text);
  batch_.add(std::move(name));
}

ThreadId SessionBuilder::add_thread(std::int64_t pid, std::int64_t tid, std::string_view name, bool watched) {
  const ThreadId id{thread_count_++};
  update_thread({id, pid, tid, std::string(name), watched});
  return id;
}

void SessionBuilder::update_thread(Thread thread) {
  thread.name = to_valid_utf8(thread.name);
  batch_.add(std::move(thread));
}

CounterId SessionBuilder::add_counter(Counter counter) {
  counter.id = CounterId{static_cast<std::uint32_t>(counters_.size())};
  if (counter.is_listed()) {
    // A program may plot a value under a counter's name.
    const std::string wanted = counter.name = to_valid_utf8(counter.name);
    const auto has_its_name = [&](const Counter& other) {
      return other.is_listed() && other.name == counter.name;
    };
    for (int copy = 2; std::any_of(counters_.begin(), counters_.end(), has_its_name); ++copy)
      counter.name = fmt::format("{} ({})", wanted, copy);
  }
  counters_.emplace_back();
  update_counter(counter);
  return counter.id;
}

void SessionBuilder::update_counter(const Counter& counter) {
  Counter& kept = counters_.at(index_of(counter.id)) = counter;
  for (std::string* text : {&kept.name, &kept.problem, &kept.instance}) *text = to_valid_utf8(*text);
  batch_.add(kept);
}

CallTrack& SessionBuilder::open_track(ThreadId thread) {
  return tracks_.emplace(std::piecewise_construct, std::tuple(thread), std::tie(thread, track_output_))
      ->second;
}

void SessionBuilder::close_track(CallTrack& track) {
  const ThreadId thread = track.thread();
  track.close_chunk();
  std::uint32_t depth = 0;
  for (const CallTrack::Frame& frame : track.frames())
    add_unfinished({frame.name, thread, frame.start_ns, depth++});
  tracks_.erase(std::find_if(tracks_.lower_bound(thread), tracks_.end(),
                             [&](const auto& entry) { return &entry.second == &track; }));
  ended_threads_.emplace_back(end_ns_, thread);
}

CallTrack& SessionBuilder::track(ThreadId thread) {
  const auto entry = tracks_.find(thread);
  return entry != tracks_.end() ? entry->second : open_track(thread);
}

void SessionBuilder::end_thread(ThreadId thread) {
  if (const auto entry = tracks_.find(thread); entry != tracks_.end()) close_track(entry->second);
}

std::optional<Nanos> SessionBuilder::typical_ns(NameId scope) const {
  const auto typical = typical_.find(scope);
  return typical == typical_.end() ? std::nullopt : typical->second.ns();
}

void SessionBuilder::add_event(Nanos time_ns, NameId type, ThreadId thread, std::string_view text) {
  bool late = false;
  const bool first = !last_event_of_type_.contains(type);
  Event event{time_ns,
              type,
              thread,
              to_valid_utf8(text),
              time_since_last(last_event_of_type_, type, time_ns, late),
              time_since_last(last_event_of_thread_, thread, time_ns, late),
              first};
  if (late) add_loss("late-events", 1, "events that were held up on their way here, and so have no cost");
  add_event(std::move(event));
}

void SessionBuilder::add_event(Event event) {
  for (const auto& [measure, duration_ns] :
       {std::pair{Measure::event_costs, event.cost_ns}, std::pair{Measure::event_steps, event.step_ns}}) {
    DurationAccumulator& accumulator = summarisers_[{Bucket::at(event.time_ns), measure}][event.type];
    if (duration_ns) {
      accumulator.add(Outlier{*duration_ns, event.time_ns, event.thread});
    } else {
      accumulator.add_unmeasured();
    }
  }
  note_time(event.time_ns);
  ++batch_.events;
  batch_.add(std::move(event));
}

void SessionBuilder::forget_last_events() {
  for (auto& [type, time_ns] : last_event_of_type_) time_ns = forgotten;
  last_event_of_thread_.clear();
}

void SessionBuilder::add_schedule(const Schedule& schedule) {
  Schedule part{schedule.thread, schedule.preempted_name, schedule.blocked_name, schedule.state};
  for (const Schedule::Entry& entry : schedule.entries) {
    if (!part.entries.empty() && (part.entries.size() == Schedule::max_entries ||
                                  Bucket::at(entry.time_ns) != Bucket::at(part.entries.front().time_ns))) {
      add_schedule_row(part);
      part.start_next();
    }
    part.entries.push_back(entry);
  }
  if (!part.entries.empty()) add_schedule_row(part);
}

void SessionBuilder::add_schedule_row(const Schedule& schedule) {
  const TimeRange during{schedule.entries.front().time_ns, schedule.entries.back().time_ns + 1};
  Summariser& summariser = summarisers_[{Bucket::at(during.from), Measure::stalls}];
  for_each_stall(schedule, [&](const Schedule::Entry& left, const Schedule::Entry& resumed) {
    summariser[schedule.name_of(left.kind)].add(
        Outlier{resumed.time_ns - left.time_ns, resumed.time_ns, schedule.thread});
  });
  note_time(during.to - 1);
  batch_.add(ScheduleRow{schedule.thread, during, encode(schedule)});
}

void SessionBuilder::add_stack_sample(StackSample sample) {
  note_time(sample.time_ns);
  stacks_.add(std::move(sample));
}

void SessionBuilder::add_wait(Wait wait) {
  note_time(wait.during.to);
  stacks_.add(std::move(wait));
}

void SessionBuilder::add_turn(const Turn& turn) {
  if (turn.start_ns < 0 || turn.duration_ns < 0)
    return add_loss(losses::clock_steps, 1, losses::clock_steps_detail);
  const Outlier measured{turn.duration_ns, turn.end_ns(), turn.thread};
  summarisers_[{Bucket::at(measured.end_ns), Measure::turns}][turn.name].add(measured);
  summarisers_[{Bucket::at(measured.end_ns), Measure::pools}][turn.pool].add(measured);
  note_time(measured.end_ns);
  turns_.add(turn);
}

void SessionBuilder::add_sample(const Sample& sample) {
  const Bucket bucket = Bucket::at(sample.time_ns, first_level_of(counters_.at(index_of(sample.counter))));
  samples_.at(bucket, Series::of(Measure::samples, sample.counter)).add(sample);
  note_time(sample.time_ns);
  batch_.add(sample);
}

void SessionBuilder::add_counts(CallTrack& track, std::span<const CallCount> counts) {
  const Nanos end_ns = track.add_counts(counts);
  for (const CallCount& count : counts)
    samples_.at(Bucket::at(end_ns), Series::of(Measure::samples, count.counter)).add(count.as_sample(end_ns));
}

void SessionBuilder::add_fold(const Fold& fold) {
  batch_.add(fold);
  batch_.calls += fold.count;
  batch_.add(ScopeTotals{
      fold.name, fold.count, fold.count, fold.total_ns, fold.self_ns, 0, fold.min_ns, fold.max_ns, {}});
  note_time(fold.during.to - 1);
  add_loss(
      losses::folded_calls, fold.count,
      "calls that came while the ring was full; they are in the counts, totals, minima and worst cases, but "
      "not in percentiles or lists");
}

void SessionBuilder::add_unfinished(const OpenCalls& calls) {
  const auto [entry, added] = unfinished_.try_emplace({calls.name, calls.thread}, calls);
  if (added) return;
  const std::int64_t count = entry->second.count + calls.count;
  if (calls.start_ns < entry->second.start_ns) entry->second = calls;
  entry->second.count = count;
}

void SessionBuilder::add_loss(std::string_view kind, std::int64_t count, std::string_view detail) {
  if (count <= 0) return;
  std::vector<Loss>& losses = batch_.rows<Loss>();
  const auto same =
      std::find_if(losses.begin(), losses.end(), [&](const Loss& loss) { return loss.kind == kind; });
  if (same != losses.end()) {
    same->count += count;
  } else {
    losses.push_back({std::string(kind), count, to_valid_utf8(detail)});
  }
}

void SessionBuilder::set_info(std::string key, Cell value) {
  if (auto* text = std::get_if<std::string>(&value)) *text = to_valid_utf8(*text);
  batch_.add(InfoRow{std::move(key), std::move(value)});
}

void SessionBuilder::summarise_calls(Bucket bucket, BucketCalls& tallied) {
  const std::vector<PathTotals> roots = tallied.paths.take();
  subtotals_.add_calls(bucket, tallied, roots);
  std::map<NameId, DurationSummary> by_name;
  for (const PathTotals& root : roots) root.add_by_name(by_name);
  for (const auto& [name, calls] : by_name) {
    durations_.at(bucket, Series::of(Measure::calls, name)).merge(calls);
    batch_.calls += calls.count;
    typical_[name].add(calls.percentile(Percentile::p50).value_or(0), static_cast<double>(calls.count));
    batch_.add(ScopeTotals{name, calls.count, 0, calls.total_ns, calls.self_ns, calls.recursive_ns,
                           calls.min(), calls.max(), calls.outliers});
  }
}

void SessionBuilder::collect_calls() {
  std::vector<OpenCalls>& open = batch_.rows<OpenCalls>();
  for (auto& [thread, track] : tracks_) {
    track.close_chunk();
    // Deep recursion is one row for each scope, not thousands in every batch.
    std::unordered_map<NameId, std::size_t> row_of;
    std::uint32_t depth = 0;
    for (const CallTrack::Frame& frame : track.frames()) {
      const auto [row, added] = row_of.try_emplace(frame.name, open.size());
      if (added) open.push_back({frame.name, thread, frame.start_ns, depth, 0, true});
      ++open[row->second].count;
      ++depth;
    }
  }
  for (const ChunkRow& chunk : track_output_.chunks) note_time(chunk.during.to - 1);
  tags_.move_into(batch_);
  batch_.rows<ChunkRow>() = std::exchange(track_output_.chunks, {});

  for (auto& [bucket, tally] : tags_.take_tallies()) subtotals_.add_tags(bucket, tally.take());
  for (auto& [bucket, tallied] : track_output_.take_buckets()) summarise_calls(bucket, tallied);
  track_output_.clock = next_clock_;
  add_loss(losses::clock_steps, std::exchange(track_output_.clock_steps_back, 0), losses::clock_steps_detail);
  for (const auto& [key, calls] : std::exchange(unfinished_, {})) open.emplace_back(calls).running = false;
}

void SessionBuilder::collect_other_durations() {
  std::map<Bucket, TurnRow> turns = turns_.take_rows();
  for (auto& entry : summarisers_) {
    const Bucket bucket = entry.first.first;
    const Measure measure = entry.first.second;
    entry.second.take_each([&](NameId name, const DurationSummary& summary) {
      durations_.at(bucket, Series::of(measure, name)).merge(summary);
      if (measure == Measure::pools) turns.at(bucket).worst.emplace_back(name, summary.outliers);
    });
  }
  for (auto& [bucket, row] : turns) batch_.add(std::move(row));
  summarisers_.clear();
}

Batch SessionBuilder::seal(Nanos end_ns, Nanos sealed_ns) {
  stacks_.move_into(batch_);
  batch_.rows<CourseRow>() = courses_.take_rows();
  batch_.end_ns = end_ns_ = std::max(end_ns_, end_ns);
  batch_.sealed_ns = sealed_ns_ = std::max(sealed_ns_, sealed_ns);
  durations_.seal(sealed_ns_, batch_.rows<SummaryRow>());
  samples_.seal(sealed_ns_, batch_.rows<SummaryRow>());
  subtotals_.seal(sealed_ns_, batch_.rows<SubtotalRow>());
  return std::exchange(batch_, {});
}

Batch SessionBuilder::take_batch(Nanos now_ns) {
  for (; !ended_threads_.empty() && ended_threads_.front().first < now_ns - 10 * second;
       ended_threads_.pop_front())
    last_event_of_thread_.erase(ended_threads_.front().second);
  collect_calls();
  collect_other_durations();
  return seal(now_ns, now_ns);
}

Batch SessionBuilder::take_last_batch(Nanos end_ns) {
  while (!tracks_.empty()) close_track(tracks_.begin()->second);
  collect_calls();
  collect_other_durations();
  return seal(end_ns, Bucket::at(std::max(end_ns, end_ns_)).range().to);
}

}  // namespace cs::store
