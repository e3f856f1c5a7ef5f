// What the user chooses, and how a live session is followed. session_questions.cpp fetches the answers.

#include "core/session_view.hpp"

namespace cs::ui {
namespace {

using Earlier = Worker::Earlier;
using store::SessionState;

constexpr int frame_ms = 32;
constexpr int poll_ms = 50;
constexpr int figures_ms = 850;  // Faster than this, numbers cannot be read.

bool is_shown_at_first(const Counter& counter, std::size_t lanes, bool added_later) {
  constexpr std::size_t most = 7;
  // These are recorded by default, and seldom the first thing to look at.
  const bool is_minor =
      counter.name == "cpu-migrations" || counter.name == "cache-misses" || counter.name == "branch-misses";
  if (added_later && counter.origin != CounterOrigin::value) return counter.problem.empty();
  return counter.problem.empty() && lanes < most && (!is_minor || lanes < 2);
}

}  // namespace

SessionView::SessionView(const std::filesystem::path& path) : path_(path), plots_(path), figures_(path) {
  for (const SessionReader* reader : {&plots_, &figures_})
    connect(&reader->worker, &Worker::failed, this, &SessionView::failed);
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
    first = read_outline(plots_.session, outline_.definitions);
    if (const std::optional<Subject> subject = first_subject(plots_.session)) adopt(*subject);
  }
  live_offset_ns_ = first.digest.progress.end_ns;
  take_outline(std::move(first));
}

SessionView::~SessionView() = default;

void SessionView::poll() {
  const bool has_scope = timed_subject_ && timed_subject_->kind == Subject::Kind::scope;
  const bool wants_subject =
      !user_has_chosen_ && (outline_.digest.progress.end_ns < 2 * second || !timed_subject_ ||
                            (!has_scope && outline_.has(NameKind::scope)));
  using News = std::pair<Outline, std::optional<Subject>>;
  plots_.ask(
      outline_slot, Earlier::let_finish,
      [known = outline_.definitions, progress = outline_.digest.progress,
       wants_subject](SessionReader& reader) -> std::optional<News> {
        if (reader.session.progress() == progress) return std::nullopt;
        return News{read_outline(reader.session, known),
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

void SessionView::reload() {
  figures_.ask(
      outline_slot, Earlier::cancel,
      [known = outline_.definitions](SessionReader& reader) { return read_outline(reader.session, known); },
      [this](Outline outline) {
        take_outline(std::move(outline));
        refresh_timeline();
        refresh_figures(Earlier::cancel);
        Q_EMIT choice_changed();
      });
}

void SessionView::follow_counters() {
  const std::set<CounterId> before = lanes_;
  const bool added_later = !counters_seen_.empty();
  for (const Counter& counter : outline_.counters) {
    // A formula may come before the counters that it turns on.
    if (counter.problem.empty() && counters_seen_.insert(counter.id).second &&
        is_shown_at_first(counter, lanes_.size(), added_later))
      lanes_.insert(counter.id);
  }
  const auto is_gone = [this](CounterId id) { return outline_.counter(id).name.empty(); };
  std::erase_if(lanes_, is_gone);
  if (subject_ && subject_->kind == Subject::Kind::counter && is_gone(CounterId{subject_->id})) {
    subject_ = timed_subject_;
    distribution_ = {};
    Q_EMIT distribution_changed();
  }
  if (lanes_ != before) Q_EMIT choice_changed();
}

void SessionView::keep_time() {
  const store::Progress& progress = outline_.digest.progress;
  if (progress.state != SessionState::recording) {
    poll_timer_.stop();
    frame_timer_.stop();
    window_.set_end(progress.end_ns, false);
    return;
  }
  // The edge moves by our own clock, so that it is smooth, and is nudged to stay just ahead of the data.
  const Nanos behind_ns =
      progress.end_ns + poll_ms * millisecond - (live_offset_ns_ + live_clock_.nsecsElapsed());
  live_offset_ns_ += std::abs(behind_ns) > 300 * millisecond ? behind_ns : behind_ns / 16;
  if (poll_timer_.isActive()) return;
  poll_timer_.start(poll_ms);
  frame_timer_.start(frame_ms);
  advance();
}

void SessionView::take_outline(Outline outline) {
  const bool has_new_names = outline.definitions->names.size() != outline_.definitions->names.size();
  outline_ = std::move(outline);
  keep_time();
  follow_counters();
  Q_EMIT outline_changed();

  const Nanos end_ns = outline_.digest.progress.end_ns;
  const bool live = window_.live();
  if (!live || window_.visible().to > end_ns - second) refresh_timeline();
  if (live && !has_new_names && since_figures_.isValid() && since_figures_.elapsed() < figures_ms) return;
  refresh_overview();
  if (!live || window_.figures().to > end_ns - second) refresh_figures(Earlier::let_finish);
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
  picked_.reset();
  tail_ = {};
  since_tail_.invalidate();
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
  if (subject.kind == Subject::Kind::counter && outline_.counter(CounterId{subject.id}).problem.empty())
    show_lane(CounterId{subject.id}, true);
  refresh_timeline();
  refresh_overview();
  refresh_distribution(Earlier::cancel);
  if (table_.name == "calls") refresh_table(Earlier::cancel);
}

void SessionView::pick_durations(std::optional<query::Bins> bins) {
  if (std::exchange(picked_, bins) != bins) refresh_distribution(Earlier::cancel);
}

void SessionView::show_lane(CounterId counter, bool on) {
  if (on ? !lanes_.insert(counter).second : lanes_.erase(counter) == 0) return;
  if (!on) by_instance_.erase(counter);
  Q_EMIT choice_changed();
  refresh_timeline();
}

void SessionView::show_instances(CounterId counter, bool on) {
  on ? void(by_instance_.insert(counter)) : void(by_instance_.erase(counter));
  lanes_.insert(counter);
  Q_EMIT choice_changed();
  refresh_timeline();
}

void SessionView::show_heat_map(bool on) {
  heat_map_ = on;
  Q_EMIT choice_changed();
  Q_EMIT timeline_changed();
}

void SessionView::show_moment(TimeRange moment) {
  moment_ = moment;
  const Nanos margin_ns = moment.empty() ? 200 * millisecond : moment.length() / 2;
  window_.select(window_.figures());
  window_.show({moment.from - margin_ns, moment.to + margin_ns});
}

void SessionView::open_call(const query::WorstCall& call, bool in_view) {
  if (!call.folded) {
    moments_thread_ = call.outlier.thread;
    moment_ = {call.start_ns(), call.outlier.end_ns};
    in_view ? Q_EMIT timeline_changed() : show_moment(*moment_);
  }
  figures_.ask(
      inspection_slot, Earlier::cancel,
      [call](SessionReader& reader) { return inspect(reader.session, call); },
      [this](Inspection inspection) {
        inspection_ = std::move(inspection);
        Q_EMIT inspection_changed();
      });
}

void SessionView::clear_marks() {
  moment_.reset();
  moments_thread_.reset();
  figures_.worker.cancel(inspection_slot);
  if (std::exchange(inspection_, std::nullopt)) Q_EMIT inspection_changed();
  pick_durations(std::nullopt);
  window_.select(std::nullopt);
}

void SessionView::freeze() {
  poll_timer_.stop();
  frame_timer_.stop();
  window_.set_end(outline_.digest.progress.end_ns, false);
  window_.show_all();
}

void SessionView::set_plot_width(int pixels) {
  pixels = std::clamp(pixels, 24, 3000);
  if (std::exchange(pixels_, pixels) == pixels) return;
  refresh_timeline();
  refresh_overview();
}

void SessionView::watch_table(TableRequest request) {
  // While a listing scrolls, a page that is a little behind is better than none.
  const bool scrolls = request.name == table_.name && request.page.first_row != table_.page.first_row;
  table_ = std::move(request);
  refresh_table(scrolls ? Earlier::let_finish : Earlier::cancel);
}

}  // namespace cs::ui
