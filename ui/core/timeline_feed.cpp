#include "core/timeline_feed.hpp"

namespace cs::ui {
namespace {

using Earlier = Worker::Earlier;

// A view that has come to rest is read again with this many times the detail.
constexpr int refining_effort = 90;

}  // namespace

TimelineFeed::TimelineFeed(SessionReaders& readers, const TimeWindow& window, const query::Outline& outline,
                           const SubjectChoice& subjects, const LaneChoice& lanes, const Spotlight& spotlight)
    : readers_(readers),
      window_(window),
      outline_(outline),
      subjects_(subjects),
      lanes_(lanes),
      spotlight_(spotlight) {
  connect(&window, &TimeWindow::changed, this, &TimelineFeed::refresh);
  connect(&lanes, &LaneChoice::changed, this, &TimelineFeed::refresh);
  connect(&spotlight, &Spotlight::moved_within_view, this, [this] { read_call_lanes(1); });
  connect(&subjects, &SubjectChoice::timed_subject_changed, this, [this] {
    curves_.durations = {};
    for (const Topic topic : {Topic::timeline, Topic::refined_timeline, Topic::overview})
      readers_.plots.cancel(topic);
  });
  connect(&subjects, &SubjectChoice::changed, this, [this] {
    refresh();
    refresh_overview();
  });
}

void TimelineFeed::set_plot_width(int pixels) {
  pixels = std::clamp(pixels, 24, 3000);
  if (std::exchange(pixels_, pixels) == pixels) return;
  refresh();
  refresh_overview();
}

void TimelineFeed::scroll_threads(int by) {
  // The latest answer says how far there is to go.
  const auto last = static_cast<std::int64_t>(call_lanes_.scrolled + call_lanes_.left_out);
  const std::int64_t from = std::min(static_cast<std::int64_t>(scrolled_), last);
  const bool reaches_end = by > 0 && from + by >= last;
  // A holder's lane stands out of its turn, so the end may lie further than the count of those left out.
  scrolled_ =
      static_cast<std::size_t>(reaches_end ? last + 2 * most_threads : std::max<std::int64_t>(from + by, 0));
  read_call_lanes(1);
}

void TimelineFeed::refresh() {
  read_curves(1);
  read_call_lanes(1);
}

void TimelineFeed::read_curves(int effort) {
  readers_.plots.cancel(Topic::refined_timeline);
  // A view that follows the live edge has most of its columns cached, so it can afford more detail.
  const query::TimelineRequest request{{window_.visible(), pixels_ * 2 / 3, window_.following() ? 4 : effort},
                                       subjects_.timed_subject(),
                                       lanes_.counters(),
                                       lanes_.by_instance()};
  readers_.plots.ask(
      effort == 1 ? Topic::timeline : Topic::refined_timeline, Earlier::let_finish,
      [request](SessionReader& reader) {
        return query::read_timeline(reader.session, reader.timelines, request);
      },
      [this, effort, view = request.view](query::TimelineCurves data) {
        curves_ = std::move(data);
        Q_EMIT changed();
        if (curves_.coarse && effort == 1 && !window_.following() && view.range == window_.visible())
          read_curves(refining_effort);
      });
}

bool TimelineFeed::wants_call_lanes() const {
  constexpr Nanos longest_ns = 1500 * millisecond;
  constexpr std::int64_t few_calls = 5000;
  const Nanos length_ns = window_.visible().length();
  const std::int64_t calls = outline_.digest.progress.calls;
  // A long view still gets call lanes around an opened call, and in a trace, which has little else to show.
  return !window_.following() &&
         (length_ns <= longest_ns ||
          (spotlight_.thread() && spotlight_.moment() && length_ns <= 3 * spotlight_.moment()->length()) ||
          (calls > 0 && (calls <= few_calls || outline_.counters.empty())));
}

void TimelineFeed::read_call_lanes(int effort) {
  const query::View view{window_.visible(), pixels_, effort};
  if (!wants_call_lanes()) {
    readers_.plots.cancel(Topic::call_lanes);
    scrolled_ = 0;
    if (!std::exchange(call_lanes_, {}).lanes.empty()) Q_EMIT changed();
    return;
  }
  // Refining is slow, so it runs on the other reader, where the next view does not wait for it.
  if (effort == 1) readers_.figures.cancel(Topic::call_lanes);
  (effort == 1 ? readers_.plots : readers_.figures)
      .ask(
          Topic::call_lanes, Earlier::let_finish,
          [view, wanted = spotlight_.thread(),
           visit = query::LaneVisit{scrolled_, spotlight_.visited_thread()}](SessionReader& reader) {
            return query::call_lanes(reader.session, view, most_threads, wanted, visit);
          },
          [this, view](query::CallLanes lanes) {
            if (view.effort > 1 && view.range != window_.visible()) return;
            call_lanes_ = std::move(lanes);
            // Traces give a GPU a low number in place of a process id, so this order puts the host's threads
            // first.
            if (outline_.digest.imported)
              std::stable_sort(call_lanes_.lanes.begin(), call_lanes_.lanes.end(),
                               [](const auto& a, const auto& b) { return a.thread.pid > b.thread.pid; });
            Q_EMIT changed();
            if (call_lanes_.coarse && view.effort == 1 && view.range == window_.visible())
              read_call_lanes(refining_effort);
          });
}

void TimelineFeed::refresh_overview() {
  readers_.plots.ask(
      Topic::overview, Earlier::let_finish,
      [subject = subjects_.timed_subject() ? subjects_.timed_subject() : subjects_.subject(),
       view = query::View{window_.whole(), pixels_ / 3, 2}](SessionReader& reader) {
        return query::read_overview(reader.timelines, subject, view);
      },
      [this](query::TimelineCurves overview) {
        overview_ = std::move(overview);
        Q_EMIT overview_changed();
      });
}

}  // namespace cs::ui
