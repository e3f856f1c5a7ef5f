#include "core/outline_feed.hpp"

namespace cs::ui {
namespace {

constexpr int frame_ms = 32;
constexpr int poll_ms = 50;

}  // namespace

OutlineFeed::OutlineFeed(std::filesystem::path path, SessionReaders& readers, TimeWindow& window)
    : path_(std::move(path)), readers_(readers), window_(window) {
  connect(&poll_timer_, &QTimer::timeout, this, &OutlineFeed::poll);
  connect(&frame_timer_, &QTimer::timeout, this, &OutlineFeed::advance);
  frame_timer_.setTimerType(Qt::PreciseTimer);
  live_clock_.start();
  since_news_.start();

  const store::Session::Snapshot snapshot(readers_.plots.session);
  outline_ = query::read_outline(readers_.plots.session, outline_.definitions);
  live_offset_ns_ = outline_.digest.progress.end_ns;
  keep_time();
}

// In a wide view, a batch is a few pixels, and costs as much to read and draw as two. So every other is
// passed over, unless the next is late.
void OutlineFeed::poll() {
  constexpr int batch_ms = 100;
  const bool can_wait = window_.visible().length() >= TimeWindow::usual_live_ns &&
                        !since_news_.hasExpired(2 * batch_ms + poll_ms);
  if (can_wait && !since_news_.hasExpired(batch_ms + poll_ms / 2)) return;
  const Nanos least_news_ns = can_wait ? (batch_ms + poll_ms) * millisecond : 0;
  readers_.plots.ask(
      Topic::outline, Worker::Earlier::let_finish,
      [known = outline_.definitions, before = outline_.digest.progress,
       least_news_ns](SessionReader& reader) -> std::optional<query::Outline> {
        const store::Progress& now = reader.session.progress();
        if (now == before || (now.state == before.state && now.end_ns - before.end_ns < least_news_ns))
          return std::nullopt;
        return query::read_outline(reader.session, known);
      },
      [this](std::optional<query::Outline> outline) {
        if (outline) take(std::move(*outline));
      });
}

void OutlineFeed::reload() {
  readers_.figures.ask(
      Topic::outline, Worker::Earlier::cancel,
      [known = outline_.definitions](SessionReader& reader) {
        return query::read_outline(reader.session, known);
      },
      [this](query::Outline outline) {
        take(std::move(outline));
        Q_EMIT reloaded();
      });
}

void OutlineFeed::take(query::Outline outline) {
  outline_ = std::move(outline);
  since_news_.start();
  keep_time();
  Q_EMIT changed();
}

void OutlineFeed::keep_time() {
  const store::Progress& progress = outline_.digest.progress;
  if (progress.state != store::SessionState::recording) return stop_following();
  // The live edge moves by a local clock, so that it is smooth, and is nudged to stay just ahead of the data.
  const Nanos behind_ns =
      progress.end_ns + poll_ms * millisecond - (live_offset_ns_ + live_clock_.nsecsElapsed());
  live_offset_ns_ += std::abs(behind_ns) > 300 * millisecond ? behind_ns : behind_ns / 16;
  if (poll_timer_.isActive()) return;
  poll_timer_.start(poll_ms);
  frame_timer_.start(frame_ms);
  advance();
}

void OutlineFeed::advance() {
  // The live edge stops a second past the data, so that a stuck recorder does not look alive.
  const Nanos end_ns = outline_.digest.progress.end_ns;
  window_.set_end(std::max(window_.whole().to - 1,
                           std::min<Nanos>(live_offset_ns_ + live_clock_.nsecsElapsed(), end_ns + second)),
                  true);
}

void OutlineFeed::stop_following() {
  poll_timer_.stop();
  frame_timer_.stop();
  window_.set_end(outline_.digest.progress.end_ns, false);
}

void OutlineFeed::freeze() {
  stop_following();
  window_.show_all();
}

}  // namespace cs::ui
