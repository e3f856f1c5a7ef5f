#include "core/session_view.hpp"

#include "query/listings.hpp"
#include "query/tables.hpp"

namespace cs::ui {
namespace {

using Earlier = Worker::Earlier;
using store::SessionState;

constexpr int frame_ms = 32;
constexpr int poll_ms = 50;
constexpr int figures_ms = 450;  // Faster than this, numbers cannot be read.

// How much more is read for a view that has come to rest.
constexpr int refining_effort = 30;

bool is_shown_at_first(const Counter& counter, std::size_t lanes) {
  constexpr std::size_t most = 7;
  // These are recorded by default, and seldom the first thing to look at.
  const bool is_minor =
      counter.name == "cpu-migrations" || counter.name == "cache-misses" || counter.name == "branch-misses";
  return !counter.whole && counter.problem.empty() && lanes < most && (!is_minor || lanes < 2);
}

}  // namespace

SessionView::Reader::Reader(const std::filesystem::path& path) : session(path) {
  session.cancel_when([this] { return worker.cancelled(); });
}

template <typename Read, typename Use>
void SessionView::ask(Reader& reader, Slot slot, Earlier earlier, Read read, Use use) {
  reader.worker.submit(slot, earlier, [&reader, read, use]() -> Worker::Delivery {
    const store::Session::Snapshot snapshot(reader.session);
    return [use, result = read(reader)]() mutable { use(std::move(result)); };
  });
}

SessionView::SessionView(const std::filesystem::path& path) : path_(path), plots_(path), figures_(path) {
  for (const Reader* reader : {&plots_, &figures_}) {
    connect(&reader->worker, &Worker::failed, this, &SessionView::failed);
  }
  connect(&poll_timer_, &QTimer::timeout, this, &SessionView::poll);
  connect(&frame_timer_, &QTimer::timeout, this, &SessionView::advance);
  connect(&window_, &TimeWindow::changed, this, [this] {
    refresh_timeline();
    if (window_.figures() != figures_range_) refresh_figures(Earlier::cancel);
  });
  frame_timer_.setTimerType(Qt::PreciseTimer);
  live_clock_.start();

  Outline first;
  {
    const store::Session::Snapshot snapshot(plots_.session);
    first = read_outline(plots_.session, outline_);
    if (const std::optional<Subject> subject = first_subject(plots_.session)) adopt(*subject);
  }
  live_offset_ns_ = first.digest.progress.end_ns;
  take_outline(std::move(first));
}

SessionView::~SessionView() = default;

void SessionView::poll() {
  const bool wants_subject =
      !user_has_chosen_ && (!timed_subject_ || outline_.digest.progress.end_ns < 2 * second);
  using News = std::pair<Outline, std::optional<Subject>>;
  ask(
      plots_, outline_slot, Earlier::let_finish,
      [previous = Outline{outline_.digest, outline_.names, {}},
       wants_subject](Reader& reader) -> std::optional<News> {
        if (reader.session.progress() == previous.digest.progress) return std::nullopt;
        return News{read_outline(reader.session, previous),
                    wants_subject ? first_subject(reader.session) : std::nullopt};
      },
      [this](std::optional<News> news) {
        if (!news) return;
        if (news->second && !user_has_chosen_ && news->second != subject_) {
          adopt(*news->second);
          since_figures_.invalidate();
        }
        take_outline(std::move(news->first));
      });
}

void SessionView::take_outline(Outline outline) {
  const bool has_new_names = outline.names != outline_.names;
  outline_ = std::move(outline);
  const std::size_t lanes_before = lanes_.size();
  for (; counters_seen_ < outline_.counters.size(); ++counters_seen_) {
    const Counter& counter = outline_.counters[counters_seen_];
    if (is_shown_at_first(counter, lanes_.size())) lanes_.insert(counter.id);
  }

  const store::Progress& progress = outline_.digest.progress;
  const bool live = progress.state == SessionState::recording;
  if (live) {
    // The edge moves by our own clock, so that it is smooth, and is nudged to stay just ahead of the data.
    const Nanos behind_ns =
        progress.end_ns + poll_ms * millisecond - (live_offset_ns_ + live_clock_.nsecsElapsed());
    live_offset_ns_ += std::abs(behind_ns) > 300 * millisecond ? behind_ns : behind_ns / 16;
    if (!poll_timer_.isActive()) {
      poll_timer_.start(poll_ms);
      frame_timer_.start(frame_ms);
      advance();
    }
  } else {
    poll_timer_.stop();
    frame_timer_.stop();
    window_.set_end(progress.end_ns, false);
  }

  Q_EMIT outline_changed();
  if (lanes_.size() != lanes_before) Q_EMIT choice_changed();
  if (!live || window_.visible().to > progress.end_ns - second) refresh_timeline();
  if (live && !has_new_names && since_figures_.isValid() && since_figures_.elapsed() < figures_ms) return;
  refresh_overview();
  if (!live || window_.figures().to > progress.end_ns - second) refresh_figures(Earlier::let_finish);
  since_figures_.start();
}

void SessionView::advance() {
  // If the recorder stalls, so does the edge.
  const Nanos end_ns = outline_.digest.progress.end_ns;
  window_.set_end(std::max(window_.whole().to - 1,
                           std::min<Nanos>(live_offset_ns_ + live_clock_.nsecsElapsed(), end_ns + second)),
                  true);
}

void SessionView::adopt(const Subject& subject) {
  subject_ = subject;
  if (subject.kind != Subject::Kind::counter && timed_subject_ != subject) {
    timed_subject_ = subject;
    timeline_.durations = timeline_.percentiles = {};
    for (const Slot slot : {timeline_slot, refine_slot, overview_slot}) plots_.worker.cancel(slot);
  }
  Q_EMIT choice_changed();
}

void SessionView::choose(const Subject& subject) {
  user_has_chosen_ = true;
  if (subject_ == subject) return;
  adopt(subject);
  if (subject.kind == Subject::Kind::counter && outline_.counters.at(subject.id).problem.empty())
    show_lane(CounterId{subject.id}, true);
  refresh_timeline();
  refresh_overview();
  refresh_distribution(Earlier::cancel);
}

void SessionView::show_lane(CounterId counter, bool on) {
  if (on ? !lanes_.insert(counter).second : lanes_.erase(counter) == 0) return;
  Q_EMIT choice_changed();
  refresh_timeline();
}

void SessionView::show_moment(TimeRange moment) {
  moment_ = moment;
  const Nanos margin_ns = moment.empty() ? 200 * millisecond : moment.length();
  window_.select(window_.figures());
  window_.show({moment.from - margin_ns, moment.to + margin_ns});
}

void SessionView::clear_marks() {
  moment_.reset();
  window_.select(std::nullopt);
}

void SessionView::freeze() {
  poll_timer_.stop();
  frame_timer_.stop();
  window_.set_end(outline_.digest.progress.end_ns, false);
  window_.show_all();
}

void SessionView::set_plot_width(int pixels) {
  const int columns = std::clamp(pixels * 2 / 3, 16, 2000);
  if (std::exchange(columns_, columns) == columns) return;
  refresh_timeline();
  refresh_overview();
}

void SessionView::watch_table(std::string name, std::string filter) {
  table_ = std::move(name);
  filter_ = std::move(filter);
  refresh_table(Earlier::cancel);
}

void SessionView::refresh_timeline(int effort) {
  plots_.worker.cancel(refine_slot);
  const TimelineRequest request{{window_.visible(), columns_, effort}, timed_subject_, lanes_};
  ask(
      plots_, effort == 1 ? timeline_slot : refine_slot, Earlier::let_finish,
      [request](Reader& reader) { return read_timeline(reader.timelines, request); },
      [this, view = request.view](TimelineData data) {
        timeline_ = std::move(data);
        Q_EMIT timeline_changed();
        if (timeline_.coarse && view.effort == 1 && !window_.following() && view.range == window_.visible())
          refresh_timeline(refining_effort);
      });
}

void SessionView::refresh_overview() {
  TimelineRequest request{{window_.whole(), columns_ / 2}, timed_subject_, {}};
  if (!timed_subject_ && subject_) request.counters.insert(CounterId{subject_->id});
  ask(
      plots_, overview_slot, Earlier::let_finish,
      [request](Reader& reader) { return read_timeline(reader.timelines, request); },
      [this](TimelineData data) {
        overview_ = std::move(data);
        Q_EMIT overview_changed();
      });
}

void SessionView::refresh_figures(Earlier earlier) {
  figures_range_ = window_.figures();
  refresh_table(earlier);
  refresh_distribution(earlier);
  const Nanos end_ns = outline_.digest.progress.end_ns;
  ask(
      figures_, readings_slot, earlier,
      [range = window_.following()
                   ? TimeRange{std::max<Nanos>(end_ns - second, 0), end_of_time}
                   : figures_range_](Reader& reader) { return read_counters(reader.session, range); },
      [this](std::map<CounterId, query::ValuePoint> readings) {
        // A count that is read less than once a second keeps its last reading in between.
        if (window_.following())
          std::erase_if(readings, [&](const auto& entry) {
            return !entry.second.mean && readings_.contains(entry.first) &&
                   outline_.digest.interval_ns > second / 2;
          });
        readings.merge(readings_);
        readings_ = std::move(readings);
        Q_EMIT readings_changed();
      });
}

void SessionView::refresh_table(Earlier earlier) {
  if (table_.empty()) return;
  ask(
      figures_, table_slot, earlier,
      [name = table_, filter = filter_, range = window_.figures()](Reader& reader) {
        return name == "events" ? query::newest_events(reader.session, range, filter, max_log_rows)
                                : query::answer(reader.session, name, {.range = range});
      },
      [this, name = table_](const Table& table) { Q_EMIT table_changed(name, table); });
}

void SessionView::refresh_distribution(Earlier earlier) {
  if (!subject_) return;
  ask(
      figures_, distribution_slot, earlier,
      [subject = *subject_, range = window_.figures()](Reader& reader) {
        return read_distribution(reader.session, subject, range);
      },
      [this](Distribution distribution) {
        distribution_ = std::move(distribution);
        Q_EMIT distribution_changed();
      });
}

}  // namespace cs::ui
